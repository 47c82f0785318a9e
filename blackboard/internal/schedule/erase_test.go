package schedule_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Whatever is erased from a run, and whenever, the file stays sound and the rest of the work comes to an end.
// A subtest's name is its seed.
func TestARunSurvivesAnyErasure(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			w := &erasing{random: random, rules: randomTeam(random)}
			world := newWorld(t)
			if err := world.step(func(s schedule.Step) error { return w.play(t, s) }); err != nil {
				t.Fatal(err)
			}
			var rows bytes.Buffer
			must(world.store.Snapshot(&rows))
			for _, text := range w.erased {
				if bytes.Contains(rows.Bytes(), []byte(text)) {
					t.Errorf("a record still has %s", text)
				}
			}
		})
	}
}

type erasing struct {
	random *rand.Rand
	rules  bb.Rules
	held   []bb.Task
	texts  int
	erased []string
}

func (w *erasing) text() string { w.texts++; return fmt.Sprintf("<text %d>", w.texts) }

func (w *erasing) anyEntry(tx *store.Tx) bb.Entry {
	all := slices.Collect(tx.Entries("", 0, 0))
	return all[w.random.IntN(len(all))]
}

func (w *erasing) play(t *testing.T, s schedule.Step) error {
	agent := bb.Agent{Team: w.rules.Team}
	for _, role := range w.rules.Roles {
		agent.Roles = append(agent.Roles, role.Name)
	}
	for steps := 0; !t.Failed(); steps++ {
		if _, found := store.First(s.Tx.Runs(0)); !found {
			must(s.Start(w.rules, bb.Entry{Board: "b", Kind: "k0", Text: w.text()}))
		}
		for task, found := s.Lease(agent, 0); found; task, found = s.Lease(agent, 0) {
			w.held = append(w.held, task)
		}
		switch {
		case steps < 40 && w.random.IntN(6) == 0:
			w.erase(s)
			for _, problem := range s.Tx.Problems() {
				t.Error(problem)
			}
		case len(w.held) > 0:
			if err := w.work(s); err != nil {
				return err
			}
		case steps >= 40:
			for run := range s.Tx.Runs(0) {
				if run.State == bb.RunRunning || run.Gathering > 0 && run.Waiting == 0 {
					t.Errorf("run %s is stuck: %+v", run.ID, run)
				}
			}
			return nil
		}
	}
	return nil
}

func (w *erasing) erase(s schedule.Step) {
	e := w.anyEntry(s.Tx)
	if !e.System {
		w.erased = append(w.erased, e.Text)
	}
	s.Erase(must(provenance.NewErasure(s.Tx, bb.Erasure{Entries: []bb.EntryID{e.ID}})))
	w.held = slices.DeleteFunc(w.held, func(t bb.Task) bool {
		_, lost := s.Held(protocol.Fence{Task: t.ID, Token: t.Token})
		return lost != nil
	})
}

// work takes one step of a task. Its notes and reasons repeat what its call was shown.
func (w *erasing) work(s schedule.Step) error {
	i := w.random.IntN(len(w.held))
	fence, shown := protocol.Fence{Task: w.held[i].ID, Token: w.held[i].Token}, w.anyEntry(s.Tx)
	task, lost := s.Held(fence)
	if lost != nil { // its run has reached a limit
		w.held = slices.Delete(w.held, i, i+1)
		return nil
	}
	receipt := bb.Receipt{Seq: s.Tx.Seq(), Request: shown.Text, Included: []bb.Placement{{ID: shown.ID}}}
	receipt.Reserved.PromptTokens = 5
	must(s.Reserve(fence, s.Tx.PackReceipt(receipt)))
	if w.random.IntN(3) == 0 {
		note := bb.Entry{Kind: bb.KindToolCall, Text: "act", Title: shown.Title, Tags: []string{"key"}, Data: fmt.Appendf(nil, "%q", shown.Text)}
		if task.Action != 0 {
			note = bb.Entry{Kind: bb.KindToolResult, Text: shown.Text, Tags: note.Tags}
		}
		_, err := s.Note(fence, note)
		return err
	}
	w.held = slices.Delete(w.held, i, i+1)
	outcome := randomOutcome(w.random)
	if outcome.Cannot != "" {
		outcome.Cannot = shown.Text
	}
	for j := range outcome.Entries {
		e := &outcome.Entries[j]
		if e.Text, e.Cites = w.text(), []bb.EntryID{shown.ID}; w.random.IntN(3) == 0 {
			e.Key = "key of " + task.Role
		}
	}
	return s.Finish(fence, outcome)
}
