package store

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

var errRefused = errors.New("refused")

func TestWaitingWritesShareACommitAndFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var commits [][]bb.Change
		s, err := Open(newPath(t), "", func(changes []bb.Change) { commits = append(commits, changes) })
		check(t, err)
		defer s.Close()

		gate := make(chan struct{})
		writes := []func(*Tx) error{
			func(*Tx) error { <-gate; return nil }, // keeps the writer busy while the rest queue
			func(tx *Tx) error { add(tx, "first"); return nil },
			func(tx *Tx) error { add(tx, "refused"); return errRefused },
			func(tx *Tx) error { add(tx, "broken"); panic("fault") },
			func(tx *Tx) error { add(tx, "last"); return nil },
		}
		errs := make([]error, len(writes))
		for i, fn := range writes {
			go func() { errs[i] = s.Write(fn) }()
			synctest.Wait()
		}
		close(gate)
		synctest.Wait()

		if got := fmt.Sprint(errs); got != "[<nil> <nil> refused the board file may be damaged, since a request ended in a panic (fault); check it with: coordinator verify <nil>]" {
			t.Errorf("the writes ended with %s", got)
		}
		if got := texts(t, s); !slices.Equal(got, []string{"e1 first", "e2 last"}) {
			t.Errorf("the board holds %q", got)
		}
		if len(commits) != 1 || len(commits[0]) != 2 || commits[0][1].Seq != 2 {
			t.Errorf("want one commit of changes 1 and 2, got %+v", commits)
		}
	})
}

func dump(tx *Tx) map[string]string {
	all := map[string]string{}
	_ = tx.bolt.ForEach(func(name []byte, b *bolt.Bucket) error {
		return b.ForEach(func(k, v []byte) error {
			all[fmt.Sprintf("%s %q", name, k)] = string(v)
			return nil
		})
	})
	return all
}

func TestUndoRestoresEveryKey(t *testing.T) {
	s := open(t, newPath(t), "")
	defer s.Close()
	task := bb.Task{ID: 1, Board: "b", Run: 1, State: bb.TaskReady}
	check(t, s.Write(func(tx *Tx) error { add(tx, "committed"); tx.PutTask(task); return nil }))

	var before, after map[string]string
	check(t, s.commit([]*write{
		{fn: func(tx *Tx) error { add(tx, "in this batch"); before = dump(tx); return nil }},
		{fn: func(tx *Tx) error {
			for _, e := range slices.Collect(tx.Entries("b", 0, 0)) {
				e.Retracted = true
				tx.EndEntry(e)
			}
			for _, task.State = range []bb.TaskState{bb.TaskLeased, bb.TaskReady, bb.TaskDone} {
				tx.PutTask(task)
			}
			add(tx, "new")
			return errRefused
		}},
	}))
	check(t, s.Read(func(tx *Tx) error { after = dump(tx); return nil }))
	if !maps.Equal(before, after) {
		t.Errorf("before: %q\nafter: %q", before, after)
	}
}

func TestARequestWritesOnce(t *testing.T) {
	path := newPath(t)
	s := open(t, path, "")
	send := func(request string, fails error) (id bb.EntryID) {
		err := s.Write(func(tx *Tx) (err error) {
			id, err = Once(tx, request, time.Now(), func() (bb.EntryID, error) { return add(tx, request), fails })
			return err
		})
		if !errors.Is(err, fails) {
			t.Fatalf("request %s: %v", request, err)
		}
		return id
	}
	send("b", errRefused) // a refusal is not remembered
	ids := []bb.EntryID{send("a", nil), send("a", nil), send("b", nil)}
	check(t, s.Close())
	s = open(t, path, "")
	defer s.Close()
	ids = append(ids, send("a", nil))

	if got := texts(t, s); !slices.Equal(ids, []bb.EntryID{1, 1, 2, 1}) || len(got) != 2 {
		t.Errorf("the answers were %v, and the board holds %q", ids, got)
	}
}
