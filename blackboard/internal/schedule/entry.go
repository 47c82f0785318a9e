package schedule

import (
	"bytes"
	"cmp"
	"slices"
	"strconv"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// place checks an entry and fills in what it takes from its parent. Whatever the
// writer claimed for the coordinator's own fields is dropped.
func (s Step) place(e bb.Entry) (bb.Entry, error) {
	e.ID, e.Version, e.Run, e.Task, e.Seq, e.ReplacedBy, e.Retracted = 0, 0, 0, 0, 0, 0, false
	e.Covers, e.Removed, e.Corrects, e.Ended = nil, false, 0, 0
	if string(e.Data) == "null" { // how other languages say none
		e.Data = nil
	}
	if e.Parent != 0 {
		parent, found := s.Tx.Entry(e.Parent)
		switch {
		case !found:
			return e, bb.ErrNotFound.With("the parent %s does not exist", e.Parent)
		case e.Board != "" && e.Board != parent.Board:
			return e, bb.ErrInvalid.With("the parent %s is on board %s, not %s", parent.ID, parent.Board, e.Board)
		case e.Scope != "" && parent.Scope != "" && e.Scope != parent.Scope:
			return e, bb.ErrInvalid.With("the parent %s is in scope %q, and its descendants stay there", parent.ID, parent.Scope)
		}
		e.Board, e.Scope, e.Run = parent.Board, cmp.Or(parent.Scope, e.Scope), parent.Run
	}
	if err := cmp.Or(bb.CheckName("board", e.Board), e.Validate()); err != nil {
		return e, err
	}
	for _, id := range e.Cites {
		if s.Tx.EntryBytes(id) == 0 {
			return e, bb.ErrNotFound.With("the cited entry %s does not exist", id)
		}
	}
	return e, nil
}

// current returns the entry that e's key names now, or the zero Entry.
func (s Step) current(e bb.Entry) bb.Entry {
	if e.Key == "" {
		return bb.Entry{}
	}
	if latest, _ := s.Tx.Latest(e.Board, e.Scope, e.Key); latest.Current() {
		return latest
	}
	return bb.Entry{}
}

// admit places a write and applies its compare-and-set. It returns the entry
// that is there already, which has an id, if the write would change nothing.
func (s Step) admit(w bb.Write) (bb.Entry, error) {
	e, err := s.place(w.Entry)
	if err != nil {
		return e, err
	}
	old := s.current(e)
	switch {
	case w.IfVersion != nil && e.Key == "":
		return e, bb.ErrInvalid.With("a compare-and-set needs a key")
	case w.IfVersion != nil && *w.IfVersion != old.Version:
		state := "does not exist"
		if old.ID != 0 {
			state = "is at version " + strconv.Itoa(old.Version)
		}
		return e, bb.ErrConflict.With("version conflict: key %q %s, and the write expected version %d", e.Key, state, *w.IfVersion)
	case old.ID != 0 && sameContent(old, e) && !s.Tx.BeingPruned(old):
		return old, nil
	}
	return e, nil
}

func sameContent(old, e bb.Entry) bool {
	e.ID, e.Version, e.Run, e.Task, e.Seq = old.ID, old.Version, old.Run, old.Task, old.Seq
	if e.Time.IsZero() {
		e.Time = old.Time
	}
	a, _ := plainjson.Marshal(old) // both are valid
	b, _ := plainjson.Marshal(e)
	return bytes.Equal(a, b)
}

// stamp gives an entry its id, time and version.
func (s Step) stamp(e *bb.Entry) {
	e.ID = s.Tx.NextEntryID()
	if e.Time.IsZero() {
		e.Time = s.Now
	}
	if e.Key != "" {
		e.Version = s.Tx.NextVersion(*e)
	}
}

// add stores a stamped entry in place of its key's last version.
func (s Step) add(e *bb.Entry) (replaced bool) {
	old := s.current(*e)
	if old.ID != 0 {
		old.ReplacedBy = e.ID
		s.end(old)
	}
	s.Tx.AddEntry(e)
	s.armTimers(*e)
	s.editBoard(e.Board, func(b *bb.Board) { b.Entries++ })
	return old.ID != 0
}

// end takes a replaced or retracted entry out of the current ones. An episode
// that covers it would keep its words alive, so that is void too.
func (s Step) end(e bb.Entry) {
	if s.Tx.EndEntry(e); e.Run == 0 {
		s.Tx.NoteEnding(s.Now)
	}
	s.endTimers(e)
	s.editBoard(e.Board, func(b *bb.Board) { b.Entries-- })
	if episode, found := s.Tx.Entry(s.Tx.Episode(e.ID)); found {
		s.withdraw(episode)
	}
}

// withdraw retracts an entry if it is current, and leaves its tasks alone.
func (s Step) withdraw(e bb.Entry) {
	if e.Current() {
		e.Retracted = true
		s.end(e)
	}
}

func (s Step) editBoard(name string, edit func(*bb.Board)) {
	b, _ := s.Tx.Board(name)
	b.Name, b.Updated = name, s.Now
	edit(&b)
	s.Tx.PutBoard(b)
}

// Retract takes an entry out of views, and cancels the open tasks on it. A run
// is cancelled with its first entry.
func (s Step) Retract(id bb.EntryID) error {
	e, found := s.Tx.Entry(id)
	switch {
	case !found:
		return bb.ErrNotFound.With("there is no entry %s", id)
	case e.ReplacedBy != 0:
		return bb.ErrInvalid.With("%s has already been replaced by %s", id, e.ReplacedBy)
	case !e.Retracted:
		s.retract(e)
	}
	return nil
}

func (s Step) retract(e bb.Entry) {
	e.Retracted = true
	s.end(e)

	r := s.run(e.Run)
	switch reason := e.ID.String() + " was retracted"; {
	case r == nil || r.Ended() && !r.HandedOver:
		return
	case r.Ended(): // only its escalation may be over
	case e.ID == r.ID:
		r.stop(bb.RunCancelled, reason)
	default:
		r.cancelTasksOn(e.ID, reason)
	}
	r.save()
}

// cancelTasksOn ends them all before it releases any, so that no gather among them fires.
func (r *run) cancelTasksOn(id bb.EntryID, reason string) {
	cancelled := slices.DeleteFunc(r.openTasks(), func(t bb.Task) bool { return t.Entry != id })
	for i := range cancelled {
		r.move(&cancelled[i], bb.TaskCancelled, reason)
	}
	for _, t := range cancelled {
		r.release(t)
	}
}
