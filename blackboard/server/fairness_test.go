package server_test

import (
	"context"
	"fmt"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// enqueue starts a run on the board in each of the scopes, all in one write.
func (f *fixture) enqueue(rules bb.Rules, board string, scopes ...string) {
	f.t.Helper()
	_, err := f.Attach(f.ctx, board, rules)
	check(f.t, err)
	batch := bb.Import{Board: board, Wake: true}
	for _, scope := range scopes {
		batch.Entries = append(batch.Entries, bb.Entry{Kind: bb.KindGoal, Text: "Go.", Scope: scope})
	}
	_, err = f.Import(f.ctx, batch)
	check(f.t, err)
}

func TestATicketIsAmongTheFirstTenBehind300Runs(t *testing.T) {
	var many []string
	for i := range 300 {
		many = append(many, fmt.Sprint("customer-", i))
	}
	for name, c := range map[string]struct {
		board            string
		scopes           []string
		limited, another bool
	}{
		"of another board":                      {board: "batch", scopes: make([]string, 300)},
		"in 300 scopes of another board":        {board: "batch", scopes: many},
		"of another scope":                      {board: "live", scopes: slices.Repeat([]string{"lee"}, 300)},
		"of another board, for a limited agent": {board: "batch", scopes: slices.Repeat([]string{"kim"}, 300), limited: true},
		"of another board, amid two versions":   {board: "batch", scopes: many, another: true},
	} {
		for _, withFinish := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", leased with a finish: ", withFinish), func(t *testing.T) {
				f, _ := newStillFixture(t)
				ctx, agent := f.ctx, agentOf("old")
				if c.limited {
					ctx = protocol.As(ctx, protocol.Caller{Scope: "kim"})
				}
				if c.another {
					check(t, f.Announce(ctx, agentOf("new")))
					f.enqueue(ofVersion("new"), "kept", many...)
				}
				f.enqueue(ofVersion("old"), c.board, c.scopes...)
				lease, err := f.Lease(ctx, agent)
				check(t, err)
				f.enqueue(ofVersion("old"), "live", "kim")

				for range 9 {
					lease = f.next(ctx, lease, agent, withFinish)
					if lease.Task.Board == "kept" {
						t.Fatal("it got a task of another version")
					}
					if lease.Task.Board == "live" && lease.Entry.Scope == "kim" && lease.Task.Role == "writer" {
						return
					}
				}
				t.Error("the ticket's two tasks were not among the first ten")
			})
		}
	}
}

// next finishes a task with one output, and leases another.
func (f *fixture) next(ctx context.Context, lease protocol.Lease, agent bb.Agent, withFinish bool) protocol.Lease {
	f.t.Helper()
	var asking *bb.Agent
	if withFinish {
		asking = &agent
	}
	next, err := f.FinishAndLease(ctx, lease.Fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Done."}}}}, asking)
	if check(f.t, err); !withFinish {
		next, err = f.LeaseWithin(ctx, 0, agent)
	}
	if check(f.t, err); next == nil {
		f.t.Fatal("no task was leased")
	}
	return *next
}

func TestTurnsOutlastAChangeOfTheOtherVersions(t *testing.T) {
	f, _ := newStillFixture(t)
	f.enqueue(ofVersion("old"), "a", "", "")
	f.enqueue(ofVersion("old"), "b", "")
	f.wantLease(agentOf("old"), 1)
	check(t, f.Announce(f.ctx, agentOf("new")))
	f.wantLease(agentOf("old"), 3)
}

func TestBoardsTakeTurnsThenScopesThenRuns(t *testing.T) {
	f := newFixture(t)
	rules := team(role("one", "goal", "note"), role("two", "goal", "note"))
	f.enqueue(rules, "a", "x", "x", "y") // e1 to e3
	f.enqueue(rules, "b", "", "")        // e4 and e5
	f.restart()
	var served []bb.EntryID
	for range 10 {
		lease, err := f.Lease(f.ctx, bb.Agent{Team: "team", Roles: []string{"one", "two"}})
		check(t, err)
		served = append(served, lease.Task.Run)
	}
	if want := []bb.EntryID{1, 4, 3, 5, 2, 4, 3, 5, 1, 2}; !slices.Equal(served, want) {
		t.Errorf("it served runs %v, want %v", served, want)
	}
}
