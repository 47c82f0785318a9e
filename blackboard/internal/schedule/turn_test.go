package schedule_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Whatever customers, agents and people do, one run of a scope works at a time, none starts before
// an earlier one, and none is left waiting for nothing. A subtest's name is its seed.
func TestTurnsKeepTheirOrder(t *testing.T) {
	rules := bb.Rules{Team: "team", Result: "answer", Serial: bb.SerialScoped, Handover: true, Roles: []bb.Role{
		{Name: "clerk", When: []string{"goal"}, Writes: "note"},
		{Name: "boss", When: []string{"note"}, Writes: "view", Person: &bb.Contract{}, Deadline: time.Minute},
		{Name: "writer", When: []string{"goal"}, Gather: []string{"view"}, Writes: "answer"},
	}}
	for seed := range *seeds / 3 {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random, w := rand.New(rand.NewPCG(seed, 1)), newWorld(t)
			if err := w.step(func(s schedule.Step) error { return s.Attach("b", rules) }); err != nil {
				t.Fatal(err)
			}
			for i := 0; i < 120 && !t.Failed(); i++ {
				w.now = w.now.Add(time.Duration(random.IntN(8)) * time.Second)
				_ = w.step(func(s schedule.Step) error { return randomEvent(s, random, rules) }) // many are refused
				w.checkInvariants()
				w.read(func(tx *store.Tx) { checkOrder(t, tx) })
			}
		})
	}
}

func randomEvent(s schedule.Step, random *rand.Rand, rules bb.Rules) error {
	s.Tick()
	tasks := slices.Collect(s.Tx.Tasks(0, 0))
	pick := func(fits func(bb.Task) bool) bb.Task {
		fitting := slices.DeleteFunc(tasks, func(t bb.Task) bool { return !fits(t) })
		if len(fitting) == 0 {
			return bb.Task{}
		}
		return fitting[random.IntN(len(fitting))]
	}
	switch n := random.IntN(20); {
	case n < 3:
		_, err := s.Post(bb.Write{Entry: bb.Entry{Board: "b", Kind: "goal", Text: "hi", Scope: fmt.Sprint("s", n%2)}})
		return err
	case n < 12:
		ready := pick(func(t bb.Task) bool { return t.State == bb.TaskReady })
		t, _ := s.Lease(bb.Agent{Team: "team", Roles: []string{ready.Role}}, ready.Run)
		o := randomOutcome(random)
		if n < 5 {
			o = protocol.Outcome{Approval: &protocol.Approval{Key: "k", Tool: "pay", Deadline: time.Minute}}
		}
		return s.Finish(protocol.Fence{Task: t.ID, Token: t.Token}, o)
	case n < 17:
		asks := pick(func(t bb.Task) bool { _, err := s.Ask(t); return err == nil })
		replies := []bb.Reply{{Text: "so"}, {Text: "so", AsResult: true}, {Approve: new(true)}, {Approve: new(false)}}
		reply := replies[random.IntN(len(replies))]
		reply.Task = asks.ID
		return s.Reply(reply)
	}
	var err error
	switch t := pick(func(bb.Task) bool { return true }); random.IntN(5) {
	case 0:
		err = s.Cancel(t.Run)
	case 1:
		err = s.Retract(t.Entry)
	case 2:
		var plan *provenance.Erasure
		if plan, err = provenance.NewErasure(s.Tx, bb.Erasure{Entries: []bb.EntryID{t.Entry}}); err == nil {
			s.Erase(plan)
		}
	case 3:
		_, err = s.Retry(bb.Retry{Task: t.ID})
	default:
		_, err = s.StartRerun(protocol.Rerun{Run: t.Run, Rules: rules})
	}
	return err
}

// checkOrder judges by the tasks alone.
func checkOrder(t *testing.T, tx *store.Tx) {
	type line struct{ working, untouched, escalated bb.EntryID }
	lines := map[string]line{}
	runs := slices.SortedStableFunc(tx.Runs(0), func(a, b bb.Run) int { return int(a.Place()) - int(b.Place()) })
	for _, run := range runs {
		tasks, l := slices.Collect(tx.Tasks(run.ID, 0)), lines[run.Scope]
		started := count(tasks, func(t bb.Task) bool { return !t.Started.IsZero() || t.State == bb.TaskReady }) > 0
		working := count(tasks, func(t bb.Task) bool { return t.State == bb.TaskReady || t.State == bb.TaskRetrying }) > 0
		escalated := count(tasks, func(t bb.Task) bool {
			ask, _ := schedule.Step{Tx: tx}.Ask(t)
			return ask.Reason == bb.AskEscalation
		}) > 0
		switch {
		case working && l.working != 0:
			t.Errorf("runs %s and %s work side by side", l.working, run.ID)
		case started && l.untouched != 0:
			t.Errorf("run %s started before %s", run.ID, l.untouched)
		case run.Queued > 0 && run.OnHold != (l.escalated != 0):
			t.Errorf("run %s is on hold: %t, and the escalation before it is in %s", run.ID, run.OnHold, l.escalated)
		}
		if working {
			l.working = run.ID
		} else if escalated {
			l.escalated = run.ID
		}
		if _, wasWorked := store.First(tx.Children(run.ID)); !started && !wasWorked && run.Queued > 0 && run.RerunOf == 0 {
			l.untouched = run.ID
		}
		lines[run.Scope] = l
	}
}
