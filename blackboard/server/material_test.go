package server_test

import (
	"fmt"
	"reflect"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func (f *fixture) material(lease protocol.Lease, q protocol.Query) protocol.Material {
	f.t.Helper()
	m, err := f.Material(f.ctx, lease.Fence, q)
	check(f.t, err)
	return m
}

// walls puts an entry on each side of every wall around a writer in scope acme.
// The writer may see the first three.
var walls = []bb.Entry{
	{Text: "open"},
	{Text: "ours", Scope: "acme"},
	{Text: "shared", Scope: "acme", VisibleTo: []string{"boss", "writer"}},
	{Text: "theirs", Scope: "acme2"},
	{Text: "theirs for writers", Scope: "zenith", VisibleTo: []string{"writer"}},
	{Text: "secret", VisibleTo: []string{"boss"}},
	{Text: "our secret", Scope: "acme", VisibleTo: []string{"boss"}},
}

func TestMaterialStaysWithinScopeAndVisibility(t *testing.T) {
	f := newFixture(t)
	for _, e := range walls {
		e.Title = "refund"
		f.begin(team(role("boss", "goal", "answer")), e)
		for _, e.Board = range []string{"b", "handbook", "unread"} {
			for _, e.Pinned = range []bool{false, true} {
				e.Kind = "passage"
				f.post(e)
			}
		}
	}
	rules := team(role("writer", "goal", "answer"))
	rules.Reads = []string{"handbook"}
	f.begin(rules, bb.Entry{Scope: "acme", Text: "refund"})

	// The lease decides the reader and the boards, whatever the query says.
	q := protocol.Query{Board: "unread", As: &bb.Reader{Scope: "zenith", Role: "boss"}, Kinds: []string{"passage"}}
	m := f.material(f.lease("writer"), q)
	wantTexts(t, "pinned", m.Pinned, "open", "ours", "shared", "open", "ours", "shared")
	wantTexts(t, "hits", found(m.Hits), "open", "open", "ours", "ours", "shared", "shared")
	wantTexts(t, "history", m.History, "ours", "shared")

	m, err := f.Retrieve(f.ctx, protocol.Query{Board: "handbook", Text: "refund"})
	check(t, err)
	wantTexts(t, "with no reader", append(m.Pinned, found(m.Hits)...), "open", "open")
	m, err = f.Retrieve(f.ctx, protocol.Query{Board: "handbook", Text: "refund", Limit: -1})
	check(t, err)
	wantTexts(t, "with no search", found(m.Hits))
}

func TestHistoryHoldsOnlyResultsThatTheRoleMaySee(t *testing.T) {
	f := newFixture(t)
	rules := team(role("writer", "goal", "answer"))
	for i, visibleTo := range [][]string{nil, {"boss"}} {
		f.begin(rules, bb.Entry{Text: fmt.Sprint("goal ", i)})
		f.finish(f.lease("writer"), bb.Entry{Text: fmt.Sprint("answer ", i), VisibleTo: visibleTo})
	}
	f.begin(rules, bb.Entry{Text: "now"})
	lease := f.lease("writer")
	f.begin(rules, bb.Entry{Text: "later"})
	wantTexts(t, "history", f.material(lease, protocol.Query{}).History, "goal 0", "answer 0", "goal 1")

	f.finish(lease)
	_, err := f.Material(f.ctx, lease.Fence, protocol.Query{})
	wantError(t, err, bb.ErrLeaseLost, "is done")
}

func TestInputsAreTheFirstEntryAndTheNearestOfEachKind(t *testing.T) {
	f := newFixture(t)
	parent := f.begin(team(role("idle", "goal", "answer"), role("reviser", "request", "draft")), bb.Entry{Text: "goal"}).ID
	for _, e := range []bb.Entry{
		{Kind: "draft", Text: "draft 1"},
		{Kind: "critique", Text: "critique"},
		{Kind: "draft", Text: "draft 2"},
		{Kind: "memo", Text: "secret", VisibleTo: []string{"boss"}},
		{Kind: "plan", Text: "replaced", Key: "plan"},
		{Kind: "request", Text: "request"},
	} {
		e.Parent = parent
		parent = f.post(e).ID
	}
	f.post(bb.Entry{Key: "plan"})
	m := f.material(f.lease("reviser"), protocol.Query{})
	wantTexts(t, "inputs", m.Inputs, "goal", "critique", "draft 2")
	wantTexts(t, "history", m.History, "draft 1")
}

func TestAGatherCollectsCurrentEntriesAndNotices(t *testing.T) {
	f := newFixture(t)
	rules := team(role("reader", "goal", "finding"), role("doubter", "goal", "finding"), role("writer", "goal", "answer", "finding"))
	run := f.begin(rules, bb.Entry{Text: "goal"})
	f.finish(f.lease("reader"),
		bb.Entry{Text: "old", Key: "k"}, bb.Entry{Text: "new", Key: "k"}, bb.Entry{Text: "secret", VisibleTo: []string{"boss"}})
	item := f.post(bb.Entry{Parent: run.ID, Kind: "item", Scope: "acme", Text: "item"})
	f.post(bb.Entry{Parent: item.ID, Kind: "finding", Text: "from a scope beneath"})
	f.post(bb.Entry{Parent: run.ID, Kind: "finding", Text: "system", System: true})
	f.post(bb.Entry{Kind: "finding", Text: "elsewhere"})
	_, err := f.Retract(f.ctx, f.post(bb.Entry{Parent: run.ID, Kind: "finding", Text: "retracted"}).ID)
	check(t, err)
	check(t, f.Finish(f.ctx, f.lease("doubter").Fence, protocol.Outcome{Cannot: "unsure"}))

	m := f.material(f.lease("writer"), protocol.Query{Text: "item scope"})
	wantTexts(t, "inputs", m.Inputs, "from a scope beneath", "new", "task t2 (doubter, on e1) escalated: unsure")
	for _, hit := range m.Hits {
		if hit.Scope != "" {
			t.Errorf("search brought in %q from scope %s", hit.Text, hit.Scope)
		}
	}
}

func TestScoresIgnoreWhatIsBehindAWall(t *testing.T) {
	f := newFixture(t)
	var cited []bb.EntryID
	for _, text := range []string{"refund policy for parts", "refund window", "shipping policy and rates"} {
		cited = append(cited, f.post(bb.Entry{Scope: "acme", Text: text, Source: "terms.md"}).ID)
	}
	f.begin(team(role("writer", "goal", "answer")), bb.Entry{Scope: "acme", Text: "refund policy"})
	lease := f.lease("writer")
	before := f.material(lease, protocol.Query{}).Hits
	for _, e := range walls[3:] {
		e.Text, e.Source, e.Cites = "refund refund refund", "terms.md", cited[2:]
		f.post(e)
	}
	if after := f.material(lease, protocol.Query{}).Hits; len(before) < 2 || !reflect.DeepEqual(before, after) {
		t.Errorf("before: %+v\nafter: %+v", before, after)
	}
}

func TestSearchFollowsEveryWrite(t *testing.T) {
	f := newFixture(t)
	want := func(when string, texts ...string) {
		t.Helper()
		hits, err := f.Search(f.ctx, bb.Query{Board: "b", Text: "otter"})
		check(t, err)
		wantTexts(t, when, found(hits), texts...)
	}
	f.post(bb.Entry{Key: "k", Text: "otter one"})
	want("on first use", "otter one")
	scoped := f.post(bb.Entry{Text: "otter two", Scope: "acme"})
	f.post(bb.Entry{Text: "otter system", System: true})
	want("after a write", "otter one", "otter two")
	f.post(bb.Entry{Key: "k", Kind: "fact", Text: "otter three"})
	want("after a rewrite", "otter two", "otter three")
	_, err := f.Retract(f.ctx, scoped.ID)
	check(t, err)
	want("after a retraction", "otter three")
	f.restart()
	want("after a restart", "otter three")
}

func TestAGatherHearsOfAFailureButNotAReasonThatIsHiddenFromIt(t *testing.T) {
	f := newFixture(t)
	f.post(bb.Entry{Text: "The salary is 90.", Pinned: true, VisibleTo: []string{"hr"}})
	f.begin(team(role("hr", "goal", "finding"), role("writer", "goal", "answer", "finding")), bb.Entry{})
	hr := f.lease("hr")
	f.material(hr, protocol.InputsOnly)
	f.restart() // what the task was shown is not forgotten
	check(t, f.Finish(f.ctx, hr.Fence, protocol.Outcome{Cannot: "90 is too much"}))

	wantTexts(t, "inputs", f.material(f.lease("writer"), protocol.InputsOnly).Inputs,
		"task t1 (hr, on e2) escalated: the reason may quote hidden entries, so only coordinator tasks shows it")
	if inbox, err := f.Inbox(f.ctx, bb.Filter{}); err != nil || len(inbox) != 1 || inbox[0].Text != "90 is too much" {
		t.Errorf("the inbox has %+v: %v", inbox, err)
	}
}

func TestWhatAGatherCollectedCanBeLeftOut(t *testing.T) {
	f := newFixture(t)
	f.begin(team(role("finder", "goal", "finding"), role("writer", "goal", "answer", "finding")), bb.Entry{})
	check(t, f.Finish(f.ctx, f.lease("finder").Fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "otter"}}}}))
	writer := f.lease("writer")
	wantTexts(t, "inputs", f.material(writer, protocol.InputsOnly).Inputs, "otter")
	if m := f.material(writer, protocol.Query{Text: "otter", NoGathered: true}); len(m.Inputs)+len(m.Hits) > 0 {
		t.Errorf("the inputs are %+v, and the hits %+v", m.Inputs, m.Hits)
	}
}

func TestALimitedCallerLeasesTheRunsOfItsScopeInTurn(t *testing.T) {
	f := newFixture(t)
	rules := team(role("first", "goal", "note"), role("second", "goal", "note"))
	for _, scope := range []string{"zenith", "acme", "", "acme", "zenith"} {
		f.begin(rules, bb.Entry{Scope: scope})
	}
	acme := protocol.As(f.ctx, protocol.Caller{Scope: "acme"})
	agent := bb.Agent{ID: "a", Team: "team", Roles: []string{"first", "second"}}
	leased := func() (runs []bb.EntryID) {
		for {
			lease, err := f.LeaseWithin(acme, 0, agent)
			if check(t, err); lease == nil {
				return runs
			}
			runs = append(runs, lease.Task.Run)
		}
	}
	if runs := leased(); !slices.Equal(runs, []bb.EntryID{2, 4, 2, 4}) {
		t.Errorf("it leased from %v", runs)
	}
	if agent.Run = 5; leased() != nil {
		t.Error("it leased from another scope's run by naming it")
	}
}
