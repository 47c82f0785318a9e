//go:build unix

package e2e

import (
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// An action is all that the board, the ledger and the person know of one payment.
type action struct {
	arguments     string
	task          bb.Task
	claim         string   // what its run's result says of it
	noted         []string // the key of each start in the journal
	unsaved       int      // how many of those the tool's own result does not follow
	started, paid []string // the keys in the ledger
	questions     []question
}

// actions returns the payments of every order, by their arguments.
func (a *audit) actions(l ledger, questions []question) map[string]*action {
	actions := map[string]*action{}
	for _, task := range a.tasks {
		if task.Role != "payer" {
			continue
		}
		var claims []string
		if i := slices.IndexFunc(a.runs, func(run bb.Run) bool { return run.ID == task.Run }); i >= 0 {
			claims = strings.Fields(a.entries[a.runs[i].Result].Text)
		}
		if len(claims) != paymentsPerOrder {
			a.t.Errorf("the result of run %s claims %q, want a word on each payment", task.Run, claims)
			claims = make([]string, paymentsPerOrder)
		}
		for n, claim := range claims {
			arguments := payment(a.entries[task.Entry].Text, n)
			actions[arguments] = &action{arguments: arguments, task: task, claim: claim, started: l.started[arguments], paid: l.paid[arguments]}
		}
	}
	find := func(arguments string) *action {
		if actions[arguments] == nil {
			a.t.Fatalf("no order has the payment %q", arguments)
		}
		return actions[arguments]
	}
	for arguments := range l.started {
		find(arguments)
	}
	for _, q := range questions {
		act := find(string(q.Arguments))
		act.questions = append(act.questions, q)
	}
	latest := map[string]*action{} // by key
	for _, id := range slices.Sorted(maps.Keys(a.entries)) {
		switch e := a.entries[id]; {
		case e.Kind == bb.KindToolCall:
			act := find(string(e.Data))
			act.noted, latest[e.Tags[0]] = append(act.noted, e.Tags[0]), act
			act.unsaved++
		case e.Kind == bb.KindToolResult && !slices.Contains(e.Tags, protocol.TagReported):
			latest[e.Tags[0]].unsaved--
		}
	}
	return actions
}

// actionsHappenedOnce requires that each payment was made once, or else that a person heard of it.
func (a *audit) actionsHappenedOnce(l ledger, questions []question) {
	actions, paid := a.actions(l, questions), 0
	for _, act := range actions {
		paid += len(act.paid)
		for _, problem := range act.problems() {
			a.t.Errorf("payment %s of task %s %s: noted %d times, started %d, paid %d, in the inbox %d", act.arguments, act.task.ID, problem,
				len(act.noted), len(act.started), len(act.paid), len(act.questions))
		}
	}
	a.t.Logf("%d actions had %d effects, and %d items reached the inbox", len(actions), paid, len(questions))
}

func (act *action) problems() (found []string) {
	check := func(holds bool, problem string) {
		if !holds {
			found = append(found, problem)
		}
	}
	keys, verdicts := slices.Concat(act.noted, act.started, act.paid), map[verdict]int{}
	for _, q := range act.questions {
		keys = append(keys, q.Key)
		verdicts[q.verdict]++
		check(q.Reason == bb.AskUnknown && q.ID == act.task.ID && q.Tool == "pay", "was asked about as something else")
	}
	check(len(act.paid) <= 1, "took effect more than once")
	check(len(act.paid) > 0 || len(act.questions) > 0, "neither took effect nor reached the inbox")
	check(len(act.started) <= len(act.noted), "ran with no note in the journal")
	check(len(act.started) <= 1+verdicts[allowRerun], "ran again unasked")
	check(len(act.noted) > verdicts[allowRerun], "did not run as often as was asked")
	check(len(act.questions) == act.unsaved, "was not in the inbox once for each start with no saved result")
	check(len(slices.Compact(keys)) <= 1, "has more than one key")
	check(map[string]bool{
		claimPaid:        len(act.paid) > 0,
		claimUnpaid:      len(act.paid) == 0,
		claimUnconfirmed: verdicts[refuseRerun] > 0,
	}[act.claim], "is wrongly claimed as "+act.claim)
	return found
}

// everyReplyWasUsed keeps the test honest. Four kills in tools are enough to bring all three kinds.
func (a *audit) everyReplyWasUsed(questions []question, toolKills int) {
	verdicts := map[verdict]int{}
	for _, q := range questions {
		verdicts[q.verdict]++
	}
	a.t.Logf("the person said %v", verdicts)
	if len(questions) < toolKills || toolKills >= 4 && min(verdicts[reportPaid], verdicts[allowRerun], verdicts[refuseRerun]) == 0 {
		a.t.Errorf("after %d kills in tools the person said %v, want a reply to each and every kind of reply", toolKills, verdicts)
	}
}
