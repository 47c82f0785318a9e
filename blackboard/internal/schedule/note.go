package schedule

import (
	"cmp"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var noteKinds = []string{bb.KindEpisode, bb.KindDigest, bb.KindVerdict, bb.KindToolCall, bb.KindToolResult}

// Note writes a system entry for a task that is still leased.
func (s Step) Note(f protocol.Fence, e bb.Entry) (bb.EntryID, error) {
	t, err := s.Held(f)
	if err != nil {
		return 0, err
	}
	if !slices.Contains(noteKinds, e.Kind) {
		return 0, bb.ErrInvalid.With("a task's note is one of %v, not %q", noteKinds, e.Kind)
	}
	covers := e.Covers
	if e.System = true; protocol.IsAction(e) {
		if err := s.run(t.Run).checkAction(t, e); err != nil {
			return 0, err
		}
	}
	e.Board, e.Scope, e.Parent, e.Author = t.Board, "", t.Entry, t.Role
	e.Pinned, e.Key, e.Time = false, "", time.Time{}
	if !t.Quotable || access.PrivateNote(e) {
		e.VisibleTo = []string{t.Role}
	} else if e.VisibleTo == nil {
		e.VisibleTo = s.run(t.Run).readersOf(t)
	}
	if e.Kind == bb.KindEpisode {
		if err := s.placeEpisode(&e, t); err != nil {
			return 0, err
		}
	}
	if e, err = s.place(e); err != nil {
		return 0, err
	}
	e.Task, e.Covers = t.ID, covers
	s.stamp(&e)
	s.add(&e)
	if e.Kind == bb.KindToolCall || e.Kind == bb.KindToolResult {
		trackAction(&t, e)
		on, _ := s.Tx.Entry(t.Entry)
		t.Quotable = t.Quotable && access.MayQuote(Audience(s.run(t.Run).rules.Role(t.Role), on), e)
		s.Tx.PutTask(t)
	}
	if protocol.IsAction(e) {
		r := s.run(t.Run)
		r.Actions++
		r.save()
	}
	return e.ID, nil
}

// placeEpisode puts an episode behind the same wall as all that it covers, and
// in no run, since it outlasts the one that paid for it.
func (s Step) placeEpisode(e *bb.Entry, t bb.Task) error {
	if len(e.Covers) == 0 {
		return bb.ErrInvalid.With("an episode lists what it covers")
	}
	woke, _ := s.Tx.Entry(t.Entry)
	first, _ := s.Tx.Entry(e.Covers[0])
	if first.Board != t.Board || first.Scope != woke.Scope || !access.Recalls(bb.Reader{Scope: woke.Scope, Role: t.Role}, first) {
		return bb.ErrNotFound.With("task %s sees no entry %s", t.ID, e.Covers[0])
	}
	for _, id := range e.Covers {
		covered, _ := s.Tx.Entry(id)
		switch {
		case covered.Board != first.Board || !access.SameWalls(covered, first):
			return bb.ErrInvalid.With("an episode covers entries of one scope and visibility, and %s and %s differ", first.ID, id)
		case !covered.Current() || s.Tx.Episode(id) != 0:
			return bb.ErrConflict.With("%s has been replaced, retracted or condensed meanwhile", id)
		}
	}
	e.Parent, e.Scope, e.VisibleTo = 0, first.Scope, first.VisibleTo
	return nil
}

// Embed stores vectors for entries.
func (s Step) Embed(model string, embeddings []protocol.Embedding) error {
	if err := (bb.Entry{Kind: "model", Source: model}).Validate(); err != nil || model == "" {
		return cmp.Or(err, bb.ErrInvalid.With("vectors need the name of their model"))
	}
	for _, e := range embeddings {
		if s.Tx.EntryBytes(e.Entry) == 0 {
			return bb.ErrNotFound.With("there is no entry %s", e.Entry)
		}
		s.Tx.PutVector(model, e)
	}
	return nil
}
