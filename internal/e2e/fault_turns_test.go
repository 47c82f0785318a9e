//go:build unix

package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	deskBoard   = "desk" // it has the team attached, and a scope for each customer
	kindMessage = "message"

	customerPrefix = "customer-" // starts each scope of which nothing is erased
)

// playClerk answers with each message that it was shown, its own too.
func playClerk(r llmtest.Request) string {
	return "I recall " + strings.Join(slices.Compact(slices.Sorted(slices.Values(uniqueText.FindAllString(r.Prompt(), -1)))), ", ")
}

// converse is a new customer. It sends three turns without waiting for an answer, and one more at about
// the time that it is due a nudge. One may be an order, which lets the next go whenever it waits for a person.
func (l *load) converse(board *bb.Client, dice *rand.Rand) {
	scope, order := fmt.Sprint(customerPrefix, l.serial.Add(1)), dice.IntN(4)
	for n := range 4 {
		turn := bb.Entry{Board: deskBoard, Scope: scope, Kind: kindMessage, Text: l.unique()}
		if n == order {
			turn.Kind = kindOrder
		}
		if id := l.begin(board, bb.Rules{}, turn); n == 2 {
			l.await(l.ctx, board, dice, id)
			dawdle(l.ctx, dice, 2*nudgeAfter)
		}
	}
}

// turnsKeptOrder goes through the log. No two runs of a scope may have tasks for agents at
// one time, and none may get its turn while an earlier one is queued.
func (a *audit) turnsKeptOrder() {
	open, waited := map[string]map[bb.TaskID]bb.Change{}, map[bb.EntryID]bool{}
	working := func(c bb.Change) bool {
		return slices.Contains([]bb.TaskState{bb.TaskReady, bb.TaskLeased, bb.TaskRetrying}, bb.TaskState(c.State))
	}
	for _, c := range a.log {
		scope := a.runByID[c.Run].Scope
		if scope == "" || c.Task == 0 || c.Entry != 0 || c.Call != 0 {
			continue
		}
		if open[scope] == nil {
			open[scope] = map[bb.TaskID]bb.Change{}
		}
		getsTurn := working(c) && !working(open[scope][c.Task])
		for _, other := range open[scope] {
			switch {
			case !getsTurn || other.Run == c.Run:
			case working(other):
				a.t.Errorf("in change %d, run %s got its turn during that of %s", c.Seq, c.Run, other.Run)
			case other.State == string(bb.TaskQueued) && other.Run < c.Run:
				a.t.Errorf("in change %d, run %s got its turn ahead of %s", c.Seq, c.Run, other.Run)
			}
		}
		open[scope][c.Task] = c
		waited[c.Run] = waited[c.Run] || c.State == string(bb.TaskQueued)
	}
	for _, queued := range waited {
		a.totals.add("Turns", "in all", 1)
		a.totals.add("Turns", "of which waited for another", oneIf(queued))
	}
}

// turnsSawThePast requires that a clerk was shown its customer's messages so far, and nothing
// later or of another customer. An order is in history only once it has ended.
func (a *audit) turnsSawThePast() {
	sent, messages := map[string]bb.Entry{}, map[string][]string{}
	for _, run := range a.runs {
		if e := a.entries[run.ID]; run.Scope != "" {
			sent[e.Text] = e
		}
	}
	for _, run := range a.runs { // oldest first
		first := a.entries[run.ID]
		if !strings.HasPrefix(run.Scope, customerPrefix) || first.Kind == kindOrder {
			continue
		}
		if first.Kind == kindMessage {
			messages[run.Scope] = append(messages[run.Scope], first.Text)
		}
		saw := uniqueText.FindAllString(a.entries[run.Result].Text, -1)
		missed := slices.ContainsFunc(messages[run.Scope], func(text string) bool { return !slices.Contains(saw, text) })
		if missed || slices.ContainsFunc(saw, func(text string) bool { return sent[text].Scope != run.Scope || sent[text].ID > run.ID }) {
			a.t.Errorf("turn %s of %s saw %q, after the messages %q", run.ID, run.Scope, saw, messages[run.Scope])
		}
	}
}
