// Package index keeps the indexes for searching boards, and one of the runs that have a task ready. They are derived
// data, brought up to date from the change log before each use. A large board's search index is also stored in files.
package index

import (
	"context"
	"iter"
	"maps"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/search"
)

const (
	// batchBytes is how much of a board one goroutine tokenizes at a time.
	batchBytes = 512 << 10
	// fieldBytes stands for an entry's labels, and for each of its tags and citations.
	fieldBytes = 100
)

// PostsOnly stands for a model to name an index that serves only [Set.Posts], and is far cheaper to build.
const PostsOnly = "\x00posts"

type indexKey struct {
	board     string
	postsOnly bool
}

// An index has the current entries of one board.
type index struct {
	indexKey
	damages int // how many indexes in a row before it met a [search.Damage]

	// The Cache guards these.
	users    int
	used     time.Time
	searched bool // it is not in the cache only to be stored

	size    atomic.Int64 // how many entries it had when it last caught up
	unsaved atomic.Int64 // how many entries it has read since it was opened or stored

	embedding sync.Mutex // held through a search with a model, which loads vectors

	updating sync.Mutex
	state    state

	mu   sync.RWMutex // taken only while updating is held
	docs *search.Index

	ofRunsMu sync.Mutex
	ofRuns   map[bb.EntryID]*index // see ofRun
	ofReruns map[bb.EntryID]*index // see ofRerun
}

// A state is how far the file had come. It is zero for an index that has yet to be built.
type state struct{ seq, prunes, erasures uint64 }

func stateOf(tx *store.Tx) state { return state{tx.Seq(), tx.Prunes(), tx.Erasures()} }

func newIndex(key indexKey) *index {
	return &index{indexKey: key, docs: new(search.Index), ofRuns: map[bb.EntryID]*index{}, ofReruns: map[bb.EntryID]*index{}}
}

// ofRun returns an index of the unshared entries of one run, which the scoped tasks of that run
// see. Few runs have such tasks, so it is built when one searches.
func (x *index) ofRun(tx *store.Tx, id bb.EntryID) *index {
	x.ofRunsMu.Lock()
	defer x.ofRunsMu.Unlock()
	if x.ofRuns[id] == nil {
		x.ofRuns[id] = newIndex(x.indexKey)
		x.ofRuns[id].addAll(func(yield func(bb.Entry) bool) {
			for e := range tx.Entries(x.board, id, 0) {
				if isUnshared(e) && !yield(e) {
					return
				}
			}
		})
	}
	return x.ofRuns[id]
}

// change calls fn once the searches under way are done.
func (x *index) change(fn func()) {
	x.mu.Lock()
	defer x.mu.Unlock()
	fn()
}

// catchUp brings the index to the state of tx, and reports whether it got there. If not, the next call does the
// same work again. It waits for the searches under way only if it has something to change.
func (x *index) catchUp(ctx context.Context, tx *store.Tx) bool {
	now := stateOf(tx)
	if now == x.state {
		return true
	}
	if now.erasures != x.state.erasures { // entries that stay may have lost citations
		x.change(func() { x.docs, x.state = new(search.Index), state{} })
	}
	replaced := provenance.Replaced(tx)
	if x.state.seq != 0 && x.addAll(x.reading(ctx, without(tx, replaced, x.changed(tx)))) {
		x.catchUpReruns(tx)
	}
	if x.state.seq == 0 || now.prunes != x.state.prunes { // a prune leaves no changes to follow
		x.reconcile(x.reading(ctx, without(tx, replaced, tx.Entries(x.board, 0, 0))), func() bool { return ctx.Err() == nil && tx.Err() == nil })
	}
	if ctx.Err() != nil || tx.Err() != nil {
		return false
	}
	x.state = now
	x.size.Store(int64(x.docs.Len()))
	return true
}

// reading counts the entries, and stops with ctx.
func (x *index) reading(ctx context.Context, entries iter.Seq[bb.Entry]) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		for e := range entries {
			if x.unsaved.Add(1); ctx.Err() != nil || !yield(e) {
				return
			}
		}
	}
}

