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
	indexes map[[2]string]*index // by board and model
	swept   time.Time
}

// An index has a shelf for each group of entries that the same readers may see.
// A search is given only the shelves within its walls, so not even a word count
// can leak through the ranking.
type index struct {
	board string
	model string    // whose vectors it holds, if any
	used  time.Time // guarded by the library

	mu      sync.Mutex
	seq     uint64
	shelves map[string]map[label]*shelf // by scope first
}

func newIndex(board, model string) *index {
	return &index{board: board, model: model, shelves: map[string]map[label]*shelf{}}
}

type shelf struct {
	docs       *search.Index
	unembedded map[bb.EntryID]bool
}

type label struct {
	kind      string
	visibleTo string // roles, with spaces between
	system    bool
}

// withIndexes calls fn with one state of the file and the boards' indexes as of
// that state.
func withIndexes[T any](r request, boards []string, model string, fn func(*store.Tx, []*index) (T, error)) (T, error) {
	indexes := r.library.open(boards, model)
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
func (l *library) open(boards []string, model string) []*index {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.indexes == nil {
		l.indexes = map[[2]string]*index{}
	}
	var indexes []*index
	for _, board := range slices.Compact(slices.Sorted(slices.Values(boards))) {
		key := [2]string{board, model}
		if l.indexes[key] == nil {
			l.indexes[key] = newIndex(board, model)
		}
		l.indexes[key].used = time.Now()
		indexes = append(indexes, l.indexes[key])
	}
	return indexes
}

func (l *library) dropIdle(now time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if now.Sub(l.swept) > keepIndexFor/10 {
		l.swept = now
		maps.DeleteFunc(l.indexes, func(_ [2]string, x *index) bool { return now.Sub(x.used) > keepIndexFor })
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
	name := label{e.Kind, strings.Join(e.VisibleTo, " "), e.System}
	if x.shelves[e.Scope] == nil {
		x.shelves[e.Scope] = map[label]*shelf{}
	}
	s := x.shelves[e.Scope][name]
	if s == nil {
		s = &shelf{search.New(), map[bb.EntryID]bool{}}
		x.shelves[e.Scope][name] = s
	}
	if !e.Current() {
		s.docs.Remove(uint64(e.ID))
		delete(s.unembedded, e.ID)
		return
	}
	if x.model != "" {
		s.unembedded[e.ID] = true
	}
	doc := search.Doc{
		ID: uint64(e.ID), Text: strings.Join(append([]string{e.Content()}, e.Tags...), " "),
		Title: e.Title, Author: e.Author, Source: e.Source, Line: e.Line, Time: e.Time,
	}
	for _, id := range e.Cites {
		doc.Links = append(doc.Links, uint64(id))
	}
	s.docs.Add(doc)
}

// loadVectors takes in the vectors stored since it last looked, and returns the
// entries that still have none.
func (s *shelf) loadVectors(tx *store.Tx, model string) (unembedded []bb.EntryID) {
	for id := range s.unembedded {
		vector, asked := tx.Vector(model, id)
		if !asked {
			unembedded = append(unembedded, id)
			continue
		}
		delete(s.unembedded, id)
		if len(vector) > 0 {
			s.docs.SetVector(uint64(id), vector)
		}
	}
	return unembedded
}

// within returns the shelves that a query may see.
func (x *index) within(q bb.Query) []*shelf {
	var scopes []string
	if q.As != nil {
		scopes = scopesOf(*q.As)
	} else {
		scopes = slices.Collect(maps.Keys(x.shelves))
	}
	var visible []*shelf
	for _, scope := range scopes {
		for name, s := range x.shelves[scope] {
			if name.answers(q) {
				visible = append(visible, s)
			}
		}
	}
	return visible
}

func (l label) answers(q bb.Query) bool {
	if wanted := slices.Contains(q.Kinds, l.kind) || len(q.Kinds) == 0 && !l.system; !wanted || q.As == nil {
		return wanted
	}
	// A digest may hold inputs from beyond the wall, which were given to one task.
	private := l.system && l.kind == bb.KindDigest
	return !private && bb.Entry{VisibleTo: strings.Fields(l.visibleTo)}.OpenTo(q.As.Role)
}

func scopesOf(reader bb.Reader) []string { return slices.Compact([]string{"", reader.Scope}) }
