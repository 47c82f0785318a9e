// Package index keeps the indexes that live in memory: those for searching boards, and
// one of the runs that have a task ready. They are derived data, built on first use and
// brought up to date from the change log before each later one.
package index

import (
	"iter"
	"maps"
	"runtime"
	"slices"
	"strings"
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
	batchBytes = 128 << 10
	// fieldBytes stands for an entry's labels, and for each of its tags and citations.
	fieldBytes = 100
)

// PostsOnly stands for a model to name an index that serves only [Set.Posts], and is far cheaper to build.
const PostsOnly = "\x00posts"

// An index of one board has a partition for each group of entries that the same readers
// may see. A search reads only the partitions that its reader may, so not even a word
// count can leak through the ranking.
type index struct {
	board string
	model string       // whose vectors it holds, if any
	users int          // guarded by the Cache
	used  time.Time    // guarded by the Cache
	added atomic.Int64 // how many entries it has indexed

	updating sync.Mutex
	seq      uint64
	prunes   uint64

	mu         sync.RWMutex                           // taken only while updating is held
	partitions map[string]map[partitionKey]*partition // by scope first
	posts      map[string][]bb.EntryID                // by scope, oldest first; see isPost

	ofRunsMu sync.Mutex
	ofRuns   map[bb.EntryID]*index // see ofRun
	ofReruns map[bb.EntryID]*index // see ofRerun
}

type partition struct {
	sample     bb.Entry // has the walls and kind of all its entries, and no text
	docs       *search.Index
	unembedded map[bb.EntryID]bool
}

type partitionKey struct {
	kind      string
	visibleTo string // roles, with spaces between
	system    bool
	inRun     bool
	unshared  bool // it has no scope, and is hidden from those who have one
}

func newIndex(board, model string) *index {
	return &index{
		board: board, model: model, partitions: map[string]map[partitionKey]*partition{},
		posts: map[string][]bb.EntryID{}, ofRuns: map[bb.EntryID]*index{}, ofReruns: map[bb.EntryID]*index{},
	}
}

func isUnshared(e bb.Entry) bool { return e.Scope == "" && !access.Shared(e) }

// isPost reports whether somebody posted e outside any run, as a message and not as part of a file.
// What is imported always has a key.
func isPost(e bb.Entry) bool {
	return e.Run == 0 && !e.System && e.Kind != bb.KindPassage && (e.Source == "" || e.Key == "")
}

func (x *index) partitionOf(e bb.Entry) *partition {
	key := partitionKey{e.Kind, strings.Join(e.VisibleTo, " "), e.System, e.Run != 0, isUnshared(e)}
	if x.partitions[e.Scope] == nil {
		x.partitions[e.Scope] = map[partitionKey]*partition{}
	}
	if x.partitions[e.Scope][key] == nil {
		sample := bb.Entry{Kind: e.Kind, Scope: e.Scope, VisibleTo: e.VisibleTo, System: e.System, Run: e.Run, Key: e.Key, Pinned: e.Pinned, Tags: e.Tags}
		x.partitions[e.Scope][key] = &partition{sample, search.New(), map[bb.EntryID]bool{}}
	}
	return x.partitions[e.Scope][key]
}

// visible returns the partitions of the given kinds that a reader sees. A nil reader sees all.
func (x *index) visible(reader *bb.Reader, kinds []string) (found []*partition) {
	scopes := maps.Keys(x.partitions)
	if reader != nil {
		scopes = slices.Values(access.Scopes(*reader))
	}
	for scope := range scopes {
		for key, p := range x.partitions[scope] {
			wanted := slices.Contains(kinds, key.kind) || len(kinds) == 0 && !key.system
			if wanted && (reader == nil || access.Sees(*reader, p.sample)) {
				found = append(found, p)
			}
		}
	}
	return found
}

