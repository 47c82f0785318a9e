package server_test

import (
	"encoding/json"
	"iter"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestChangesAreAnnouncedByBoardAndKind(t *testing.T) {
	f := newFixture(t)
	conn := f.dial()
	sub, err := conn.SubscribeSync("chilpan.main.changes.>")
	check(t, err)
	check(t, conn.Flush())

	f.post(bb.Entry{Board: "칠판", Kind: "fact"})
	_, err = f.Import(f.ctx, bb.Import{Board: "b", Entries: []bb.Entry{{Kind: "undone"}, {Kind: "orphan", Parent: 99}}})
	wantError(t, err, bb.ErrNotFound, "e99")
	f.begin(team(role("writer", "goal", "answer")), bb.Entry{})
	_, err = f.Reserve(f.ctx, f.lease("writer").Fence, bb.Receipt{})
	check(t, err)

	for i, want := range []string{"칠판.fact", "b.goal", "b._run", "b._ready", "b._task", "b._call"} {
		msg, err := sub.NextMsgWithContext(f.ctx)
		check(t, err)
		var change bb.Change
		check(t, json.Unmarshal(msg.Data, &change))
		if msg.Subject != "chilpan.main.changes."+want || change.Seq != uint64(i+1) {
			t.Errorf("got %s %s, want %s with seq %d", msg.Subject, msg.Data, want, i+1)
		}
	}
}

func TestWatchGivesEachChangeOnceAndInOrderAcrossRestarts(t *testing.T) {
	f := newFixture(t)
	first := f.post(bb.Entry{})
	next, stop := iter.Pull2(connect(t, bb.Options{Dir: f.dir}).Watch(f.ctx, bb.Filter{Board: "b"}, first.Seq))
	defer stop()
	for range 3 {
		before := f.post(bb.Entry{})
		f.restart()
		f.post(bb.Entry{Board: "other"})
		for _, want := range []bb.Entry{before, f.post(bb.Entry{})} {
			change, err, _ := next()
			if check(t, err); change.Seq != want.Seq || change.Entry != want.ID {
				t.Fatalf("got %+v, want %s at %d", change, want.ID, want.Seq)
			}
		}
	}
}
