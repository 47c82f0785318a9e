package server

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// An index stays in memory unused for a time that grows with the cost of building it
// again. So a large board's outlasts a pause, and those of finished runs do not pile up.
const (
	keepPerEntry = 100 * time.Millisecond
	keepAtMost   = 15 * time.Minute
	sweepEvery   = 250 * time.Millisecond
)

// A library holds the search indexes of the boards in use. They are derived
// data: built on first use, and brought up to date by each reader.
type library struct {
	mu      sync.Mutex
	indexes map[[2]string]*index // by board and model
	swept   time.Time
}

// withIndexes calls fn with one state of the file and the boards' indexes as of
// that state. Searches by words alone run side by side.
func withIndexes[T any](r request, boards []string, model string, fn func(*store.Tx, []*index) (T, error)) (T, error) {
	indexes := r.library.open(boards, model)
	defer r.library.close(indexes)
	for _, x := range indexes {
		x.turn.Lock() // before the transaction begins, or the index could be ahead of it
	}
	endTurn := sync.OnceFunc(func() {
		for _, x := range indexes {
			x.turn.Unlock()
		}
	})
	defer endTurn()
	return read(r, func(tx *store.Tx) (T, error) {
		for _, x := range indexes {
			if _, err := findBoard(tx, x.board); err != nil {
				return *new(T), err
			}
			x.catchUp(tx)
			x.mu.RLock()
			defer x.mu.RUnlock()
		}
		if model == "" { // or fn changes the shelves, as it loads their vectors
			endTurn()
		}
		return fn(tx, indexes)
	})
}

// open returns each board's index once, in the order that locks are taken.
func (l *library) open(boards []string, model string) []*index {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.indexes == nil {
		l.indexes = map[[2]string]*index{}
	}
	var indexes []*index
	for _, board := range distinct(boards) {
		key := [2]string{board, model}
		if l.indexes[key] == nil {
			l.indexes[key] = newIndex(board, model)
		}
		l.indexes[key].users++
		indexes = append(indexes, l.indexes[key])
	}
	return indexes
}

func distinct(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

func (l *library) close(indexes []*index) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, x := range indexes {
		x.users, x.used = x.users-1, time.Now()
	}
}

func (l *library) dropIdle(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > sweepEvery {
		l.swept = now
		maps.DeleteFunc(l.indexes, func(_ [2]string, x *index) bool {
			return x.users == 0 && now.Sub(x.used) > min(time.Duration(x.built.Load())*keepPerEntry, keepAtMost)
		})
	}
}
