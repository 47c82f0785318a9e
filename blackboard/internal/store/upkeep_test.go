package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// fill writes n runs that ended long ago. Each has one entry, a version of one key.
func fill(t *testing.T, s *Store, n int) {
	check(t, s.Write(func(tx *Tx) error {
		digest := tx.PutRules(bb.Rules{Team: "team"})
		for i := range n {
			id := tx.NextEntryID()
			e := bb.Entry{ID: id, Run: id, Board: "b", Kind: "goal", Key: "k", Version: i + 1, Text: strings.Repeat("x", 200), Retracted: true}
			tx.AddEntry(&e)
			tx.PutRun(bb.Run{ID: id, Board: "b", Rules: digest, State: bb.RunDone, Reason: "done"})
		}
		tx.PutBoard(bb.Board{Name: "b", Runs: n})
		return nil
	}))
}

func filled(t *testing.T, n int) (path string) {
	path = newPath(t)
	s := open(t, path, "")
	fill(t, s, n)
	check(t, s.Close())
	return path
}

func wantSound(t *testing.T, s *Store) {
	t.Helper()
	_, err := Save(newPath(t), s.CopyTo)
	check(t, err)
}

func TestVerifyNamesEachProblem(t *testing.T) {
	for want, damage := range map[string]func(*Tx){
		"record 2 of entries cannot be decoded": func(tx *Tx) { tx.put(entries, key().id(2), []byte("{")) },
		"index versions lacks record 2":         func(tx *Tx) { tx.put(versions, key("b", "", "k").id(2), nil) },
		"index pinned has a stray key":          func(tx *Tx) { tx.put(pinned, key("b", "").id(2), []byte{}) },
		"e2 refers to e9":                       func(tx *Tx) { e, _ := tx.Entry(2); e.Cites = []bb.EntryID{9}; tx.EndEntry(e) },
		"run e2 counts":                         func(tx *Tx) { r, _ := tx.Run(2); r.Open++; tx.PutRun(r) },
		"its calls say":                         func(tx *Tx) { r, _ := tx.Run(2); r.Usage.Cost++; tx.PutRun(r) },
		"waits for 2, but 0 open tasks hold it": func(tx *Tx) { tx.PutTask(bb.Task{ID: 1, Run: 2, State: bb.TaskGathering, WaitsFor: 2}) },
		"board b counts 7 entries":              func(tx *Tx) { tx.PutBoard(bb.Board{Name: "b", Entries: 7}) },
		"past its counter":                      func(tx *Tx) { tx.put(meta, []byte("entry"), key().id(1)) },
		"the receipt of c1 cannot be read":      func(tx *Tx) { tx.PutCall(bb.Call{ID: 1}) },
		"a vector refers to e9":                 func(tx *Tx) { tx.PutVector("m", protocol.Embedding{Entry: 9}) },
	} {
		path := filled(t, 3)
		s := open(t, path, "")
		check(t, s.Write(func(tx *Tx) error { damage(tx); return nil }))
		backup := newPath(t)
		if _, err := Save(backup, s.CopyTo); err == nil {
			t.Errorf("%s: the backup passed", want)
		} else if _, err := os.Stat(backup); err == nil {
			t.Errorf("%s: a backup was left", want)
		}
		check(t, s.Close())
		if report, err := Verify(path); err != nil || !strings.Contains(strings.Join(report.Problems, "\n"), want) {
			t.Errorf("got %q and %v, want %q", report.Problems, err, want)
		}
	}
}

