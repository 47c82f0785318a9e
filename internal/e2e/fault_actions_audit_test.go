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
	tasks         []bb.TaskID // of its order, and of any rerun
	again         bool        // its order was retried or rerun
	claims        []string    // what each run's result says of it
	noted         []bb.Entry  // each start in a journal
	unsaved       int         // how many of those the tool's own result does not follow
	started, paid []string    // the keys in the ledger
	questions     []question
}

// actions returns the payments of every order, by their arguments.
func (a *audit) actions(l ledger, questions []question) map[string]*action {
	actions, reopened := map[string]*action{}, a.reopenedTasks()
	for _, task := range a.tasks {
		if task.Role != "payer" {
			continue
		}
		run := a.runByID[task.Run]
		claims := strings.Fields(a.entries[run.Result].Text)
		if len(claims) != paymentsPerOrder {
			a.t.Errorf("the result of run %s claims %q, want a word on each payment", task.Run, claims)
			claims = make([]string, paymentsPerOrder)
		}
		for n, claim := range claims {
			arguments := payment(a.entries[task.Entry].Text, n)
			if actions[arguments] == nil {
				actions[arguments] = &action{arguments: arguments, started: l.started[arguments], paid: l.paid[arguments]}
			}
			act := actions[arguments]
			act.tasks, act.claims, act.again = append(act.tasks, task.ID), append(act.claims, claim), run.RerunOf != 0 || reopened[task.ID] > 0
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
		case slices.Contains(e.Tags, protocol.TagReused): // the tool did not run
		case e.Kind == bb.KindToolCall:
			act := find(string(e.Data))
			act.noted, latest[e.Tags[0]] = append(act.noted, e), act
			act.unsaved++
		case e.Kind == bb.KindToolResult && !slices.Contains(e.Tags, protocol.TagReported):
			latest[e.Tags[0]].unsaved--
		}
	}
	return actions
}

// actionsHappenedOnce requires that each payment was made once, or else that a person heard of it.
func (a *audit) actionsHappenedOnce(l ledger, questions []question) {
	for _, act := range a.actions(l, questions) {
		a.totals.add("Payments", "asked for", 1)
		a.totals.add("Payments", "made", len(act.paid))
		a.totals.add("Payments", "asked for again by a retry or a rerun", oneIf(act.again))
		for _, problem := range act.problems() {
			a.t.Errorf("payment %s of tasks %s %s: noted %d times, started %d, paid %d, in the inbox %+v", act.arguments, act.tasks, problem,
				len(act.noted), len(act.started), len(act.paid), act.questions)
		}
	}
}

func (act *action) problems() (found []string) {
	check := func(holds bool, problem string) {
		if !holds {
			found = append(found, problem)
		}
	}
	keys, verdicts := map[bb.TaskID]string{}, map[verdict]int{}
	useKey := func(task bb.TaskID, key string) {
		check(keys[task] == "" || keys[task] == key, "has more than one key in a task")
		keys[task] = key
	}
	for _, note := range act.noted {
		useKey(note.Task, note.Tags[0])
	}
	for _, key := range slices.Concat(act.started, act.paid) {
		check(slices.Contains(slices.Collect(maps.Values(keys)), key), "ran with a key that no journal has")
	}
	for _, q := range act.questions {
		useKey(q.ID, q.Key)
		verdicts[q.verdict]++
		check(q.Reason == bb.AskUnknown && slices.Contains(act.tasks, q.ID) && q.Tool == "pay", "was asked about as something else")
	}
	check(len(act.paid) <= 1, "took effect more than once")
	check(len(act.paid) > 0 || len(act.questions) > 0, "neither took effect nor reached the inbox")
	check(len(act.started) <= len(act.noted), "ran with no note in the journal")
	check(len(act.started) <= 1+verdicts[allowRerun], "ran again unasked")
	check(len(act.noted) > verdicts[allowRerun], "did not run as often as was asked")
	// A refusal leaves the outcome unknown, so a retry or a rerun may ask once more.
	extra := len(act.questions) - act.unsaved
	check(extra == 0 || extra == 1 && act.again && verdicts[refuseRerun] > 0, "was not in the inbox once for each start with no saved result")
	for _, claim := range act.claims {
		check(map[string]bool{
			claimPaid:        len(act.paid) > 0,
			claimUnpaid:      len(act.paid) == 0,
			claimUnconfirmed: verdicts[refuseRerun] > 0,
		}[claim], "is wrongly claimed as "+claim)
	}
	return found
}

// everyReplyWasUsed keeps the test honest. Four kills in tools are enough to bring all three kinds.
func (a *audit) everyReplyWasUsed(questions []question, toolKills int) {
	verdicts := map[verdict]int{}
	for _, q := range questions {
		verdicts[q.verdict]++
	}
	a.totals.add("Items in the inbox", "given an outcome", verdicts[reportPaid]+verdicts[reportUnpaid])
	a.totals.add("Items in the inbox", "run again", verdicts[allowRerun])
	a.totals.add("Items in the inbox", "refused", verdicts[refuseRerun])
	if len(questions) < toolKills || toolKills >= 4 && min(verdicts[reportPaid], verdicts[allowRerun], verdicts[refuseRerun]) == 0 {
		a.t.Errorf("after %d kills in tools the person said %v, want a reply to each and every kind of reply", toolKills, verdicts)
	}
}
