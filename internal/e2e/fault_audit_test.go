//go:build unix

package e2e

import (
	"context"
	"iter"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

// An audit is all that a board holds once it is quiet.
type audit struct {
	t       *testing.T
	totals  *totals
	began   time.Duration
	log     []bb.Change
	entries map[bb.EntryID]bb.Entry
	runs    []bb.Run
	runByID map[bb.EntryID]bb.Run
	timers  []bb.ArmedTimer
	tasks   []bb.Task
	calls   []bb.Call
}

// newAudit reads the board, and again if a late settlement changed it meanwhile.
func newAudit(t *testing.T, board *bb.Client, sums *totals) *audit {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	seq := func() uint64 {
		n, err := board.Seq(ctx)
		must(t, err)
		return n
	}
	for {
		a, last := &audit{t: t, totals: sums, began: clock(), entries: map[bb.EntryID]bb.Entry{}, runByID: map[bb.EntryID]bb.Run{}}, seq()
		for _, e := range collect(t, board.Entries(ctx, bb.Filter{History: true})) {
			a.entries[e.ID] = e
		}
		a.runs = collect(t, board.Runs(ctx, bb.Filter{}))
		a.tasks = collect(t, board.Tasks(ctx, bb.Filter{}))
		a.calls = collect(t, board.Calls(ctx, bb.Filter{}))
		a.timers = collect(t, board.Timers(ctx, bb.TimerFilter{}))
		a.log = collect(t, board.Changes(ctx, bb.Filter{}, 0))
		if seq() == last && reflect.DeepEqual(a.runs, collect(t, board.Runs(ctx, bb.Filter{}))) {
			for _, run := range a.runs {
				a.runByID[run.ID] = run
			}
			sums.add("Records", "changes", int(last))
			sums.add("Records", "entries", len(a.entries))
			sums.add("Records", "tasks", len(a.tasks))
			return a
		}
	}
}

func collect[T any](t *testing.T, records iter.Seq2[T, error]) (all []T) {
	t.Helper()
	for record, err := range records {
		must(t, err)
		all = append(all, record)
	}
	return all
}

func (a *audit) writesLandedOnce(l *load) {
	landed := map[string]bb.EntryID{}
	for id, e := range a.entries {
		if !strings.HasPrefix(e.Text, uniquePrefix) || a.runByID[id].RerunOf != 0 {
			continue
		}
		if other, again := landed[e.Text]; again {
			a.t.Errorf("%q landed twice, as %s and %s", e.Text, other, id)
		}
		if _, refused := l.refused.Load(e.Text); refused {
			a.t.Errorf("%q was refused, and landed as %s", e.Text, id)
		}
		landed[e.Text] = id
	}
	count := 0
	for text, id := range l.acknowledged.Range {
		if count++; a.entries[id.(bb.EntryID)].Text != text {
			a.t.Errorf("%q was acknowledged as %s, and is not there", text, id)
		}
	}
	a.totals.add("Writes by the test's clients", "acknowledged", count)
	a.totals.add("Writes by the test's clients", "more landed unacknowledged", len(landed)-count)
}

// resultsLandedOnce also requires that each entry woke each of its roles once.
func (a *audit) resultsLandedOnce() {
	written, woken := map[bb.TaskID][]bb.EntryID{}, map[bb.EntryID][]string{}
	for id, e := range a.entries {
		if !e.System && !e.Retracted {
			written[e.Task] = append(written[e.Task], id)
		}
	}
	completions := a.transitions(func(_, to bb.TaskState) bool { return to == bb.TaskDone })
	undone := a.transitions(func(from, _ bb.TaskState) bool { return from == bb.TaskDone }) // by a retry
	for _, task := range a.tasks {
		woken[task.Entry] = append(woken[task.Entry], task.Role)
		want := 0
		if task.State == bb.TaskDone {
			want = 1
		}
		got := slices.Sorted(slices.Values(written[task.ID]))
		if completions[task.ID] != want+undone[task.ID] || min(len(got), 1) != want || !slices.Equal(got, task.Outputs) {
			a.t.Errorf("task %s is %s with outputs %v, but completed %d times and wrote %v", task.ID, task.State, task.Outputs, completions[task.ID], got)
		}
	}
	wakes := map[string]string{"goal": "joiner splitter", "part": "asker summer", "question": "worker", kindOrder: "payer", kindMessage: "clerk", kindSilence: "clerk"}
	for id, e := range a.entries {
		got := strings.Join(slices.Sorted(slices.Values(woken[id])), " ")
		if got != wakes[e.Kind] && (e.Kind != bb.KindGoal || got != "holder") {
			a.t.Errorf("the %s %s woke %q, want %q", e.Kind, id, got, wakes[e.Kind])
		}
	}
}

// transitions counts, for each task, the changes of state in the log that match.
func (a *audit) transitions(match func(from, to bb.TaskState) bool) map[bb.TaskID]int {
	counts, states := map[bb.TaskID]int{}, map[bb.TaskID]bb.TaskState{}
	for _, c := range a.log {
		if to := bb.TaskState(c.State); c.Task != 0 && c.Entry == 0 && c.Call == 0 {
			if match(states[c.Task], to) {
				counts[c.Task]++
			}
			states[c.Task] = to
		}
	}
	return counts
}

// gathersFiredOnce compares what the model was shown with all that ever landed
// beneath the gather's entry.
func (a *audit) gathersFiredOnce() {
	beneath := map[bb.EntryID][]bb.Entry{}
	for _, e := range a.entries {
		for above := e.Parent; above != 0 && !e.Retracted; above = a.entries[above].Parent {
			beneath[above] = append(beneath[above], e)
		}
	}
	firings := a.transitions(func(from, _ bb.TaskState) bool { return from == bb.TaskGathering })
	reopened := a.reopenedTasks()
	for _, task := range a.tasks {
		kind, isGather := map[string]string{"summer": "finding", "joiner": "summary"}[task.Role]
		if !isGather {
			continue
		}
		if firings[task.ID] != 1+reopened[task.ID] || len(task.Outputs) != 1 {
			a.t.Errorf("gather %s fired %d times, and wrote %v", task.ID, firings[task.ID], task.Outputs)
			continue
		}
		saw := strings.Fields(a.entries[task.Outputs[0]].Text)
		for _, e := range beneath[task.Entry] {
			if (e.Kind == kind || e.Kind == bb.KindNotice) && !slices.Contains(saw, "["+e.ID.String()+"]") {
				a.t.Errorf("gather %s %s, but not the %s %s", task.ID, saw, e.Kind, e.ID)
			}
		}
	}
}

// runsEnded allows one kind of trouble: a worker lost the lease of its one attempt.
func (a *audit) runsEnded() {
	want := map[bb.EntryID]bb.RunState{}
	for _, task := range a.tasks {
		switch {
		case task.State == bb.TaskDone:
		case task.State == bb.TaskFailed && task.Role == "worker" && strings.Contains(task.Reason, "stopped renewing its lease"):
			want[task.Run] = bb.RunPartial
		case task.State == bb.TaskCancelled && task.Team == heldRules.Team:
			want[task.Run] = bb.RunCancelled
		default:
			a.t.Errorf("no fault explains why task %s of the %s is %s: %s", task.ID, task.Role, task.State, task.Reason)
		}
	}
	for _, run := range a.runs {
		a.totals.add("Runs", "`"+string(run.State)+"`", 1)
		if want[run.ID] == "" {
			want[run.ID] = bb.RunDone
		}
		if run.State != want[run.ID] || run.Open != 0 || run.Leased != 0 || (run.Result == 0) != (run.State == bb.RunCancelled) {
			a.t.Errorf("want run %s to be %s: %+v", run.ID, want[run.ID], run)
		}
	}
}

// unsentUsage is the charge for a call whose lease ended before its request had left the agent.
var unsentUsage = bb.Usage{Calls: 1}

// freeCallsWereUnsent requires that the model never got a request that was charged nothing.
// Another attempt of the task may have sent the same bytes, so it compares counts.
func (a *audit) freeCallsWereUnsent(board *bb.Client, requests []llmtest.Request) {
	received, tasks, free := map[string]int{}, map[bb.TaskID]bool{}, 0
	for _, r := range requests {
		received[string(r.Body)]++
	}
	for _, c := range a.calls {
		if c.Usage == unsentUsage {
			tasks[c.Task] = true
			free++
		}
	}
	charged, bodies := map[string]int{}, map[bb.CallID]string{}
	for _, c := range a.calls {
		if !tasks[c.Task] || c.Erased || c.Reuses != 0 {
			continue
		}
		receipt, err := board.Receipt(a.t.Context(), c.ID)
		must(a.t, err)
		if c.State == bb.CallDone && received[receipt.Request] == 0 {
			a.t.Errorf("call %s is done, but the model never got the request of its receipt", c.ID)
		}
		if c.Usage == unsentUsage {
			bodies[c.ID] = receipt.Request
		} else {
			charged[receipt.Request]++
		}
	}
	for id, body := range bodies {
		if received[body] > charged[body] {
			a.t.Errorf("call %s was charged nothing, but the model got its request %d times, and %d were charged", id, received[body], charged[body])
		}
	}
	a.totals.add("Calls", "of those never sent", free)
}

func (a *audit) spendAddsUp(received int, erasures []erasure) {
	spent, states, stored := map[bb.EntryID]bb.Usage{}, map[bb.CallState]int{}, 0
	for _, e := range erasures {
		stored += e.report.Calls
	}
	for _, c := range a.calls {
		if c.Reuses != 0 { // it may add nothing to its run's usage
			continue
		}
		stored++
		states[c.State]++
		reported, inFull := c.Usage == nestedUsage, c.Usage == c.Reserved
		if fair := c.State == bb.CallDone && reported || c.State == bb.CallLost && (reported || inFull || c.Usage == unsentUsage); !fair {
			a.t.Errorf("call %s is %s (%s) and was charged %+v", c.ID, c.State, c.Reason, c.Usage)
		}
		sum := spent[c.Run]
		spent[c.Run] = bb.Usage{Calls: sum.Calls + 1, PromptTokens: sum.PromptTokens + c.Usage.PromptTokens, CompletionTokens: sum.CompletionTokens + c.Usage.CompletionTokens}
	}
	for _, run := range a.runs {
		if run.Usage != spent[run.ID] || run.Reserved != (bb.Usage{}) {
			a.t.Errorf("run %s used %+v and still reserves %+v; its calls used %+v", run.ID, run.Usage, run.Reserved, spent[run.ID])
		}
	}
	if received > stored || received < states[bb.CallDone] {
		a.t.Errorf("the model received %d requests, and the board stored %d calls and still has %v", received, stored, states)
	}
	a.totals.add("Calls", "`done`", states[bb.CallDone])
	a.totals.add("Calls", "`lost`", states[bb.CallLost])
}

// watchersSawTheLog leaves out the changes of erased runs, which a watcher may or may not have read in time.
func (a *audit) watchersSawTheLog(watchers []*watcher, erasures []erasure) {
	bySeq, erased := map[uint64]bb.Change{}, map[bb.EntryID]bool{}
	for i, c := range a.log {
		if bySeq[c.Seq] = c; i > 0 && c.Seq <= a.log[i-1].Seq {
			a.t.Fatalf("in the log, %+v follows %+v", c, a.log[i-1])
		}
	}
	for id, e := range a.entries {
		if c := bySeq[e.Seq]; c.Entry != id || c.State != bb.EntryWritten {
			a.t.Errorf("%s was written by change %d, which is %+v", id, e.Seq, c)
		}
	}
	for _, e := range erasures {
		for _, id := range e.report.Runs {
			erased[id] = true
		}
	}
	for _, w := range watchers {
		want := slices.DeleteFunc(slices.Clone(a.log), func(c bb.Change) bool { return w.board != "" && c.Board != w.board })
		var seen []bb.Change
		eventually(a.t, "a watcher to catch up", func() bool {
			seen = slices.DeleteFunc(slices.Clone(w.changes()), func(c bb.Change) bool { return erased[c.Run] })
			return len(seen) >= len(want)
		})
		for i, got := range seen[:len(want)] {
			if got != want[i] {
				a.t.Errorf("the watcher of board %q saw %+v in place of %+v", w.board, got, want[i])
				break
			}
		}
	}
}
