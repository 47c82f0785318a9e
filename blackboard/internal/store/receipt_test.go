package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// noise is text that does not compress by itself.
func noise(seed uint64, words int) string {
	random, text := rand.New(rand.NewPCG(seed, 0)), ""
	for range words {
		text += fmt.Sprintf("%x ", random.Uint32())
	}
	return text
}

// addRun stores a run that ended at the given time, with one entry.
func addRun(tx *Tx, text string, ended time.Time) bb.Entry {
	id := tx.NextEntryID()
	e := bb.Entry{ID: id, Run: id, Board: "b", Kind: "goal", Text: text}
	tx.AddEntry(&e)
	tx.PutRun(bb.Run{ID: id, Board: "b", Rules: tx.PutRules(bb.Rules{Team: text}), State: bb.RunDone, Reason: "done", Updated: ended})
	b, _ := tx.Board("b")
	tx.PutBoard(bb.Board{Name: "b", Runs: b.Runs + 1, Entries: b.Entries + 1})
	return e
}

func receiptOf(run bb.EntryID, shown ...bb.Entry) bb.Receipt {
	r := bb.Receipt{Call: bb.Call{Board: "b", Run: run, State: bb.CallDone, Reuses: 1}} // a reused call costs its run nothing
	for _, e := range shown {
		r.Query, r.Request = e.Text, r.Request+"SOURCE: "+e.Text+`\n`
		r.Included = append(r.Included, bb.Placement{ID: e.ID})
	}
	return r
}

func wantRequest(t *testing.T, s *Store, id bb.CallID, want bb.Receipt) {
	t.Helper()
	check(t, s.Read(func(tx *Tx) error {
		if got, _ := tx.Receipt(id); got.Request != want.Request || got.Query != want.Query {
			t.Errorf("%s has the query %.60q and the request %.60q", id, got.Query, got.Request)
		}
		return nil
	}))
}

func TestAReceiptDoesNotStoreItsEntriesAgain(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	for _, n := range []int{12, 400} { // the second is several blocks of zstd
		var shown []bb.Entry
		var id bb.CallID
		check(t, s.Write(func(tx *Tx) error {
			for i := range n {
				shown = append(shown, addRun(tx, noise(uint64(i), 120), time.Time{}))
			}
			id = tx.AddReceipt(tx.PackReceipt(receiptOf(1, shown...)))
			if size := len(tx.get(receipts, idKey(id))); size > 200+40*n {
				t.Errorf("a receipt that shows %d kB takes %d bytes", n, size)
			}
			return nil
		}))
		wantRequest(t, s, id, receiptOf(1, shown...))
	}
}

func TestThePackingOfReceiptsNeverChanges(t *testing.T) {
	e := bb.Entry{Source: "a.md", Title: "T", Text: "say \"칠판\"\n\tC:\\ <b>", Data: []byte(`{"n":1}`), Key: "k", Line: 3}
	if got := string(appendWords(nil, e)); got != `a.mdTsay \"칠판\"\n> `+"\t"+`C:\\ <b>{\"n\":1}` {
		t.Errorf("stored receipts were packed with other words than %s", got)
	}
	if got := fmt.Sprintf("%x", sha256.Sum256(commonWords)); got != "44060602bff4a2980d80513facdefdd14fadf66f9a09498d4826732ee7846a32" {
		t.Errorf("stored receipts were packed with another dictionary than %s", got)
	}
}

func TestVerifyNamesAReceiptThatCannotBeRebuilt(t *testing.T) {
	for want, damage := range map[string]func(*Tx, bb.Entry){
		"rebuilt from e2, which is missing": func(tx *Tx, e bb.Entry) { tx.put(entries, idKey(e.ID), nil) },
		"cannot be rebuilt":                 func(tx *Tx, e bb.Entry) { e.Text = e.Text[:99] + "Z" + e.Text[100:]; tx.save(entries, idKey(e.ID), e) },
		"cut short":                         func(tx *Tx, _ bb.Entry) { tx.put(receipts, idKey(bb.CallID(1)), []byte{packedTag, 9}) },
	} {
		path := newPath(t)
		s := open(t, path, "")
		check(t, s.Write(func(tx *Tx) error {
			run, shown := addRun(tx, "goal", time.Time{}), addRun(tx, noise(1, 50), time.Time{})
			tx.AddReceipt(tx.PackReceipt(receiptOf(run.ID, shown)))
			damage(tx, shown)
			return nil
		}))
		check(t, s.Close())
		if report, err := Verify(path); err != nil || !strings.Contains(strings.Join(report.Problems, "\n"), want) {
			t.Errorf("got %q and %v, want %q", report.Problems, err, want)
		}
	}
}

// Each receipt here shows the entries of other runs. One more is packed before each prune, and stored after it.
func TestReceiptsStayExactWhereverAPruneStops(t *testing.T) {
	const n = pruneBatch/2 + 10
	path, now := newPath(t), time.Now()
	s := open(t, path, "")
	var old []bb.Entry
	var recent bb.Entry
	kept := map[bb.CallID]bb.Receipt{}
	check(t, s.Write(func(tx *Tx) error {
		for i := range n {
			old = append(old, addRun(tx, noise(uint64(i), 8), time.Time{}))
		}
		recent = addRun(tx, "recent", now)
		for i, e := range old {
			tx.AddReceipt(tx.PackReceipt(receiptOf(e.ID, old[0], e)))
			if r := receiptOf(recent.ID, e, recent); i%8 == 0 {
				kept[tx.AddReceipt(tx.PackReceipt(r))] = r
			}
		}
		return nil
	}))
	check(t, s.Close())

	o := bb.Pruning{OlderThan: time.Hour}
	for writes, finished := 1, false; !finished; writes++ {
		ctx, cancel := context.WithCancel(t.Context())
		left := writes
		s, err := Open(path, "", func([]bb.Change) {
			if left--; left == 0 {
				cancel()
			}
		})
		check(t, err)
		var late PackedReceipt
		check(t, s.Read(func(tx *Tx) error { late = tx.PackReceipt(receiptOf(recent.ID, old[n-1])); return nil }))
		o.DryRun = true
		planned, err := s.Prune(ctx, o, now)
		check(t, err)
		o.DryRun = false
		pruned, err := s.Prune(ctx, o, now)
		if finished = err == nil; !finished && !errors.Is(err, context.Canceled) || writes > 1 && pruned != planned {
			t.Fatalf("pruned %+v and %v, after a dry run of %+v", pruned, err, planned)
		}
		cancel()
		check(t, s.Write(func(tx *Tx) error { kept[tx.AddReceipt(late)] = late.Receipt; return nil }))
		wantSound(t, s)
		for id, r := range kept {
			wantRequest(t, s, id, r)
		}
		check(t, s.Read(func(tx *Tx) error {
			if runs, rules := length(tx.Runs(0)), length(tx.keys(rules, nil, nil)); finished && (runs != 1 || rules != 1) {
				t.Errorf("%d runs and %d rules are left", runs, rules)
			}
			return nil
		}))
		check(t, s.Close())
	}
}
