package index

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// A line is a real board file with a Ready that picks from it.
type line struct {
	Ready
	t    *testing.T
	file *store.Store
	now  time.Time
}

func newLine(t *testing.T) *line {
	file, err := store.Open(filepath.Join(t.TempDir(), "board.db"), "", func([]bb.Change) {})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return &line{t: t, file: file, now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
}

var errUndo = errors.New("undo")

func (l *line) step(fn func(schedule.Step) error) {
	err := l.file.Write(func(tx *store.Tx) error { return fn(schedule.Step{Tx: tx, Now: l.now, Term: time.Minute}) })
	if err != nil && !errors.Is(err, errUndo) {
		l.t.Fatal(err)
	}
}

// start begins a run of one task in each scope.
func (l *line) start(board string, scopes ...string) {
	rules := bb.Rules{Team: "team", Roles: []bb.Role{{Name: "clerk", When: []string{"goal"}, Writes: "note"}}}
	l.step(func(s schedule.Step) error {
		for _, scope := range scopes {
			if _, err := s.Start(rules, bb.Entry{Board: board, Scope: scope, Kind: "goal", Text: "Go."}); err != nil {
				return err
			}
		}
		return nil
	})
}

func (l *line) lease(s schedule.Step, f Filter) bb.EntryID {
	agent := bb.Agent{Team: "team", Roles: []string{"clerk"}}
	var run bb.EntryID
	run, agent.Roles = l.Next(s.Tx, s.Now, agent, f)
	t, _ := s.Lease(agent, run)
	return t.Run
}

// want leases once for each run, where zero is none.
func (l *line) want(f Filter, runs ...bb.EntryID) {
	l.t.Helper()
	var got []bb.EntryID
	l.step(func(s schedule.Step) error {
		for range runs {
			got = append(got, l.lease(s, f))
		}
		return nil
	})
	if !slices.Equal(got, runs) {
		l.t.Errorf("leased from runs %v, want %v", got, runs)
	}
}

func TestAFilterNamesABoardAScopeOrBoth(t *testing.T) {
	for name, c := range map[string]struct {
		filter Filter
		runs   []bb.EntryID
	}{
		"neither":  {Filter{}, []bb.EntryID{1, 4, 3, 5, 2, 0}},
		"a board":  {Filter{Board: "a"}, []bb.EntryID{1, 3, 2, 0}},
		"a scope":  {Filter{Scope: new("x")}, []bb.EntryID{1, 4, 2, 0}},
		"no scope": {Filter{Scope: new("")}, []bb.EntryID{3, 0}},
		"both":     {Filter{Board: "b", Scope: new("x")}, []bb.EntryID{4, 0}},
		"unknown":  {Filter{Board: "x"}, []bb.EntryID{0}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLine(t)
			l.start("a", "x", "x", "")
			l.start("b", "x", "y")
			l.step(func(s schedule.Step) error {
				for run := bb.EntryID(1); run <= 5; run++ {
					if _, roles := l.Next(s.Tx, s.Now, bb.Agent{Team: "team", Roles: []string{"clerk"}, Run: run}, c.filter); (len(roles) > 0) != slices.Contains(c.runs, run) {
						t.Errorf("an agent that names run %s gets the roles %v", run, roles)
					}
				}
				return nil
			})
			l.want(c.filter, c.runs...)
		})
	}
}

func TestAStreamOfNewScopesStarvesNoOther(t *testing.T) {
	l := newLine(t)
	l.start("a", "regular", "regular", "regular")
	var places []int
	for i := range 12 {
		l.start("a", fmt.Sprint("new-", i), fmt.Sprint("newer-", i)) // twice as fast as they are served
		l.step(func(s schedule.Step) error {
			if l.lease(s, Filter{}) <= 3 {
				places = append(places, i)
			}
			return nil
		})
	}
	if !slices.Equal(places, []int{0, 5}) { // its third waits for the ten that had come by then
		t.Errorf("the regular's runs were served in places %v", places)
	}
}

func TestANewScopeWaitsOnlyForThoseThatCameBefore(t *testing.T) {
	l := newLine(t)
	l.start("a", "x", "y")
	l.want(Filter{}, 1)
	l.start("a", "newcomer") // e3
	l.start("a", "a", "b", "x", "z")
	l.want(Filter{}, 2, 3)
}

func TestNoRunIsLostWhenAWriteIsUndone(t *testing.T) {
	l := newLine(t)
	l.start("a", "x")
	l.step(func(s schedule.Step) error {
		l.lease(s, Filter{})
		l.lease(s, Filter{}) // which finds the run empty, and drops it
		return errUndo
	})
	l.Reread()
	l.start("a", "y")
	l.want(Filter{}, 1, 2, 0)
}

func TestTurnsOutlastMoreChangesThanAreRead(t *testing.T) {
	l := newLine(t)
	l.start("a", "x", "x")
	l.start("b", "x")
	l.want(Filter{}, 1)
	l.start("a", make([]string, maxBehind/3+1)...)
	l.want(Filter{}, 3, 4, 2, 5)
}

func TestIdleScopesAndQueuesTakeNoMemory(t *testing.T) {
	l := newLine(t)
	l.start("a", "x", "y", "z")
	only := Filter{Scope: new("x")} // so no pick ever comes to the others
	l.want(only, 1, 0)
	l.step(func(s schedule.Step) error { return errors.Join(s.Cancel(2), s.Cancel(3)) })
	l.want(only, 0)
	for _, q := range l.queues {
		if q.order.runs != nil || q.order.root.groups != nil || q.order.root.line.Len() > 0 {
			t.Errorf("it still has the runs %v and the groups %v", q.order.runs, q.order.root.groups)
		}
	}
	l.now = l.now.Add(2 * queueIdle)
	if l.want(Filter{}, 0); len(l.queues) != 1 {
		t.Errorf("it has %d queues, though only one has been asked lately", len(l.queues))
	}
}