func TestATruncatedFileIsRefusedUntouched(t *testing.T) {
	whole, err := os.ReadFile(filled(t, 300))
	check(t, err)
	for _, size := range []int{100, 4096, 8192, 20_000, 100_000} {
		path := newPath(t)
		check(t, os.WriteFile(path, whole[:size], 0o600))
		_, opening := Open(path, "", nil)
		_, verifying := Verify(path)
		_, _, compacting := Compact(path)
		for _, err := range []error{opening, verifying, compacting} {
			if !errors.Is(err, errDamaged) && !errors.Is(err, errNotOurs) {
				t.Errorf("at %d bytes: %v", size, err)
			}
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(after, whole[:size]) {
			t.Error("the file was changed")
		}
	}
}

func TestOnlyTheBoardItselfGetsAdviceOnReplacingIt(t *testing.T) {
	whole, err := os.ReadFile(filled(t, 300))
	check(t, err)
	for advice, content := range map[string][]byte{"coordinator restore": whole[:100_000], "move it away": bytes.Repeat([]byte("text\n"), 9000)} {
		path := newPath(t)
		check(t, os.WriteFile(path, content, 0o600))
		if _, err := Open(path, "", nil); err == nil || !strings.Contains(err.Error(), advice) {
			t.Errorf("as the board: %v, without %q", err, advice)
		}
		if _, err := Restore(path, newPath(t), "", false); err == nil || !strings.HasPrefix(err.Error(), path) || strings.Contains(err.Error(), advice) {
			t.Errorf("as a backup: %v", err)
		}
	}
}

func TestAPageOfGarbageIsNoCrash(t *testing.T) {
	whole, err := os.ReadFile(filled(t, 30))
	check(t, err)
	pageSize, noticed := os.Getpagesize(), 0
	for page := 2; page < 24 && (page+1)*pageSize <= len(whole); page++ {
		for _, header := range []int{0, 16} { // a whole page, or all but its header
			file, path := bytes.Clone(whole), newPath(t)
			_, _ = rand.NewChaCha8([32]byte{byte(page)}).Read(file[page*pageSize+header : (page+1)*pageSize])
			check(t, os.WriteFile(path, file, 0o600))
			if report, err := Verify(path); err != nil || len(report.Problems) > 0 {
				noticed++
			}
			if s, err := Open(path, "", func([]bb.Change) {}); err == nil {
				_ = s.Write(func(tx *Tx) error { length(tx.Entries("b", 0, 0)); add(tx, "x"); return nil })
				check(t, s.Close())
			}
		}
	}
	if noticed < 20 {
		t.Errorf("only %d files were found damaged", noticed)
	}
}

func TestRestoreMakesASingleNodeAndDestroysNothing(t *testing.T) {
	backup, path, aside := filled(t, 2), filled(t, 5), newPath(t)
	s := open(t, backup, "")
	check(t, s.Write(func(tx *Tx) error { tx.put(meta, []byte("replica_epoch"), []byte("3")); return nil }))
	check(t, s.Close())

	s = open(t, path, "")
	if _, err := Restore(backup, path, aside, false); !errors.Is(err, bb.ErrLocked) {
		t.Errorf("under a coordinator: %v", err)
	}
	check(t, s.Close())
	if _, err := Restore(backup, path, "", false); err == nil {
		t.Error("a board was overwritten")
	}
	_, err := Restore(backup, path, aside, false)
	check(t, err)
	if kept, err := Verify(aside); err != nil || kept.Runs != 5 {
		t.Errorf("set aside: %+v, %v", kept, err)
	}
	s = open(t, path, "")
	defer s.Close()
	check(t, s.Read(func(tx *Tx) error {
		if tx.get(meta, []byte("replica_epoch")) != nil || length(tx.Runs(0)) != 2 {
			t.Error("the file is not the backup, less its replica keys")
		}
		return nil
	}))
}

func TestAFileCompactedBetweenOpenAndLockIsNotUsed(t *testing.T) {
	path := filled(t, 100)
	t.Cleanup(func() { openFile = os.OpenFile })
	openFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		file, err := os.OpenFile(name, flag, mode)
		if flag&os.O_RDWR != 0 {
			openFile = os.OpenFile
			if before, after, err := Compact(path); err != nil || after >= before {
				t.Errorf("compacted from %d to %d: %v", before, after, err)
			}
		}
		return file, err
	}
	if _, err := Open(path, "", nil); !errors.Is(err, bb.ErrLocked) {
		t.Fatalf("opening the old file: %v", err)
	}
	s := open(t, path, "")
	defer s.Close()
	wantSound(t, s)
}

