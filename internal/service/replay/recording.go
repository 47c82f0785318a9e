package replay

import (
	"context"
	"encoding/json"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A recording stands in for the coordinator, the model and the tools, so that a
// job's own code can derive its requests again at no cost. The board is read as it
// was, and all else is answered from the record of one attempt.
type recording struct {
	client protocol.Client
	at     protocol.TaskSpec
	model  string                // of the team's embeddings, if any
	redo   map[string]bb.EntryID // the task's

	calls  []bb.Receipt // those still to come
	reads  int          // how many of the next one's reads have been made
	notes  []bb.Entry   // those still to come
	lastID bb.EntryID   // the last id made up for a note that the record lacks

	pairs []callPair
}

// A callPair pairs a recorded call with the request that takes its place now.
// Either may be missing.
type callPair struct {
	was *bb.Receipt
	now *bb.Receipt
}

func (r *recording) find(match func(bb.Receipt) bool) (next bb.Receipt, index int) {
	if index = slices.IndexFunc(r.calls, match); index >= 0 {
		next = r.calls[index]
	}
	return next, index
}

func (r *recording) next(purpose string) (bb.Receipt, int) {
	return r.find(func(c bb.Receipt) bool { return c.Purpose == purpose })
}

// Limits are those that the next recorded call to the model was fitted to.
func (r *recording) Limits(e *gate.Endpoint) gate.Limits {
	next, _ := r.find(func(c bb.Receipt) bool { return c.Model == e.Name })
	return gate.LimitsOf(next)
}

// Choose picks the model that the recorded call went to.
func (r *recording) Choose(purpose string) (int, bool) {
	recorded, _ := r.next(purpose)
	return recorded.Fallback, true
}

// Fit gives up as many tokens as the recorded call did to the server's own count.
func (r *recording) Fit(_ context.Context, c gate.Call, fit func(gate.Call) (gate.Fitted, error)) (gate.Fitted, error) {
	recorded, _ := r.next(c.Purpose)
	c.View.Overhead = recorded.Slack
	return fit(c)
}

// Answer gives the recorded reply.
func (r *recording) Answer(_ context.Context, c gate.Call, f gate.Fitted, now bb.Receipt) error {
	reply, err := r.reply(now)
	return c.Judge(f, reply, err)
}

// reply notes the request, and returns what the model made of the recorded one.
func (r *recording) reply(now bb.Receipt) (reply llm.Reply, err error) {
	was, index := r.next(now.Purpose)
	if index < 0 {
		if now.Purpose == bb.KindEpisode { // a new one would not be on the board to read
			return reply, gate.ErrNoReply
		}
		r.pairs = append(r.pairs, callPair{now: &now})
		if now.Purpose == bb.KindDigest {
			return reply, &gate.Rejection{Problem: gate.ErrNoReply.Error(), NoRepair: true} // so it is cut without a model
		}
		return reply, gate.ErrNoReply
	}
	r.skip(index)
	r.pairs, r.calls, r.reads = append(r.pairs, callPair{&was, &now}), r.calls[1:], 0

	reply.Text = was.Text
	switch class := llm.Class(was.Failure); {
	case class == llm.CutOff, class == llm.Empty, class == llm.NoTools:
		return reply, &llm.Error{Class: class, Message: was.Reason}
	case class != "" && len(r.calls) > 0:
		return reply, gate.ErrSendAgain
	case class != "", was.Text == "" && was.ToolCalls == nil:
		return reply, gate.ErrNoReply
	case was.ToolCalls != nil:
		err = json.Unmarshal(was.ToolCalls, &reply.ToolCalls)
	}
	return reply, err
}

// skip notes that the next n recorded calls are no longer made.
func (r *recording) skip(n int) {
	for i := range n {
		r.pairs = append(r.pairs, callPair{was: &r.calls[i]})
	}
	r.calls = r.calls[n:]
}

// Material reads the board as the recorded read in its place did.
func (r *recording) Material(ctx context.Context, f protocol.Fence, q protocol.Query) (protocol.Material, error) {
	m, err := r.TableMaterial(ctx, f, protocol.TableQuery{Query: q})
	return m.Material, err
}

// QueryAs runs nothing, since Note supplies the result.
func (r *recording) QueryAs(context.Context, protocol.Fence, protocol.TaskQuery) (protocol.QueryResult, error) {
	return protocol.QueryResult{}, nil
}

// TableMaterial is Material with the tables as they were then.
func (r *recording) TableMaterial(ctx context.Context, _ protocol.Fence, q protocol.TableQuery) (protocol.TableMaterial, error) {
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
	return r.client.TableMaterialAt(ctx, r.at, q)
}

// Note returns the recorded note in its place, with its original id.
func (r *recording) Note(_ context.Context, _ protocol.Fence, e bb.Entry) (bb.Entry, error) {
	if e.Kind == bb.KindToolCall && len(r.calls) == 0 { // the attempt ended during its last turn
		return e, gate.ErrNoReply
	}
	tag := func(e bb.Entry) []string { return e.Tags[:min(len(e.Tags), 1)] }
	i := slices.IndexFunc(r.notes, func(note bb.Entry) bool {
		return note.Kind == e.Kind && (slices.Equal(tag(note), tag(e)) || e.Kind == bb.KindDigest && slices.Equal(note.Covers, e.Covers))
	})
	if i < 0 {
		r.lastID++
		e.ID, e.System = r.lastID, true
		return e, nil
	}
	e = r.notes[i]
	copy(r.notes[1:], r.notes[:i]) // those before it, since a gather may have a great many after it
	r.notes = r.notes[1:]
	return e, nil
}

// Fetch finds an entry if the next recorded call was shown it, or had no room for it.
func (r *recording) Fetch(ctx context.Context, _ protocol.Fence, id bb.EntryID) (bb.Entry, error) {
	if len(r.calls) == 0 || !slices.ContainsFunc(slices.Concat(r.calls[0].Included, r.calls[0].Omitted), func(p bb.Placement) bool { return p.ID == id }) {
		return bb.Entry{}, bb.ErrNotFound
	}
	return r.client.Entry(ctx, id)
}

// Claim has nobody to wait for.
func (r *recording) Claim(context.Context, protocol.Fence, string) error { return nil }
