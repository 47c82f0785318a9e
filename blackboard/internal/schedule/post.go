package schedule

import (
	"cmp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Post writes an entry from outside any task, and wakes whom it should.
func (s Step) Post(w bb.Write) (bb.EntryID, error) {
	e, err := s.admit(w)
	if err == nil && e.ID == 0 {
		s.post(&e, true)
	}
	return e.ID, err
}

// post stores an admitted entry. Beneath a parent it joins that parent's run;
// with none it may start a run of the board's team.
func (s Step) post(e *bb.Entry, wake bool) (replaced bool) {
	s.stamp(e)
	if !wake {
		return s.add(e)
	}
	if r := s.run(e.Run); r != nil {
		replaced = s.add(e)
		// An item that a limit shuts out is remembered, so that a retry reaches it.
		if !r.Ended() || r.State == bb.RunLimit && e.Kind == bb.KindItem {
			r.wake(*e, s.woken(r.rules, *e, ""), s.above(*e))
			r.save()
		}
		return replaced
	}
	if board, _ := s.Tx.Board(e.Board); board.Rules != "" && e.Parent == 0 {
		if woken := s.woken(s.Tx.Rules(board.Rules), *e, ""); len(woken) > 0 {
			return s.begin(e, board.Rules, woken)
		}
	}
	return s.add(e)
}

// above stands in for the task that would have written e: it has the depth of
// e's parent, holds every gather above e, and redoes what the tasks above e do.
func (s Step) above(e bb.Entry) bb.Task {
	var t bb.Task
	for _, ancestor := range s.Tx.Ancestors(e) {
		if writer, _ := s.Tx.Task(ancestor.Task); writer.Redo != nil {
			t.Redo = writer.Redo
		}
		t.Depth++
		t.Holds = append(t.Holds, s.Tx.Gathering(ancestor.ID)...)
	}
	return t
}

// Start writes the first entry of a run under rules, on a new board if it names none.
func (s Step) Start(rules bb.Rules, first bb.Entry) (bb.EntryID, error) {
	digest, err := s.adopt(rules, first.Board)
	if err != nil {
		return 0, err
	}
	if first.Parent != 0 {
		return 0, bb.ErrInvalid.With("the first entry of a run has no parent")
	}
	if !slices.ContainsFunc(rules.Roles, func(r bb.Role) bool { return slices.Contains(r.When, first.Kind) }) {
		return 0, bb.ErrInvalid.With("no role of team %s is woken by kind %s; one needs when: {kind: %[2]s}", rules.Team, first.Kind)
	}
	named := first.Board != ""
	first.Board = cmp.Or(first.Board, "run")
	e, err := s.place(first)
	if err != nil {
		return 0, err
	}
	s.stamp(&e)
	if !named {
		e.Board = s.unusedBoard("run-" + strings.TrimPrefix(e.ID.String(), "e"))
		e.Version = min(e.Version, 1)
	}
	s.begin(&e, digest, s.woken(s.Tx.Rules(digest), e, ""))
	return e.ID, nil
}

func (s Step) unusedBoard(name string) string {
	if _, taken := s.Tx.Board(name); taken {
		return s.unusedBoard(name + "-2")
	}
	return name
}

// Attach makes rules the team of a board.
func (s Step) Attach(board string, rules bb.Rules) error {
	if err := bb.CheckName("board", board); err != nil {
		return err
	}
	digest, err := s.adopt(rules, board)
	if err == nil {
		s.editBoard(board, func(b *bb.Board) {
			if b.Rules != digest {
				b.Team, b.Rules, b.Since = rules.Team, digest, s.Tx.Seq()
			}
		})
	}
	return err
}

// adopt checks and stores the rules for runs on board.
func (s Step) adopt(rules bb.Rules, board string) (digest string, err error) {
	if err := contract.CheckRules(rules); err != nil {
		return "", err
	}
	for _, role := range rules.Roles {
		if _, err := schemaOf(role); err != nil {
			return "", err
		}
	}
	for _, name := range rules.Reads {
		if _, found := s.Tx.Board(name); !found && name != board {
			return "", bb.ErrNotFound.With("team %s reads board %q, which does not exist; fill it with: coordinator import", rules.Team, name)
		}
	}
	return s.Tx.PutRules(contract.WithDefaults(rules)), nil
}

// Import writes a batch of entries, and retracts what its document no longer holds.
func (s Step) Import(batch protocol.Import) (bb.Imported, error) {
	var n bb.Imported
	for _, e := range batch.Entries {
		e.Board, e.Scope = batch.Board, cmp.Or(e.Scope, batch.Scope)
		covers := e.Covers
		e, err := s.admit(bb.Write{Entry: e})
		if err == nil {
			err = s.cover(&e, covers)
		}
		switch {
		case err != nil:
			return n, err
		case e.ID != 0:
			n.Unchanged++
		case s.post(&e, batch.Wake):
			n.Replaced++
		default:
			n.Added++
		}
	}
	if batch.Document == nil {
		return n, nil
	}
	name := bb.Entry{Board: batch.Board, Scope: batch.Scope, Kind: bb.KindPassage, Source: batch.Document.Name}
	if _, err := s.place(name); err != nil {
		return n, err
	}
	kept := map[string]bool{}
	for _, key := range batch.Document.Keys {
		kept[key] = true
	}
	old, _ := s.Tx.Document(batch.Board, batch.Scope, batch.Document.Name)
	for _, name.Key = range old.Keys {
		if kept[name.Key] {
			continue
		}
		if gone := s.current(name); gone.ID != 0 {
			if err := s.Retract(gone.ID); err != nil {
				return n, err
			}
			n.Retracted++
		}
	}
	s.Tx.PutDocument(batch.Board, batch.Scope, *batch.Document)
	return n, nil
}

// cover keeps what an imported episode or digest stands for. An episode takes the
// place of those entries in history, so it must be behind the same wall.
func (s Step) cover(e *bb.Entry, covers []bb.EntryID) error {
	if !e.System {
		return nil
	}
	for _, id := range covers {
		switch covered, found := s.Tx.Entry(id); {
		case !found:
			return bb.ErrNotFound.With("the covered entry %s does not exist", id)
		case e.Kind == bb.KindEpisode && (covered.Board != e.Board || !access.SameWalls(covered, *e)):
			return bb.ErrInvalid.With("an episode covers entries of its own board, scope and visibility, and %s differs", id)
		}
	}
	e.Covers = covers
	return nil
}
