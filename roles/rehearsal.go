package roles

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A rehearsal stands in for the coordinator, the model and the tools, so that a
// job's own code can derive its requests again at no cost. The board is read as it
// was, and all else is answered from the record of one attempt.
type rehearsal struct {
	client protocol.Client
	at     protocol.Standpoint
	model  string // of the team's embeddings, if any

	calls []bb.Receipt // those still to come
	reads int          // how many of the next one's reads have been made
	notes []bb.Entry   // those still to come
	made  bb.EntryID   // the last id made up for a note that the record lacks

	derived []derived
}

// A derived pairs a recorded call with the request that takes its place now.
// Either may be missing.
type derived struct {
	was *bb.Receipt
	now *bb.Receipt
}

var (
	errRecordEnds = errors.New("the record has no reply to this call")
	errSentAgain  = errors.New("the call failed, and was sent again")
)

func (r *rehearsal) find(match func(bb.Receipt) bool) (next bb.Receipt, index int) {
	if index = slices.IndexFunc(r.calls, match); index >= 0 {
		next = r.calls[index]
	}
	return next, index
}

func (r *rehearsal) next(purpose string) (bb.Receipt, int) {
	return r.find(func(c bb.Receipt) bool { return c.Purpose == purpose })
}

func (r *rehearsal) learned(model string) (scale float64, window int) {
	next, _ := r.find(func(c bb.Receipt) bool { return c.Model == model })
	return max(next.Scale, 1), next.Window
}

// exchange notes the request, and returns what the model made of the recorded one.
func (r *rehearsal) exchange(now bb.Receipt) (reply llm.Reply, err error) {
	was, index := r.next(now.Purpose)
	if index < 0 {
		r.derived = append(r.derived, derived{now: &now})
		if now.Purpose == bb.KindDigest {
			return reply, &rejection{problem: errRecordEnds.Error(), last: true} // so it is cut without a model
		}
		return reply, errRecordEnds
	}
	r.skip(index)
	r.derived, r.calls, r.reads = append(r.derived, derived{&was, &now}), r.calls[1:], 0

	reply.Text = was.Text
	switch class := llm.Class(was.Failure); {
	case class == llm.CutOff, class == llm.Empty:
		return reply, &llm.Error{Class: class}
	case class != "" && len(r.calls) > 0:
		return reply, errSentAgain
	case class != "", was.Text == "" && was.ToolCalls == nil:
		return reply, errRecordEnds
	case was.ToolCalls != nil:
		err = json.Unmarshal(was.ToolCalls, &reply.ToolCalls)
	}
	return reply, err
}

// skip notes that the next n recorded calls are no longer made.
func (r *rehearsal) skip(n int) {
	for i := range n {
		r.derived = append(r.derived, derived{was: &r.calls[i]})
	}
	r.calls = r.calls[n:]
}

// Material reads the board as the recorded read in its place did.
func (r *rehearsal) Material(ctx context.Context, _ bb.Fence, q bb.Query) (bb.Material, error) {
	if len(r.calls) > 0 {
		read := bb.Read{Seq: r.calls[0].Seq}
		if reads := r.calls[0].Reads; len(reads) > 0 {
			read = reads[min(r.reads, len(reads)-1)]
		}
		r.reads++
		if r.at.Seq = read.Seq; read.Vector != nil && r.model != "" {
			q.Model, q.Vector = r.model, read.Vector
		}
	}
	return r.client.MaterialAt(ctx, r.at, q)
}

// Note returns the recorded note in its place, with its original id.
func (r *rehearsal) Note(_ context.Context, _ bb.Fence, e bb.Entry) (bb.Entry, error) {
	tag := func(e bb.Entry) []string { return e.Tags[:min(len(e.Tags), 1)] }
	i := slices.IndexFunc(r.notes, func(note bb.Entry) bool {
		return note.Kind == e.Kind && (slices.Equal(tag(note), tag(e)) || e.Kind == bb.KindDigest && slices.Equal(note.Covers, e.Covers))
	})
	if i < 0 {
		r.made++
		e.ID, e.System = r.made, true
		return e, nil
	}
	e = r.notes[i]
	r.notes = slices.Delete(r.notes, i, i+1)
	return e, nil
}

// Fetch finds an entry if the next recorded call was shown it, or had no room for it.
func (r *rehearsal) Fetch(ctx context.Context, _ bb.Fence, id bb.EntryID) (bb.Entry, error) {
	if len(r.calls) == 0 || !slices.ContainsFunc(slices.Concat(r.calls[0].Included, r.calls[0].Omitted), func(p bb.Placement) bool { return p.ID == id }) {
		return bb.Entry{}, bb.ErrNotFound
	}
	return r.client.Entry(ctx, id)
}

// Claim has nobody to wait for.
func (r *rehearsal) Claim(context.Context, bb.Fence, string) error { return nil }
