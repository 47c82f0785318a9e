package schedule

import (
	"cmp"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
)

// Post writes an entry from outside any task, and wakes whom it should.
func (s Step) Post(w bb.Write) (bb.EntryID, error) {
	e, err := s.admit(w)
	if err = cmp.Or(err, s.checkScope(e, false)); err == nil && e.ID == 0 {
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
			return s.begin(e, bb.Run{Rules: board.Rules}, woken)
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
	if err := checkWoken(rules, first); err != nil {
		return 0, err
	}
	named := first.Board != ""
	first.Board = cmp.Or(first.Board, "run")
	e, err := s.place(first)
	if err != nil {
		return 0, err
	}
	if err := s.checkScope(e, true); named && err != nil {
		return 0, err
	}
	s.stamp(&e)
	if !named {
		e.Board = s.unusedBoard("run-" + strings.TrimPrefix(e.ID.String(), "e"))
		e.Version = min(e.Version, 1)
	}
	s.begin(&e, bb.Run{Rules: digest}, s.woken(s.Tx.Rules(digest), e, ""))
	return e.ID, nil
}

func checkWoken(rules bb.Rules, first bb.Entry) error {
	if contract.WokenBy(rules, first.Kind) {
		return nil
	}
	return bb.ErrInvalid.With("no role of team %s is woken by kind %s; one needs when: {kind: %[2]s}", rules.Team, first.Kind)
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
		s.attachTimers(board)
	}
	return err
}

// RequireScope says whether a board refuses entries that have no scope.
func (s Step) RequireScope(board string, require bool) error {
	err := bb.CheckName("board", board)
	if err == nil {
		s.editBoard(board, func(b *bb.Board) { b.RequireScope = require })
	}
	return err
}

// checkScope refuses an entry that lacks the scope which its board requires, unless it is plainly
// meant for every scope and starts no run, or joins a run that has none.
func (s Step) checkScope(e bb.Entry, startsRun bool) error {
	if e.Scope != "" || e.Run != 0 {
		return nil
	}
	board, _ := s.Tx.Board(e.Board)
	forAll := (e.Pinned || e.Kind == bb.KindPlaybook) && !startsRun && !contract.WokenBy(s.Tx.Rules(board.Rules), e.Kind)
	if !board.RequireScope || forAll {
		return nil
	}
	return bb.ErrInvalid.With("board %s requires a scope, and this %s has none; give it one, or pin or import what every scope should see", e.Board, e.Kind)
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
