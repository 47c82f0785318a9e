package server

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// An index has a shelf for each group of entries that the same readers may see.
// A search is given only the shelves within its walls, so not even a word count
// can leak through the ranking.
type index struct {
	board string
	model string       // whose vectors it holds, if any
	users int          // guarded by the library
	used  time.Time    // so is this
	built atomic.Int64 // how many entries it has taken in

	turn   sync.Mutex // held to bring it up to date
	seq    uint64
	prunes uint64

	mu      sync.RWMutex                // only the holder of the turn takes it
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

func (x *index) shelfOf(e bb.Entry) *shelf {
	name := label{e.Kind, strings.Join(e.VisibleTo, " "), e.System}
	if x.shelves[e.Scope] == nil {
		x.shelves[e.Scope] = map[label]*shelf{}
	}
	if x.shelves[e.Scope][name] == nil {
		x.shelves[e.Scope][name] = &shelf{search.New(), map[bb.EntryID]bool{}}
	}
	return x.shelves[e.Scope][name]
}

// loadVectors takes in the vectors stored since it last looked, and returns the
// entries that still have none.
func (s *shelf) loadVectors(tx *store.Tx, model string) (unembedded []bb.EntryID) {
	for _, id := range slices.Sorted(maps.Keys(s.unembedded)) { // so they lie in memory as they are scanned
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
