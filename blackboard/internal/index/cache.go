package index

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// An unused index is kept for a time that grows with the cost of building it again.
// So a large board's outlasts a pause, and those of finished runs do not pile up.
const (
	keepPerEntry = 100 * time.Millisecond
	keepAtMost   = 15 * time.Minute
	sweepEvery   = 250 * time.Millisecond
)

// A Cache holds the indexes in use. The zero value is ready.
type Cache struct {
	mu      sync.Mutex
	indexes map[[2]string]*index // by board and model
	swept   time.Time
}

// A Set is the indexes of the boards that one request searches.
type Set []*index

// Read calls fn with one state of the file, and with the boards' indexes as of that
// state. With a model they hold its vectors too. Searches with none run side by side.
func (c *Cache) Read(file *store.Store, boards []string, model string, fn func(*store.Tx, Set) error) error {
	set := c.acquire(boards, model)
	defer c.release(set)
	for _, x := range set {
		x.updating.Lock() // before the transaction begins, or the index could be ahead of it
	}
	updated := sync.OnceFunc(func() {
		for _, x := range set {
			x.updating.Unlock()
		}
	})
	defer updated()
	return file.Read(func(tx *store.Tx) error {
		for _, x := range set {
			if _, exists := tx.Board(x.board); exists {
				x.catchUp(tx)
			}
			x.mu.RLock()
			defer x.mu.RUnlock()
		}
		if model == "" || model == PostsOnly { // with a model, a search changes the index as it loads vectors
			updated()
		}
		return fn(tx, set)
	})
}

// acquire returns each board's index once, in the order that locks are taken.
func (c *Cache) acquire(boards []string, model string) (set Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes == nil {
		c.indexes = map[[2]string]*index{}
	}
	for _, board := range slices.Compact(slices.Sorted(slices.Values(boards))) {
		key := [2]string{board, model}
		if c.indexes[key] == nil {
			c.indexes[key] = newIndex(board, model)
		}
		c.indexes[key].users++
		set = append(set, c.indexes[key])
	}
	return set
}

func (c *Cache) release(set Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range set {
		x.users, x.used = x.users-1, time.Time{} // the next sweep sets it
	}
}

// DropIdle frees the indexes that have gone unused for long enough. Call it often.
func (c *Cache) DropIdle(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.swept) > sweepEvery {
		c.swept = now
		maps.DeleteFunc(c.indexes, func(_ [2]string, x *index) bool {
			x.used = cmp.Or(x.used, now)
			return x.users == 0 && now.Sub(x.used) > min(time.Duration(x.added.Load())*keepPerEntry, keepAtMost)
		})
	}
}

// Clear frees every index, once the searches under way are done with it.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.indexes)
}

// Rebuilt returns the set with the given boards indexed afresh from tx, which has
// been rewound. The others, which are usually the large ones, keep their index.
func (s Set) Rebuilt(tx *store.Tx, boards []string) Set {
	s = slices.Clone(s)
	for i, x := range s {
		if slices.Contains(boards, x.board) {
			s[i] = newIndex(x.board, x.model)
			s[i].catchUp(tx)
		}
	}
	return s
}

// Search ranks the entries of the given kinds that a reader sees. It also returns
// those of them that the set's model has not embedded yet, oldest first.
func (s Set) Search(tx *store.Tx, reader *bb.Reader, kinds []string, q search.Query) (hits []search.Hit, unembedded []bb.EntryID) {
	var docs []*search.Index
	for _, x := range s {
		var partitions []*partition
		if reader == nil {
			partitions = x.visible(nil, kinds)
		} else { // a partition mixes runs, so the reader's own has an index apart
			outside := &bb.Reader{Scope: reader.Scope, Role: reader.Role}
			partitions = x.visible(outside, kinds)
			run, _ := tx.Run(reader.Run)
			if run.Board == x.board && run.RerunOf != 0 {
				partitions = x.forRerun(tx, run, outside, kinds, partitions)
			}
			if run.Board == x.board && run.Scope != reader.Scope {
				partitions = append(partitions, x.ofRun(tx, run.ID).visible(reader, kinds)...)
			}
		}
		for _, p := range partitions {
			docs = append(docs, p.docs)
			unembedded = append(unembedded, p.loadVectors(tx, x.model)...)
		}
	}
	slices.Sort(unembedded)
	return search.Search(docs, q), unembedded
}

// Posts returns up to limit of the newest entries that were posted to one scope of a board outside
// any run, oldest first. It leaves out what was imported from files.
func (s Set) Posts(board, scope string, limit int) []bb.EntryID {
	for _, x := range s {
		if posts := x.posts[scope]; x.board == board {
			return posts[max(len(posts)-limit, 0):]
		}
	}
	return nil
}
