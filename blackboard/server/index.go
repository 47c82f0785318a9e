package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/search"
)

// keepIndexFor is how long the index of a board stays in memory unused.
const keepIndexFor = 2 * time.Minute

// A library holds the search indexes of the boards in use. They are derived
// data: built on first use, and brought up to date by each reader.
type library struct {
	mu      sync.Mutex
	indexes map[string]*index
	swept   time.Time
}

// An index has a shelf for each group of entries that the same readers may see.
// A search is given only the shelves within its walls, so not even a word count
// can leak through the ranking.
type index struct {
	board string
	used  time.Time // guarded by the library

	mu      sync.Mutex
	seq     uint64
	shelves map[string]map[shelf]*search.Index // by scope first
}

type shelf struct {
	kind      string
	visibleTo string // roles, with spaces between
	system    bool
}

// withIndexes calls fn with one state of the file and the boards' indexes as of
// that state.
func withIndexes[T any](r request, boards []string, fn func(*store.Tx, []*index) (T, error)) (T, error) {
	indexes := r.library.open(boards)
	for _, x := range indexes {
		x.mu.Lock() // before the transaction begins, or the index could be ahead of it
		defer x.mu.Unlock()
	}
	return read(r, func(tx *store.Tx) (T, error) {
		for _, x := range indexes {
			if _, err := findBoard(tx, x.board); err != nil {
				return *new(T), err
			}
			x.catchUp(tx)
		}
		return fn(tx, indexes)
	})
}

// open returns each board's index once, in the order that locks are taken.
func (l *library) open(boards []string) []*index {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.indexes == nil {
		l.indexes = map[string]*index{}
	}
	var indexes []*index
	for _, board := range slices.Compact(slices.Sorted(slices.Values(boards))) {
		if l.indexes[board] == nil {
			l.indexes[board] = &index{board: board, shelves: map[string]map[shelf]*search.Index{}}
		}
		l.indexes[board].used = time.Now()
		indexes = append(indexes, l.indexes[board])
	}
	return indexes
}

func (l *library) dropIdle(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > keepIndexFor/10 {
		l.swept = now
		maps.DeleteFunc(l.indexes, func(_ string, x *index) bool { return now.Sub(x.used) > keepIndexFor })
	}
}

func (x *index) catchUp(tx *store.Tx) {
	if x.seq == 0 {
		for e := range tx.Entries(x.board, 0, 0) {
			x.update(e)
		}
	} else {
		for c := range tx.Changes(x.board, x.seq) {
			if e, found := tx.Entry(c.Entry); found {
				x.update(e)
			}
		}
	}
	x.seq = tx.Seq()
}

func (x *index) update(e bb.Entry) {
	label := shelf{e.Kind, strings.Join(e.VisibleTo, " "), e.System}
	if x.shelves[e.Scope] == nil {
		x.shelves[e.Scope] = map[shelf]*search.Index{}
	}
	docs := x.shelves[e.Scope][label]
	if docs == nil {
		docs = search.New()
		x.shelves[e.Scope][label] = docs
	}
	if !e.Current() {
		docs.Remove(uint64(e.ID))
		return
	}
	doc := search.Doc{
		ID: uint64(e.ID), Text: strings.Join(append([]string{e.Content()}, e.Tags...), " "),
		Title: e.Title, Author: e.Author, Source: e.Source, Line: e.Line, Time: e.Time,
	}
	for _, id := range e.Cites {
		doc.Links = append(doc.Links, uint64(id))
	}
	docs.Add(doc)
}

// within returns the shelves that a query may see.
func (x *index) within(q bb.Query) []*search.Index {
	var scopes []string
	if q.As != nil {
		scopes = scopesOf(*q.As)
	} else {
		scopes = slices.Collect(maps.Keys(x.shelves))
	}
	var visible []*search.Index
	for _, scope := range scopes {
		for label, docs := range x.shelves[scope] {
			wanted := slices.Contains(q.Kinds, label.kind) || len(q.Kinds) == 0 && !label.system
			if wanted && (q.As == nil || bb.Entry{VisibleTo: strings.Fields(label.visibleTo)}.OpenTo(q.As.Role)) {
				visible = append(visible, docs)
			}
		}
	}
	return visible
}

func scopesOf(reader bb.Reader) []string { return slices.Compact([]string{"", reader.Scope}) }
