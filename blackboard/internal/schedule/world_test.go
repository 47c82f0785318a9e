package schedule_test

import (
	"path/filepath"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

const term = 30 * time.Second

// A world is a real board file and a clock that only the test moves.
type world struct {
	t       *testing.T
	path    string
	store   *store.Store
	now     time.Time
	changes []bb.Change // of the last step
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, path: filepath.Join(t.TempDir(), "board.db"), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.open()
	t.Cleanup(func() {
		w.checkInvariants()
		w.close()
	})
	return w
}

func (w *world) open() {
	var err error
	if w.store, err = store.Open(w.path, "", func(changes []bb.Change) { w.changes = changes }); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) close() {
	if err := w.store.Close(); err != nil {
		w.t.Error(err)
	}
}

func (w *world) step(fn func(schedule.Step) error) error {
	w.changes = nil
	return w.store.Write(func(tx *store.Tx) error { return fn(schedule.Step{Tx: tx, Now: w.now, Term: term}) })
}

func (w *world) read(fn func(*store.Tx)) {
	if err := w.store.Read(func(tx *store.Tx) error { fn(tx); return nil }); err != nil {
		w.t.Error(err)
	}
}

// checkInvariants compares every count and index with the records it is derived from.
func (w *world) checkInvariants() {
	w.read(func(tx *store.Tx) {
		for _, problem := range tx.Problems() {
			w.t.Error(problem)
		}
	})
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}
