package schedule_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

var seeds = flag.Uint64("seeds", 60, "how many random teams to try")

// A gather fires once, and exactly when no work is open there, whatever the team
// and the order in which its tasks end. A subtest's name is its seed.
func TestGathersFireOnceWhenNoWorkIsOpen(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed=", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w, rules := newWorld(t), randomTeam(random)
			o := &oracle{t: t, rules: rules, fired: map[bb.TaskID]int{}}
			step := func(fn func(schedule.Step) error) {
				if err := w.step(fn); err != nil {
					t.Fatal(err)
				}
				w.read(func(tx *store.Tx) { o.check(tx, w.changes) })
				if t.Failed() {
					t.Fatalf("the team is %+v", rules.Roles)
				}
			}
			agent := bb.Agent{Team: rules.Team}
			for _, role := range rules.Roles {
				agent.Roles = append(agent.Roles, role.Name)
			}
			var held []bb.Task
			leaseAll := func(s schedule.Step) {
				for task, found := s.Lease(agent, 0); found; task, found = s.Lease(agent, 0) {
					held = append(held, task)
				}
			}
			step(func(s schedule.Step) error {
				_, err := s.Start(rules, bb.Entry{Kind: "k0"})
				leaseAll(s)
				return err
			})
			for !o.ended {
				if len(held) == 0 {
					t.Fatalf("the run is stuck; the team is %+v", rules.Roles)
				}
				i := random.IntN(len(held))
				task := held[i]
				held = slices.Delete(held, i, i+1)
				step(func(s schedule.Step) error {
					err := s.Finish(protocol.Fence{Task: task.ID, Token: task.Token}, randomOutcome(random))
					leaseAll(s)
					return err
				})
			}
		})
	}
}

// randomTeam mostly writes later kinds than it reads, so that most runs end by themselves.
func randomTeam(random *rand.Rand) bb.Rules {
	const kinds = 5
	kind := func(from, to int) string { return fmt.Sprint("k", from+random.IntN(to-from)) }
	for {
		rules := bb.Rules{Team: "team", Limits: bb.Limits{Tasks: 40}}
		for i := range 4 + random.IntN(4) {
			level := random.IntN(min(i+1, 3))
			role := bb.Role{Name: fmt.Sprint("r", i), When: []string{kind(level, level+1)}, Writes: kind(level+1, kinds), Self: true}
			if random.IntN(12) == 0 {
				role.Writes = kind(0, kinds)
			}
			if random.IntN(2) == 0 {
				role.Gather = []string{kind(level+1, kinds)}
			}
			if random.IntN(15) == 0 {
				role.Where = "data.missing"
			}
			rules.Roles = append(rules.Roles, role)
		}
		if contract.CheckRules(rules) == nil {
			return rules
		}
	}
}

func randomOutcome(random *rand.Rand) protocol.Outcome {
	switch n := random.IntN(16); n {
	case 0:
		return protocol.Outcome{Error: "broken", Final: true}
	case 1:
		return protocol.Outcome{Cannot: "too hard"}
	case 2:
		return protocol.Outcome{}
	default:
		return protocol.Outcome{Entries: make([]bb.Write, 1+n%2)}
	}
}

// An oracle judges gathers by the tree of entries alone, without Holds or WaitsFor.
type oracle struct {
	t     *testing.T
	rules bb.Rules
	fired map[bb.TaskID]int
	ended bool
}

func (o *oracle) check(tx *store.Tx, changes []bb.Change) {
	for _, c := range changes {
		if c.State == string(bb.TaskReady) {
			o.fired[c.Task]++
		}
	}
	run, _ := tx.Run(1)
	o.ended = run.Ended()
	o.checkWaiting(tx, run.ID)
	tasks := slices.Collect(tx.Tasks(run.ID, 0))
	for _, g := range tasks {
		if len(o.rules.Role(g.Role).Gather) == 0 {
			continue
		}
		twins := count(tasks, func(t bb.Task) bool { return t.Entry == g.Entry && t.Role == g.Role })
		if n := o.fired[g.ID]; twins != 1 || n > 1 || n == 0 && g.State == bb.TaskDone {
			o.t.Errorf("gather %s fired %d times, and %s has %d tasks of its role", g.ID, n, g.Entry, twins)
		}
	}
}

// checkWaiting checks that each open gather of a run waits exactly while there is work before it.
func (o *oracle) checkWaiting(tx *store.Tx, run bb.EntryID) {
	tasks := slices.DeleteFunc(slices.Collect(tx.Tasks(run, 0)), func(t bb.Task) bool { return !t.State.Open() })
	for _, g := range tasks {
		if len(o.rules.Role(g.Role).Gather) == 0 {
			continue
		}
		open := count(tasks, func(t bb.Task) bool { return o.standsBefore(tx, t, g) })
		if (g.State == bb.TaskGathering) != (open > 0) {
			o.t.Errorf("gather %s is %s with %d tasks open there", g.ID, g.State, open)
		}
	}
}

// standsBefore reports whether t is work that the gather must wait for.
func (o *oracle) standsBefore(tx *store.Tx, t, gather bb.Task) bool {
	for t.Entry != gather.Entry {
		on, _ := tx.Entry(t.Entry)
		if on.Task == 0 {
			return false
		}
		t, _ = tx.Task(on.Task)
	}
	role := o.rules.Role(t.Role)
	return t.ID != gather.ID && (len(role.Gather) == 0 || o.leadsTo(role, o.rules.Role(gather.Role).Gather[0], map[string]bool{}))
}

func (o *oracle) leadsTo(role bb.Role, kind string, seen map[string]bool) bool {
	seen[role.Name] = true
	return role.Writes == kind || slices.ContainsFunc(o.rules.Roles, func(next bb.Role) bool {
		return !seen[next.Name] && next.When[0] == role.Writes && o.leadsTo(next, kind, seen)
	})
}
