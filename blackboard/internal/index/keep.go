package index

import (
	"context"
	"errors"
	"path/filepath"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

const (
	// minStored is how many entries a board needs for its index to be stored, and how many changes it takes for it to be
	// stored again. A search can index fewer in about a hundredth of a second.
	minStored = 256
	// A board is left alone while it is being written to, until maxWaiting entries are waiting.
	// That many take a second or two to index when the coordinator closes.
	maxWaiting = 50_000

	keepEvery = time.Second
	// keepAgainAfter follows a failure. Each try may fill the disk again for a moment.
	keepAgainAfter = time.Minute
)

// An activity is what has happened to a board in this process.
type activity struct {
	entries int  // written, moved or ended
	recent  bool // it has changed since the last pass
	unsaved bool // a search has done work that is worth storing
	wanted  bool // its index is to be built if there is none, whatever that takes
}

// note needs c.mu.
func (c *Cache) note(board string, more activity) {
	if c.active == nil {
		c.active = map[string]activity{}
	}
	a := c.active[board]
	c.active[board] = activity{a.entries + more.entries, a.recent || more.recent, a.unsaved || more.unsaved, a.wanted || more.wanted}
}

// Committed is told of the changes of each commit.
func (c *Cache) Committed(changes []bb.Change) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, change := range changes {
		c.note(change.Board, activity{entries: int(min(change.Entry, 1)), recent: true})
	}
}

// Keep returns a loop that keeps the stored indexes of changing boards close to them, until ctx ends.
// With all, it also builds those that are missing. A failure costs only time, and is passed to failed.
func (c *Cache) Keep(ctx context.Context, file *store.Store, all bool, failed func(error)) (loop func()) {
	c.passing.Lock()
	defer c.passing.Unlock()
	_ = file.Read(func(tx *store.Tx) error { c.prunes = tx.Prunes(); return nil }) // a pass will meet the error too
	c.review = all
	return func() {
		for timing.Sleep(ctx, keepEvery) == nil {
			if err := c.pass(ctx, file, false); err != nil {
				failed(err)
			}
		}
	}
}

// Flush does now what [Cache.Keep] would do later. It gives up when ctx ends.
func (c *Cache) Flush(ctx context.Context, file *store.Store) error { return c.pass(ctx, file, true) }

func (c *Cache) pass(ctx context.Context, file *store.Store, busyToo bool) (err error) {
	c.passing.Lock()
	defer c.passing.Unlock()
	var prunes uint64
	wait := c.Dir == "" || ctx.Err() != nil || time.Now().Before(c.retryAt)
	if err := file.Read(func(tx *store.Tx) error {
		prunes, wait = tx.Prunes(), wait || tx.HoldsErased() // or RemoveFiles would undo the work
		return nil
	}); err != nil || wait {
		return err
	}
	if c.review || prunes != c.prunes {
		err = c.reviewAll(file)
		c.prunes, c.review = prunes, err != nil
	}
	for board, a := range c.takeDue(busyToo) {
		if ctx.Err() != nil {
			break
		}
		if failure := errors.Join(c.update(ctx, file, board, a), c.tidy(file, board)); failure != nil {
			err = errors.Join(err, failure)
			c.mu.Lock()
			c.note(board, a) // so it is tried again
			c.mu.Unlock()
		}
	}
	if err != nil {
		c.retryAt = time.Now().Add(keepAgainAfter)
	}
	return err
}

// takeDue returns the boards that have come to rest or are far behind, and forgets their activity.
func (c *Cache) takeDue(busyToo bool) map[string]activity {
	c.mu.Lock()
	defer c.mu.Unlock()
	due := map[string]activity{}
	for board, a := range c.active {
		if busyToo || !a.recent || a.entries >= maxWaiting {
			due[board] = a
			delete(c.active, board)
		} else {
			a.recent = false
			c.active[board] = a
		}
	}
	return due
}

// reviewAll wants the index of every large board, and removes those of the others.
func (c *Cache) reviewAll(file *store.Store) error {
	folders := map[string]bool{}
	var unwanted []string
	err := file.Read(func(tx *store.Tx) error {
		for b := range tx.Boards() {
			if b.Entries >= minStored {
				folders[filepath.Base(c.folderOf(b.Name))] = true
				c.mu.Lock()
				c.note(b.Name, activity{wanted: true})
				c.mu.Unlock()
			}
		}
		for stamp := range tx.IndexStamps() {
			if !folders[filepath.Base(c.folderOf(stamp.Board))] {
				unwanted = append(unwanted, stamp.Board)
			}
		}
		return nil
	})
	if err == nil && unwanted != nil {
		err = file.Write(func(tx *store.Tx) error {
			for _, board := range unwanted {
				tx.PutIndexStamp(store.IndexStamp{Board: board})
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	return c.removeFromFolder(filepath.Join(c.Dir, folderName), func(name string) bool { return !folders[name] })
}

// update stores a board's index again, if it has fallen behind.
func (c *Cache) update(ctx context.Context, file *store.Store, board string, a activity) error {
	var due, mayBuild bool
	if err := file.Read(func(tx *store.Tx) error {
		b, _ := tx.Board(board)
		stamp, _, ok := c.stored(tx, board)
		due = (b.Entries >= minStored || ok) && (!ok || a.unsaved || stamp.Prunes != tx.Prunes() || isBehind(tx, stamp))
		// A command that posts one entry must not wait for a large board to be indexed.
		mayBuild = a.wanted || a.unsaved || a.entries >= minStored || b.Entries < 4*minStored
		return nil
	}); err != nil || !due {
		return err
	}
	return c.use([]string{board}, "", false, func(set Set) error {
		x := set.indexes[0]
		var (
			of    state
			write func(string) (search.Manifest, error)
		)
		x.updating.Lock()
		err := readCatching(file, func(tx *store.Tx) error {
			if c.open(tx, x); (x.state.seq != 0 || mayBuild) && x.catchUp(ctx, tx) {
				of, write = x.state, x.docs.Snapshot()
				x.unsaved.Store(0)
			}
			return nil
		})
		x.updating.Unlock()
		if err != nil || write == nil {
			return err
		}
		return c.save(file, board, of, write)
	})
}

func isBehind(tx *store.Tx, stamp store.IndexStamp) bool {
	changes := 0
	for range tx.Changes(stamp.Board, stamp.Seq) {
		if changes++; changes == minStored {
			return true
		}
	}
	return false
}
