package server

import (
	"cmp"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
)

// admit puts a limited caller's entry on its board and in its scope, or refuses it.
func (v *viewer) admit(e *bb.Entry) error {
	if v == nil {
		return nil
	}
	if v.assistant {
		e.Scope = v.Scope
	}
	if err := v.confine(&e.Board, &e.Scope); err != nil {
		return err
	}
	if !v.seesAll() {
		if err := v.admitUntrusted(e); err != nil {
			return err
		}
	}
	if e.Parent != 0 {
		if err := v.checkOwn(e.Parent); err != nil {
			return err
		}
	}
	return v.checkWithin(slices.Concat(e.Cites, e.Covers))
}

// admitUntrusted keeps a caller from instructing roles, and from wiping out a policy or somebody's secret with
// a key that it picked. Unless it is an admin's assistant, it also cannot pass for anybody else.
func (v *viewer) admitUntrusted(e *bb.Entry) error {
	trusted, signed := "an admin", !v.May(bb.RightAdmin)
	if v.assistant {
		trusted = "a person"
	}
	old, found := v.tx.Latest(e.Board, e.Scope, e.Key)
	protected := old.Pinned || old.Kind == bb.KindPlaybook || !access.Sees(bb.Reader{Scope: e.Scope}, old) ||
		signed && (old.Author != v.Name || old.Task != 0)
	switch {
	case e.Kind == bb.KindPlaybook:
		return v.refuse("a playbook instructs roles, so %s must post it; use another kind", trusted)
	case e.Pinned || e.System || e.Parent != 0:
		return v.refuse("only %s may post an entry that is pinned, a system entry or beneath another", trusted)
	case found && old.Current() && protected && signed:
		return v.refuse("key %q names an entry that token %s did not post, and it may replace only its own; use another key", e.Key, v.Name)
	case found && old.Current() && protected:
		return v.refuse("key %q names an entry that only %s may replace; use another key", e.Key, trusted)
	case signed && (slices.Contains(recordKinds, e.Kind) || v.isTeamsOwn(e.Board, e.Kind)):
		return v.refuse("kind %s would pass for the work of the board's team or of a person, so only an admin may post it; use another kind", e.Kind)
	case signed:
		e.Author, e.Time = v.Name, time.Time{}
	}
	return nil
}

// recordKinds are the kinds of system entry, but for decision, which is as good a name for a note on a board with no team.
var recordKinds = []string{
	bb.KindNotice, bb.KindEpisode, bb.KindDigest, bb.KindVerdict, bb.KindToolCall, bb.KindToolResult, bb.KindApproval, bb.KindGuidance,
}

// isTeamsOwn reports whether a role or timer of the board's team writes a kind, and the team is not meant to be given it from
// outside. It is meant to be given a goal, and whatever wakes it if it writes all of those kinds itself.
func (v *viewer) isTeamsOwn(board, kind string) bool {
	b, _ := v.tx.Board(board)
	rules := v.tx.Rules(b.Rules)
	if kind != bb.KindGoal && postsKind(rules, kind) || kind == bb.KindDecision && b.Rules != "" {
		return true
	}
	var writes, wakes []string
	for _, role := range rules.Roles {
		writes, wakes = append(writes, role.Writes), append(wakes, role.When...)
	}
	fromOutside := func(kind string) bool { return kind == bb.KindGoal || !slices.Contains(writes, kind) }
	return !fromOutside(kind) && (!slices.Contains(wakes, kind) || slices.ContainsFunc(wakes, fromOutside))
}

// postsKind reports whether one of a team's timers posts a kind.
func postsKind(rules bb.Rules, kind string) bool {
	return slices.ContainsFunc(rules.Timers, func(t bb.Timer) bool { return t.Post.Kind == kind })
}

// checkCites refuses an output that cites an entry behind the caller's walls, in its list or by a mark in its text.
func (v *viewer) checkCites(e bb.Entry) error {
	if v == nil {
		return nil
	}
	cites, _ := contract.Citations(e) // a bad mark is refused later, with the reason
	return v.checkWithin(slices.Concat(e.Cites, cites))
}

// checkSaid is checkCites for a person's words in the place of a task's output, which may also cite what that task sees.
func (v *viewer) checkSaid(id bb.TaskID, said bb.Entry) error {
	if v == nil {
		return nil
	}
	task, _ := v.tx.Task(id)
	sees := contextOf(v.tx, task).sees(v.tx)
	cites, _ := contract.Citations(said)
	return v.checkWithin(slices.DeleteFunc(cites, func(id bb.EntryID) bool {
		cited, found := v.tx.Entry(id)
		return found && sees(cited)
	}))
}

func (v *viewer) checkWithin(ids []bb.EntryID) error {
	if v == nil {
		return nil
	}
	for _, id := range ids {
		if e, _ := v.tx.Entry(id); !v.withinWalls(e) {
			return noEntry(id)
		}
	}
	return nil
}

// checkOwn refuses to let the caller change an entry that it does not see, or that it shares with other scopes.
func (v *viewer) checkOwn(id bb.EntryID) error {
	if v == nil {
		return nil
	}
	e, _ := v.tx.Entry(id)
	switch {
	case !v.withinWalls(e):
		return noEntry(id)
	case !v.reaches(e.Board, e.Scope):
		return v.refuse("%s is shared by all scopes, and token %s reaches only scope %q", id, v.Name, v.Scope)
	case e.Run != 0 && v.checkRun(e.Run) != nil:
		return v.refuse("%s is part of a run with no scope, and token %s reaches only scope %q", id, v.Name, v.Scope)
	}
	return nil
}

// admitImport is admit for a batch.
func (v *viewer) admitImport(batch *bb.Import) error {
	if v == nil {
		return nil
	}
	err := v.confine(&batch.Board, &batch.Scope)
	for i := 0; err == nil && i < len(batch.Entries); i++ {
		e := &batch.Entries[i]
		e.Board, e.Scope = batch.Board, cmp.Or(e.Scope, batch.Scope)
		err = v.admit(e)
	}
	return err
}

// rulesToStart returns the rules of a new run. The zero Rules stand for the team that is attached to the
// board, which whoever may post can start. Any others need an admin.
func (c *caller) rulesToStart(tx *store.Tx, rules bb.Rules, board string) (bb.Rules, error) {
	switch b, _ := tx.Board(board); {
	case rules.Team == "" && rules.Roles == nil && b.Rules == "":
		return rules, bb.ErrInvalid.With("a run needs a team, or a board that has one: coordinator attach --board %s --team FILE", cmp.Or(board, "BOARD"))
	case rules.Team == "" && rules.Roles == nil:
		return tx.Rules(b.Rules), nil
	case c != nil && !c.May(bb.RightAdmin):
		return rules, c.refuse("token %s may start only the team that is attached to a board; to name a team or give rules, it needs the right admin", c.Name)
	}
	return rules, c.checkRules(rules)
}

// checkRules refuses rules by which the caller's roles would read another board.
func (c *caller) checkRules(rules bb.Rules) error {
	if i := slices.IndexFunc(rules.Reads, func(board string) bool { return !c.onBoard(board) }); i >= 0 {
		return c.refuse("team %.80s reads board %.80s, and token %s reaches only board %s", rules.Team, rules.Reads[i], c.Name, c.Board)
	}
	return nil
}
