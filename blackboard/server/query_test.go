package server_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func rowsOf(t bb.Table) string { return strings.Join(protocol.Lines(t)[1:], " ") }

func (f *fixture) wantRows(ctx context.Context, q bb.SQL, want string) {
	f.t.Helper()
	if table, err := f.Query(ctx, q); err != nil || rowsOf(table) != want {
		f.t.Errorf("%s: got %s, %v; want %s", q.Text, rowsOf(table), err, want)
	}
}

func deal(value int) bb.Entry {
	return bb.Entry{Board: "b", Kind: "deal", Text: "A deal.", Data: fmt.Appendf(nil, `{"value":%d}`, value)}
}

const dealTotal = "select count(*), sum(value) from deal"

func TestAQueryReadsCurrentEntries(t *testing.T) {
	f := newFixture(t)
	run := f.begin(solo, bb.Entry{})
	keyed, inRun, elsewhere := deal(1), deal(20), deal(300)
	keyed.Key, inRun.Parent, elsewhere.Board = "k", run.ID, "other"
	f.post(keyed)
	keyed.Data = deal(2).Data
	for _, e := range []bb.Entry{keyed, inRun, elsewhere} {
		f.post(e)
	}
	_, err := f.Retract(f.ctx, f.post(deal(4000)).ID)
	check(t, err)

	f.wantRows(f.ctx, bb.SQL{Board: "b", Text: dealTotal}, "[2,22]")
	f.wantRows(f.ctx, bb.SQL{Run: run.ID, Text: dealTotal}, "[1,20]")
	_, err = f.Query(f.ctx, bb.SQL{Board: "none", Text: dealTotal})
	wantError(t, err, bb.ErrNotFound, "no board")
	_, err = f.Query(f.ctx, bb.SQL{Run: 99, Text: dealTotal})
	wantError(t, err, bb.ErrNotFound, "e99")
	_, err = f.Query(f.ctx, bb.SQL{Board: "other", Run: run.ID, Text: dealTotal})
	wantError(t, err, bb.ErrInvalid, "is on board b")
	_, err = f.Query(f.ctx, bb.SQL{Board: "b", Text: "delete from deal"})
	wantError(t, err, bb.ErrInvalid, "one SELECT")
}

func TestAQueryOfManyPagesSeesOneMoment(t *testing.T) {
	f := newFixture(t)
	entries := make([]bb.Entry, 4100)
	for i := range entries {
		entries[i] = deal(1)
		entries[i].Key = fmt.Sprint(i)
	}
	_, err := f.Import(f.ctx, bb.Import{Board: "b", Entries: entries})
	check(t, err)

	writing, stop := context.WithCancel(f.ctx)
	done := make(chan bool)
	go func() {
		defer close(done)
		for i := 0; writing.Err() == nil; i++ {
			e := entries[i%2*(len(entries)-1)] // the first and the last, in turn
			e.Text = fmt.Sprint("Version ", i)
			_, _ = f.Post(writing, bb.Write{Entry: e})
		}
	}()
	for range 3 {
		f.wantRows(f.ctx, bb.SQL{Board: "b", Text: dealTotal}, "[4100,4100]")
	}
	stop()
	<-done
}

func TestALimitedCallerQueriesOnlyWhatItSees(t *testing.T) {
	f := newFixture(t)
	f.post(deal(1))
	f.post(bb.Entry{Kind: "deal", Scope: "acme", Data: deal(20).Data})
	f.post(bb.Entry{Kind: "deal", Scope: "rival", Data: []byte(`{"value":300,"secret_field":1}`)})
	f.post(bb.Entry{Kind: "secret_kind", VisibleTo: []string{"hr"}})
	hidden := f.begin(solo, bb.Entry{Scope: "rival"})

	ctx := protocol.As(f.ctx, protocol.Caller{Scope: "acme"})
	f.wantRows(ctx, bb.SQL{Board: "b", Text: dealTotal}, "[2,21]")
	for _, sql := range []string{"", "select * from deal", "select x from deal", "select 1 from x"} {
		table, err := f.Query(ctx, bb.SQL{Board: "b", Text: sql})
		if answer := fmt.Sprint(protocol.Lines(table), err); strings.Contains(answer, "secret") || !strings.Contains(answer, "deal") {
			t.Errorf("%q gave %s", sql, answer)
		}
	}
	_, err := f.Query(ctx, bb.SQL{Run: hidden.ID})
	wantError(t, err, bb.ErrNotFound, "there is no run")
}