// ofRun returns an index of the unshared entries of one run, which the scoped tasks of that run
// see. Few runs have such tasks, so it is built when one searches.
func (x *index) ofRun(tx *store.Tx, id bb.EntryID) *index {
	x.ofRunsMu.Lock()
	defer x.ofRunsMu.Unlock()
	if x.ofRuns[id] == nil {
		x.ofRuns[id] = newIndex(x.board, x.model)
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

// loadVectors loads the vectors stored since it last looked, and returns the
// entries that still have none.
func (p *partition) loadVectors(tx *store.Tx, model string) (unembedded []bb.EntryID) {
	for _, id := range slices.Sorted(maps.Keys(p.unembedded)) { // so they lie in memory as they are scanned
		vector, asked := tx.Vector(model, id)
		if !asked {
			unembedded = append(unembedded, id)
			continue
		}
		delete(p.unembedded, id)
		if len(vector) > 0 {
			p.docs.SetVector(uint64(id), vector)
		}
	}
	return unembedded
}

// catchUp brings the index to the state of tx. It waits for the searches under way
// only if it has something to change.
func (x *index) catchUp(tx *store.Tx) {
	if x.seq == 0 || x.prunes != tx.Prunes() || x.manyMoved(tx) { // a prune leaves no changes to follow
		x.prunes = tx.Prunes()
		x.mu.Lock()
		clear(x.partitions)
		clear(x.posts)
		clear(x.ofRuns)
		clear(x.ofReruns)
		x.mu.Unlock()
		x.addAll(without(tx, provenance.Replaced(tx), tx.Entries(x.board, 0, 0)))
	} else {
		x.addAll(without(tx, provenance.Replaced(tx), x.changed(tx)))
		x.catchUpReruns(tx)
	}
	x.seq = tx.Seq()
}

// changed yields the entries that have changed since the index last caught up, and those of each rerun that has delivered and of the runs that it replaced.
func (x *index) changed(tx *store.Tx) iter.Seq[bb.Entry] {
	return func(yield func(bb.Entry) bool) {
		for c := range tx.Changes(x.board, x.seq) {
			if e, found := tx.Entry(c.Entry); found && !yield(e) {
				return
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

// manyMoved reports whether so much of the board has moved that building afresh is quicker. To move
// one passage shifts the list of all those of its file.
func (x *index) manyMoved(tx *store.Tx) bool {
	const few = 1000
	if tx.Seq()-x.seq <= few {
		return false
	}
	moved := 0
	for c := range tx.Changes(x.board, x.seq) {
		if c.State == bb.EntryMoved {
			moved++
		}
	}
	board, _ := tx.Board(x.board)
	return moved > max(few, board.Entries/4)
}

// addAll indexes entries in their order, while other cores tokenize the batches ahead.
func (x *index) addAll(entries iter.Seq[bb.Entry]) {
	var (
		batch   []bb.Entry
		bytes   int
		pending []func() // each waits until its batch is tokenized, and adds it
	)
	for e := range entries {
		batch, bytes = append(batch, e), bytes+len(e.Text)+len(e.Data)+fieldBytes*(1+len(e.Tags)+len(e.Cites))
		if bytes < batchBytes {
			continue
		}
		full, docs := batch, make(chan []search.Tokenized, 1)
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
}

// tokenize leaves a blank for an entry that is not current.
func (x *index) tokenize(entries []bb.Entry) []search.Tokenized {
	docs := make([]search.Tokenized, len(entries))
	for i, e := range entries {
		if e.Current() && x.model != PostsOnly {
			docs[i] = protocol.SearchDoc(e).Tokenize()
		}
	}
	return docs
}

// add indexes the entries that are current, and removes the others.
func (x *index) add(entries []bb.Entry, docs []search.Tokenized) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.added.Add(int64(len(entries)))
	for i, e := range entries {
		if isPost(e) {
			x.updatePosts(e)
		}
		if x.model == PostsOnly {
			continue
		}
		if ofRun := x.ofRuns[e.Run]; ofRun != nil && isUnshared(e) {
			ofRun.add(entries[i:i+1], ofRun.tokenize(entries[i:i+1]))
		}
		p := x.partitionOf(e)
		if !e.Current() {
			p.docs.Remove(uint64(e.ID))
			delete(p.unembedded, e.ID)
			continue
		}
		p.docs.AddTokenized(docs[i])
		if x.model != "" {
			p.unembedded[e.ID] = true
		}
	}
}

func (x *index) updatePosts(e bb.Entry) {
	switch i, listed := slices.BinarySearch(x.posts[e.Scope], e.ID); {
	case e.Current() && !listed:
		x.posts[e.Scope] = slices.Insert(x.posts[e.Scope], i, e.ID)
	case !e.Current() && listed:
		x.posts[e.Scope] = slices.Delete(x.posts[e.Scope], i, i+1)
	}
}