// reconcile makes the index hold the current ones of all the board's entries. It tokenizes only those that it lacks.
func (x *index) reconcile(all iter.Seq[bb.Entry], sawAll func() bool) {
	x.change(func() { clear(x.ofRuns); clear(x.ofReruns) })
	unseen := x.docs.IDs()
	x.addAll(func(yield func(bb.Entry) bool) {
		for e := range all {
			switch {
			case !e.Current():
			case unseen[uint64(e.ID)]:
				delete(unseen, uint64(e.ID))
			case !yield(e):
				return
			}
		}
	})
	if sawAll() {
		x.change(func() { x.docs.Remove(slices.Collect(maps.Keys(unseen))...) })
	}
}

// changed yields the entries that have changed since the index last caught up, and those of each rerun that has delivered and of the runs that it replaced.
func (x *index) changed(tx *store.Tx) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		seen := map[bb.EntryID]bool{0: true}
		for c := range tx.Changes(x.board, x.state.seq) {
			if !seen[c.Entry] {
				seen[c.Entry] = true
				if e, found := tx.Entry(c.Entry); found && !yield(e) {
					return
				}
			}
			if c.Replaces && !yieldRun(tx, c.Run, yield) {
				return
			}
			for _, id := range tx.Replaced(c) {
				if !yieldRun(tx, id, yield) {
					return
				}
				if run, _ := tx.Run(id); run.Delivered() {
					break // it had replaced the others
				}
			}
		}
	}
}

// yieldRun yields the entries of a run, and the passages of its items.
func yieldRun(tx *store.Tx, id bb.EntryID, yield func(bb.Entry) bool) bool {
	for e := range tx.Entries("", id, 0) {
		entries := slices.Values([]bb.Entry{e})
		if run, key := access.ItemOf(e.Scope); run == id && key == e.Key {
			entries = tx.Keyed(e.Board, e.Scope)
		}
		for e := range entries {
			if !yield(e) {
				return false
			}
		}
	}
	return true
}

// without yields the entries, and as retracted those that are being pruned or are hidden.
func without(tx *store.Tx, hidden func(bb.Entry) bool, entries iter.Seq[bb.Entry]) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		for e := range entries {
			if e.Retracted = e.Retracted || hidden(e) || tx.BeingPruned(e); !yield(e) {
				return
			}
		}
	}
}

// addAll indexes entries in their order, while other cores tokenize the batches ahead. It reports whether there were any.
func (x *index) addAll(entries iter.Seq[bb.Entry]) (some bool) {
	var (
		batch   []bb.Entry
		bytes   int
		pending []func() // each waits until its batch is tokenized, and adds it
	)
	for e := range entries {
		if some = true; x.postsOnly && !isPost(e) {
			continue
		}
		batch, bytes = append(batch, e), bytes+len(e.Text)+len(e.Data)+fieldBytes*(1+len(e.Tags)+len(e.Cites))
		if bytes < batchBytes {
			continue
		}
		full, docs := batch, make(chan search.Batch, 1)
		go func() { docs <- x.tokenize(full) }()
		batch, bytes, pending = nil, 0, append(pending, func() { x.add(full, <-docs) })
		if len(pending) > 2*runtime.GOMAXPROCS(0) {
			pending[0]()
			pending = slices.Delete(pending, 0, 1)
		}
	}
	for _, add := range pending {
		add()
	}
	if len(batch) > 0 {
		x.add(batch, x.tokenize(batch))
	}
	return some
}

// tokenize leaves out the entries that are not current.
func (x *index) tokenize(entries []bb.Entry) search.Batch {
	docs := make([]search.Doc, 0, len(entries))
	for _, e := range entries {
		if !e.Current() {
			continue
		}
		doc := search.Doc{ID: uint64(e.ID)}
		if !x.postsOnly {
			doc = protocol.SearchDoc(e)
		}
		doc.Class, doc.Scope = classOf(e), e.Scope
		docs = append(docs, doc)
	}
	return search.NewBatch(docs)
}

// add indexes the entries that are current, which the batch has, and removes the others.
func (x *index) add(entries []bb.Entry, current search.Batch) {
	x.mu.Lock()
	defer x.mu.Unlock()
	var ended []uint64
	ofRuns := map[*index][]bb.Entry{}
	for _, e := range entries {
		if !e.Current() {
			ended = append(ended, uint64(e.ID))
		}
		if ofRun := x.ofRuns[e.Run]; ofRun != nil && isUnshared(e) {
			ofRuns[ofRun] = append(ofRuns[ofRun], e)
		}
	}
	x.docs.Remove(ended...)
	x.docs.AddBatch(current)
	for ofRun, entries := range ofRuns {
		ofRun.add(entries, ofRun.tokenize(entries))
	}
}