func TestAStalledCopyHoldsNoWriterUp(t *testing.T) {
	s := open(t, filled(t, 3), "")
	defer s.Close()
	r, w := io.Pipe()
	go func() { w.CloseWithError(s.CopyTo(w)) }()
	report, err := Save(newPath(t), func(file io.Writer) error {
		_, err := io.CopyN(file, r, 1)
		check(t, err)
		check(t, s.Write(func(tx *Tx) error {
			add(tx, "later")
			tx.PutReply(1, PackReply(bb.Response{Reply: strings.Repeat("x", 4<<20)}))
			return nil
		}))
		_, err = io.Copy(file, r)
		return err
	})
	if err != nil || report.Entries != 3 {
		t.Errorf("%+v, %v", report, err)
	}
}

func TestAPruneMayStopAfterAnyWrite(t *testing.T) {
	const n = 2*pruneBatch + 10
	path, finished := filled(t, n), false
	for writes := 1; !finished; writes++ {
		ctx, cancel := context.WithCancel(t.Context())
		left := writes
		s, err := Open(path, "", func([]bb.Change) {
			if left--; left == 0 {
				cancel()
			}
		})
		check(t, err)
		_, err = s.Prune(ctx, bb.Pruning{OlderThan: time.Hour}, time.Now())
		if finished = err == nil; !finished && !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		cancel()
		wantSound(t, s)
		if writes == 1 {
			err := s.Write(func(tx *Tx) error { tx.AddEntry(&bb.Entry{ID: tx.NextEntryID(), Cites: []bb.EntryID{1}}); return nil })
			if !errors.Is(err, bb.ErrNotFound) {
				t.Errorf("citing an entry marked for deletion: %v", err)
			}
		}
		check(t, s.Close())
	}
	if report, err := Verify(path); err != nil || report.Runs != 1 || report.Entries != 1 {
		t.Errorf("more is left than the key's last version: %+v, %v", report, err)
	}
}

// A write may share its transaction with a prune that has just emptied whole pages.
func TestReadingBackwardsCrossesEmptiedPages(t *testing.T) {
	s := open(t, filled(t, 1000), "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error {
		for id := bb.EntryID(2); id < 1000; id++ {
			tx.removeNext(id)
		}
		if runs := slices.Collect(tx.RunsBefore("b", "", 2000)); len(runs) != 2 {
			t.Errorf("found %d runs of 2", len(runs))
		}
		tx.removeNext(1000)
		if e, _ := tx.Latest("b", "", "k"); e.ID != 1 {
			t.Errorf("the last version is %s", e.ID)
		}
		tx.removeNext(1)
		if _, found := tx.Latest("b", "", "k"); found {
			t.Error("a version is left")
		}
		return nil
	}))
}

func TestOnlyRequestIDsOverADayOldArePruned(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	check(t, s.Write(func(tx *Tx) error {
		for _, age := range []time.Duration{time.Hour, 48 * time.Hour} {
			sent := time.Now().Add(-age)
			for _, id := range []string{strconv.FormatInt(sent.UnixMilli(), 36) + "ABCDEFGHIJKLM", fmt.Sprint("key-", age)} {
				if _, err := Once(tx, id, sent, func() (bb.EntryID, error) { return add(tx, id), nil }); err != nil {
					return err
				}
			}
		}
		return nil
	}))
	for _, want := range []int{2, 0} {
		if n, err := s.Prune(t.Context(), bb.Pruning{OlderThan: time.Second}, time.Now()); err != nil || n.Requests != want {
			t.Errorf("pruned %d, want %d: %v", n.Requests, want, err)
		}
	}
	check(t, s.Read(func(tx *Tx) error {
		if tx.get(requests, key("key-48h0m0s")) != nil || tx.get(requests, key("key-1h0m0s")) == nil {
			t.Error("the old key is left, or the new one is gone")
		}
		return nil
	}))
}
