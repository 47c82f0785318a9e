package index

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"sync"
	"time"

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

// A Cache holds the indexes in use, and stores those of large boards. The zero value stores none.
type Cache struct {
	// Dir is the folder of the board file. Set it before the first use.
	Dir string

	mu      sync.Mutex
	indexes map[indexKey]*index
	swept   time.Time
	active  map[string]activity // by board, since its index was last looked after

	passing sync.Mutex // held through a pass of Keep or Flush
	prunes  uint64     // of the file, at the last pass
	review  bool       // the next pass is to look at every board
	retryAt time.Time  // after a pass that failed

	writing sync.Mutex // held while files are written or removed
}

// Read calls fn with one state of the file, and with the boards' indexes as of that state. With a model they
// search its vectors too. Searches with none run side by side. If a stored index is damaged, fn is called again.
func (c *Cache) Read(file *store.Store, boards []string, model string, fn func(*store.Tx, Set) error) error {
	return c.use(boards, model, true, func(set Set) error {
		if set.model != "" {
			for _, x := range set.indexes {
				x.embedding.Lock()
				defer x.embedding.Unlock()
			}
		}
		for _, x := range set.indexes {
			x.updating.Lock() // before the transaction begins, or the index could be ahead of it
		}
		updated := sync.OnceFunc(func() {
			for _, x := range set.indexes {
				x.updating.Unlock()
			}
		})
		defer updated()
		return readCatching(file, func(tx *store.Tx) error {
			for _, x := range set.indexes {
				if _, exists := tx.Board(x.board); exists {
					if c.open(tx, x); !x.catchUp(context.Background(), tx) {
						return tx.Err()
					}
				}
				x.mu.RLock()
				defer x.mu.RUnlock()
			}
			updated()
			return fn(tx, set)
		})
	})
}

// readCatching is [store.Store.Read] for a function that may meet a [search.Damage].
func readCatching(file *store.Store, fn func(*store.Tx) error) error {
	return file.Read(func(tx *store.Tx) error { return search.CatchDamage(func() error { return fn(tx) }) })
}

// use calls fn with the boards' indexes. Whenever fn finds one damaged, it replaces that one and starts again.
// That ends, since an index that follows two damaged ones is built in memory.
func (c *Cache) use(boards []string, model string, searching bool, fn func(Set) error) error {
	for {
		set := c.acquire(boards, model, searching)
		err := fn(set)
		damage, damaged := errors.AsType[*search.Damage](err)
		if damaged {
			c.replace(set, filepath.Dir(damage.Path))
		}
		if c.release(set); !damaged {
			return err
		}
	}
}

// acquire returns each board's index once, in the order that locks are taken.
func (c *Cache) acquire(boards []string, model string, searching bool) (set Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.indexes == nil {
		c.indexes = map[indexKey]*index{}
	}
	if model != PostsOnly {
		set.model = model
	}
	for _, board := range slices.Compact(slices.Sorted(slices.Values(boards))) {
		key := indexKey{board, model == PostsOnly}
		if c.indexes[key] == nil {
			c.indexes[key] = newIndex(key)
		}
		x := c.indexes[key]
		if searching && !x.searched && !x.postsOnly {
			c.note(board, activity{}) // for the files that a kill may have left
		}
		x.users, x.searched = x.users+1, x.searched || searching
		set.indexes = append(set.indexes, x)
	}
	return set
}

// replace puts a new index in the place of the one that was opened from a folder.
func (c *Cache) replace(set Set, folder string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range set.indexes {
		if c.folderOf(x.board) == folder && c.indexes[x.indexKey] == x {
			next := newIndex(x.indexKey)
			next.damages, next.searched = x.damages+1, x.searched
			c.indexes[x.indexKey] = next
		}
	}
}

func (c *Cache) release(set Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, x := range set.indexes {
		x.users, x.used = x.users-1, time.Time{} // the next sweep sets it
		switch {
		case !x.searched && c.indexes[x.indexKey] == x:
			delete(c.indexes, x.indexKey)
		case x.searched && !x.postsOnly && x.unsaved.Load() >= minStored:
			c.note(x.board, activity{unsaved: true})
		}
	}
}

// DropIdle frees the indexes that have gone unused for long enough. Call it often.
func (c *Cache) DropIdle(now time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Sub(c.swept) > sweepEvery {
		c.swept = now
		maps.DeleteFunc(c.indexes, func(_ indexKey, x *index) bool {
			x.used = cmp.Or(x.used, now)
			return x.users == 0 && now.Sub(x.used) > min(time.Duration(x.size.Load())*keepPerEntry, keepAtMost)
		})
	}
}

// Clear frees every index, once the searches under way are done with it.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	clear(c.indexes)
}