func TestAMistakeThatQuotesHiddenEntriesCountsAsShown(t *testing.T) {
	f := newFixture(t)
	f.post(bb.Entry{Kind: "salary", VisibleTo: []string{"solo"}})
	for _, ask := range []func(protocol.Fence) string{
		func(fence protocol.Fence) string {
			_, err := f.Query(protocol.As(f.ctx, protocol.Caller{Leases: []protocol.Fence{fence}}), bb.SQL{Board: "b", Text: "select 1 from x"})
			return fmt.Sprint(err)
		},
		func(fence protocol.Fence) string {
			r, _ := f.QueryAs(f.ctx, fence, protocol.TaskQuery{SQL: "select 1 from x"})
			return r.Problem
		},
	} {
		f.begin(solo, bb.Entry{})
		lease := f.lease("solo")
		problem := ask(lease.Fence)
		if task, _ := f.Task(f.ctx, lease.Task.ID); !strings.Contains(problem, "salary") || !lease.Task.Quotable || task.Quotable {
			t.Errorf("after %q, the task is %+v", problem, task)
		}
	}
}

func TestATaskQueriesItsInputsAndWhatItMaySearch(t *testing.T) {
	f := newFixture(t)
	rules := team(role("clerk", "goal", "deal"), role("reporter", "goal", "answer", "deal"))
	f.post(deal(300))
	f.post(bb.Entry{Kind: "rate"})
	f.post(bb.Entry{Kind: "rate", Scope: "rival"})
	f.post(bb.Entry{Kind: "rate", VisibleTo: []string{"clerk"}})
	run := f.begin(rules, bb.Entry{})
	item := f.post(bb.Entry{Kind: bb.KindItem, Parent: run.ID, Scope: "e1/a.pdf", Source: "a.pdf"})
	f.post(bb.Entry{Kind: "deal", Parent: item.ID, Data: deal(20).Data})
	f.finish(f.lease("clerk"), bb.Entry{Text: "One.", Data: deal(1).Data})
	lease := f.lease("reporter")

	for _, c := range []struct {
		view      protocol.Query
		sql, want string
	}{
		{protocol.InputsOnly, "select source, value from deal", `["a.pdf",20] [null,1]`},
		{protocol.InputsOnly, "select 1 from rate", "no such table: rate. The tables are: deal, goal"},
		{protocol.Query{}, dealTotal, "[2,21]"},
		{protocol.Query{}, "select count(*) from rate", "[1]"},
		{protocol.Query{Kinds: []string{"deal"}}, dealTotal, "[3,321]"},
		{protocol.Query{Kinds: []string{"deal"}}, "select 1 from rate", "no such table: rate. The tables are: deal, goal"},
	} {
		r, err := f.QueryAs(f.ctx, lease.Fence, protocol.TaskQuery{SQL: c.sql, View: c.view})
		if got := rowsOf(r.Table) + r.Problem; err != nil || got != c.want {
			t.Errorf("%s with %+v: got %s, %v; want %s", c.sql, c.view, got, err, c.want)
		}
	}
	f.finish(lease, bb.Entry{Text: "Done."})
	_, err := f.QueryAs(f.ctx, lease.Fence, protocol.TaskQuery{SQL: dealTotal})
	wantError(t, err, bb.ErrLeaseLost, "")
}
