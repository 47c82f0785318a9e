package schedule_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// However replies, retries and limits interleave, the counts hold, no finished plain
// task is redone, and no gather's work stands while a task that holds it is open. An
// action that outlasts its lease is in the inbox until a person replies.
func TestReopeningKeepsTheRules(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			w, rules := newWorld(t), randomTeam(random)
			rules.Limits.Tasks = 6
			if random.IntN(2) == 0 {
				rules.Roles[random.IntN(len(rules.Roles))].Person = &bb.Contract{}
			}
			done := map[bb.TaskID]bool{}
			for i := 0; i < 60 && !t.Failed(); i++ {
				err := w.step(func(s schedule.Step) error {
					if i == 0 {
						_, err := s.Start(rules, bb.Entry{Kind: "k0"})
						return err
					}
					return randomMove(s, 1, rules, random)
				})
				if err != nil && !errors.Is(err, bb.ErrConflict) {
					t.Fatal(err)
				}
				w.checkInvariants()
				w.read(func(tx *store.Tx) { checkReopened(t, tx, 1, rules, done) })
			}
		})
	}
}

func randomMove(s schedule.Step, id bb.EntryID, rules bb.Rules, random *rand.Rand) error {
	run, _ := s.Tx.Run(id)
	tasks := slices.DeleteFunc(slices.Collect(s.Tx.Tasks(id, 0)), func(t bb.Task) bool {
		return t.Action == 0 && (t.State == bb.TaskDone || t.State == bb.TaskGathering || t.State == bb.TaskCancelled)
	})
	if run.State == bb.RunLimit || len(tasks) == 0 {
		_, err := s.Retry(bb.Retry{Run: id, Limits: bb.Limits{Tasks: run.Tasks + random.IntN(20)}})
		return err
	}
	switch t := tasks[random.IntN(len(tasks))]; {
	case t.State == bb.TaskReady:
		s.Lease(bb.Agent{Team: rules.Team, Roles: []string{t.Role}}, 0)
		return nil
	case t.State == bb.TaskLeased && random.IntN(3) == 0:
		note := bb.Entry{Kind: bb.KindToolCall, Text: "pay", Tags: []string{"k"}}
		if t.Action != 0 {
			note.Kind = bb.KindToolResult
		}
		_, err := s.Note(protocol.Fence{Task: t.ID, Token: t.Token}, note)
		return err
	case t.State == bb.TaskLeased && random.IntN(4) == 0:
		outcomes := []protocol.Outcome{{Approval: &protocol.Approval{Key: "k", Tool: "pay"}}, {Cannot: "unclear"}, {Error: "down", Final: true}, {Release: true}}
		return s.Finish(protocol.Fence{Task: t.ID, Token: t.Token}, outcomes[random.IntN(len(outcomes))])
	case t.State == bb.TaskLeased:
		return s.Finish(protocol.Fence{Task: t.ID, Token: t.Token}, randomOutcome(random))
	case t.State == bb.TaskFailed:
		_, err := s.Retry(bb.Retry{Task: t.ID})
		return err
	case t.Action != 0:
		replies := []bb.Reply{{Task: t.ID, Text: "paid"}, {Task: t.ID, Approve: new(t.State != bb.TaskCancelled)}, {Task: t.ID, Approve: new(false)}}
		return s.Reply(replies[random.IntN(len(replies))])
	case t.State == bb.TaskWaiting && rules.Role(t.Role).Person == nil:
		return s.Reply(bb.Reply{Task: t.ID, Approve: new(true)})
	default:
		return s.Reply(bb.Reply{Task: t.ID, Text: "so"})
	}
}

func checkReopened(t *testing.T, tx *store.Tx, run bb.EntryID, rules bb.Rules, done map[bb.TaskID]bool) {
	inbox := slices.Collect(tx.Inbox(0))
	for task := range tx.Tasks(run, 0) {
		if task.OutcomeUnknown() {
			ask, _ := schedule.Step{Tx: tx}.Ask(task)
			if ask.Reason != bb.AskUnknown || !slices.ContainsFunc(inbox, func(asking bb.Task) bool { return asking.ID == task.ID }) {
				t.Errorf("%s is %s, and nobody is asked about its action %s", task.ID, task.State, task.Action)
			}
		}
		if done[task.ID] && task.State != bb.TaskDone {
			t.Errorf("%s was done, and is %s", task.ID, task.State)
		}
		done[task.ID] = task.State == bb.TaskDone && len(rules.Role(task.Role).Gather) == 0
		if on, _ := tx.Entry(task.Entry); task.State.Open() && on.Retracted {
			t.Errorf("%s is %s on %s, which is retracted", task.ID, task.State, on.ID)
		}
		for _, id := range task.Holds {
			gather, _ := tx.Task(id)
			if task.State.Open() && gather.State != bb.TaskGathering && rules.Role(gather.Role).Where == "" {
				t.Errorf("%s is %s, and the gather %s above it is %s", task.ID, task.State, id, gather.State)
			}
		}
	}
	for e := range tx.Entries("", run, uint64(run)) {
		parent, _ := tx.Entry(e.Parent)
		writer, _ := tx.Task(e.Task)
		if e.Current() && (parent.Retracted && e.Author != protocol.DefaultAuthor || !e.System && !slices.Contains(writer.Outputs, e.ID)) { // a person may still reply
			t.Errorf("%s still stands, though its parent is retracted or its task %s has begun again", e.ID, writer.ID)
		}
	}
}
