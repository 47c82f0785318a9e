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

// Corrections and reruns, at any point among replies, retries and limits, keep the rules of gathers and of
// reopening. A run ends with nothing standing on what a correction took back, work that is redone knows
// of its actions, and only the last run of a goal has work to do. A subtest's name is its seed.
func TestCorrectionsAndRerunsKeepTheRules(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 4))
			w := newWorld(t)
			c := &chain{
				t: t, random: random, rules: randomTeam(random),
				shown: map[bb.TaskID][]bb.EntryID{}, done: map[bb.TaskID]bool{}, takenBack: map[bb.EntryID]bool{},
			}
			c.rules.Limits.Tasks = 12
			if random.IntN(2) == 0 {
				c.rules.Roles[random.IntN(len(c.rules.Roles))].Person = &bb.Contract{}
			}
			for i := 0; i < 100 && !t.Failed(); i++ {
				if err := w.step(c.move); err != nil && !errors.Is(err, bb.ErrConflict) {
					t.Fatal(err)
				}
				w.read(c.check)
			}
		})
	}
}

// A chain is a run and its reruns, played at random.
type chain struct {
	t         *testing.T
	random    *rand.Rand
	rules     bb.Rules
	runs      []bb.EntryID               // oldest first
	shown     map[bb.TaskID][]bb.EntryID // the outputs that were current when each task was last leased
	done      map[bb.TaskID]bool         // see checkReopened
	takenBack map[bb.EntryID]bool        // what corrections have replaced or retracted
}

func (c *chain) move(s schedule.Step) error {
	if c.runs == nil {
		return c.started(s.Start(c.rules, bb.Entry{Kind: "k0", Text: "goal"}))
	}
	last, _ := s.Tx.Run(c.last())
	outputs := currentOutputs(s.Tx, last.ID)
	leased := slices.DeleteFunc(slices.Collect(s.Tx.Tasks(last.ID, 0)), func(t bb.Task) bool { return t.State != bb.TaskLeased })
	switch n := c.random.IntN(40); {
	case n == 0, n < 12 && last.Ended():
		return c.started(s.StartRerun(protocol.Rerun{Run: pick(c.random, c.runs), Rules: c.rules, Fresh: c.random.IntN(8) == 0}))
	case n < 3 && len(outputs) > 0, n < 24 && len(outputs) > 0 && last.Ended():
		return c.correct(s, pick(c.random, outputs), outputs)
	case n < 20 && len(leased) > 0:
		t, outcome := pick(c.random, leased), randomOutcome(c.random)
		if shown := c.shown[t.ID]; len(shown) > 0 && len(outcome.Entries) > 0 {
			outcome.Entries[0].Cites = []bb.EntryID{pick(c.random, shown[len(shown)/2:])} // late ones are often a gather's, which a correction reaches indirectly
		}
		return s.Finish(protocol.Fence{Task: t.ID, Token: t.Token}, outcome)
	case n == 39: // An earlier run must refuse all but the outcome of an action.
		return randomMove(s, pick(c.random, c.runs), c.rules, c.random)
	}
	err := randomMove(s, last.ID, c.rules, c.random)
	for t := range s.Tx.Tasks(last.ID, 0) {
		if t.State == bb.TaskLeased && !slices.ContainsFunc(leased, func(was bb.Task) bool { return was.ID == t.ID }) {
			c.shown[t.ID] = outputs
		}
	}
	return err
}

func (c *chain) last() bb.EntryID { return c.runs[len(c.runs)-1] }

func (c *chain) started(run bb.EntryID, err error) error {
	if err == nil {
		c.runs = append(c.runs, run)
	}
	return err
}

func (c *chain) correct(s schedule.Step, old bb.EntryID, outputs []bb.EntryID) error {
	before := slices.Collect(s.Tx.Tasks(c.last(), 0))
	id, err := s.Correct(bb.Correction{Entry: old, Text: "instead of " + old.String()})
	if err != nil {
		return err
	}
	if was, _ := s.Tx.Entry(old); was.ReplacedBy != id {
		c.t.Errorf("%s was corrected to %s, and is replaced by %s", old, id, was.ReplacedBy)
	}
	for _, id := range outputs {
		e, _ := s.Tx.Entry(id)
		c.takenBack[id] = !e.Current()
	}
	for _, id := range outputs { // A finished task may be redone if it cites any of that.
		if e, _ := s.Tx.Entry(id); c.citesTakenBack(e) {
			delete(c.done, e.Task)
		}
	}
	for _, was := range before { // With other inputs, a task's journal would not know its action again.
		t, _ := s.Tx.Task(was.ID)
		acted := slices.ContainsFunc(slices.Collect(s.Tx.Children(t.Entry)), func(e bb.Entry) bool { return e.Task == t.ID && protocol.IsAction(e) })
		if acted && t.State.Open() && t.State != was.State && t.Redo == nil {
			c.t.Errorf("%s had taken an action and was %s; it begins again, and may take another unasked", t.ID, was.State)
		}
	}
	return nil
}

func (c *chain) citesTakenBack(e bb.Entry) bool {
	return slices.ContainsFunc(e.Cites, func(id bb.EntryID) bool { return c.takenBack[id] })
}

func (c *chain) check(tx *store.Tx) {
	last, _ := tx.Run(c.last())
	checkReopened(c.t, tx, last.ID, c.rules, c.done)
	(&oracle{t: c.t, rules: c.rules}).checkWaiting(tx, last.ID)
	for _, id := range currentOutputs(tx, last.ID) {
		e, _ := tx.Entry(id)
		if slices.ContainsFunc(tx.Ancestors(e), func(above bb.Entry) bool { return !above.Current() }) {
			c.t.Errorf("%s still stands beneath an entry that was corrected or retracted", id)
		}
		if last.Ended() && c.citesTakenBack(e) {
			c.t.Errorf("run %s is %s, and its %s still cites %s, which a correction took back", last.ID, last.State, id, e.Cites)
		}
	}
	if last.ReplacedBy != 0 || last.LastRerun != 0 {
		c.t.Errorf("%s is the last run, and has the rerun %s and the replacement %s", last.ID, last.LastRerun, last.ReplacedBy)
	}
	for _, id := range c.runs[:len(c.runs)-1] {
		earlier, _ := tx.Run(id)
		if !earlier.Ended() || earlier.Open > 0 || earlier.LastRerun != last.ID {
			c.t.Errorf("%s is %s with %d open tasks and the last rerun %s, after %s began", id, earlier.State, earlier.Open, earlier.LastRerun, last.ID)
		}
		if last.Delivered() && earlier.ReplacedBy != last.ID {
			c.t.Errorf("%s is %s, and has not replaced %s", last.ID, last.State, id)
		}
	}
	for t := range tx.Inbox(0) { // Whether an action took effect is worth knowing in any run.
		if ask, err := (schedule.Step{Tx: tx}).Ask(t); err == nil && t.Run != last.ID && !t.OutcomeUnknown() {
			c.t.Errorf("%s is in the inbox (%s), though its run %s has been rerun", t.ID, ask.Reason, t.Run)
		}
	}
}

func currentOutputs(tx *store.Tx, run bb.EntryID) (ids []bb.EntryID) {
	for e := range tx.Entries("", run, 0) {
		if e.Task != 0 && !e.System && e.Current() {
			ids = append(ids, e.ID)
		}
	}
	return ids
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
