package server_test

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestListsGoOnPastOnePage(t *testing.T) {
	const n = 2100
	f := newFixture(t)
	batch := bb.Import{Board: "b"}
	for i := range n {
		batch.Entries = append(batch.Entries, bb.Entry{Kind: []string{"even", "odd"}[i%2], Text: strconv.Itoa(i)})
	}
	_, err := f.Import(f.ctx, batch)
	check(t, err)
	f.post(bb.Entry{Board: "other"})

	for _, c := range []struct {
		filter       bb.Filter
		want, stride int
	}{
		{bb.Filter{Board: "b"}, n, 1},
		{bb.Filter{Limit: 1000}, 1000, 1},
		{bb.Filter{Limit: 1001}, 1001, 1},
		{bb.Filter{Kinds: []string{"even"}}, n / 2, 2},
	} {
		entries := collect(t, f.Entries(f.ctx, c.filter))
		if len(entries) != c.want {
			t.Errorf("%+v lists %d entries, want %d", c.filter, len(entries), c.want)
		}
		for i, e := range entries {
			if e.Text != strconv.Itoa(i*c.stride) {
				t.Fatalf("%+v has %q in place %d", c.filter, e.Text, i)
			}
		}
	}
}

func TestRecordsLargerThanANATSMessage(t *testing.T) {
	f := newFixture(t)
	large := strings.Repeat("칠판 <board> ", 80_000)
	run := f.begin(team(role("writer", "goal", "answer")), bb.Entry{Text: large})
	lease := f.lease("writer")
	call, err := f.Reserve(f.ctx, lease.Fence, bb.Receipt{Request: large})
	check(t, err)
	check(t, f.Settle(f.ctx, protocol.Settlement{Call: call, State: bb.CallDone, Response: bb.Response{Reply: large}}))
	f.finish(lease, bb.Entry{Text: large})

	receipt, err := f.Receipt(f.ctx, call)
	check(t, err)
	entries := collect(t, f.Entries(f.ctx, bb.Filter{Run: run.ID}))
	texts := []string{lease.Entry.Text, receipt.Request, receipt.Reply, entries[0].Text, entries[1].Text}
	if i := slices.IndexFunc(texts, func(text string) bool { return text != large }); i >= 0 || len(large) <= 1<<20 {
		t.Errorf("text %d of %d bytes came back changed", i, len(large))
	}
}

func TestWhatDoesNotExistIsNotFound(t *testing.T) {
	f := newFixture(t)
	_, err := f.Entry(f.ctx, 7)
	wantError(t, err, bb.ErrNotFound, "no entry e7")
	_, err = f.Receipt(f.ctx, 7)
	wantError(t, err, bb.ErrNotFound, "no call c7")
	_, err = f.Search(f.ctx, bb.Query{Board: "typo"})
	wantError(t, err, bb.ErrNotFound, `no board "typo"`)
	for _, err = range f.Tasks(f.ctx, bb.Filter{Run: 7}) {
		break
	}
	wantError(t, err, bb.ErrNotFound, "no run e7")
	for _, err = range f.Watch(f.ctx, bb.Filter{Board: "a b"}, 0) {
		break
	}
	wantError(t, err, bb.ErrNotFound, `no board "a b"`)
}
