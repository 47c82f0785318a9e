package search

import (
	"cmp"
	"slices"
	"time"
)

// A Doc is what search knows of an entry. IDs are unique across indexes.
type Doc struct {
	ID                          uint64
	Text, Title, Author, Source string
	Line                        int // place in Source; neighbours are ordered by (Line, ID)
	Time                        time.Time
	Links                       []uint64 // docs that this one cites or corrects
}

// An Index holds the docs behind one wall. It keeps none of their text. The
// caller locks: many searches at once, or one change.
type Index struct {
	// A doc lives in a slot. Slots are handed out in order and reused only by
	// compact, so postings stay sorted by appending.
	records []record
	lengths []uint32 // in words, at least 1; 0 marks the slot of a removed doc
	slots   map[uint64]uint32

	postings map[term][]posting
	sources  map[term][]uint32 // the live slots of each source, in reading order

	totalLength int // of the live docs
	held, dead  int // postings in all, and those of removed docs
}

type record struct {
	id       uint64
	line     int
	source   term // 0 for none
	postings int
	links    []uint64
	names    []term
	title    []term
	vector   vector
}

// A posting says how often the doc in a slot holds a term.
type posting struct {
	slot, count uint32
}

// New returns an empty index, which costs one small allocation.
func New() *Index { return &Index{} }

// Add makes d findable, in place of any doc with the same ID.
func (x *Index) Add(d Doc) {
	x.Remove(d.ID)
	if x.slots == nil {
		x.slots, x.postings, x.sources = map[uint64]uint32{}, map[term][]posting{}, map[term][]uint32{}
	}
	slot := uint32(len(x.records))
	r := record{id: d.ID, line: d.Line, links: slices.Clone(d.Links)}
	post := func(t term) {
		list := x.postings[t]
		if last := len(list) - 1; last >= 0 && list[last].slot == slot {
			list[last].count++
			return
		}
		x.postings[t] = append(list, posting{slot, 1})
		r.postings++
	}

	length := 1
	for _, text := range []string{d.Title, d.Text, d.Author, d.Source} {
		tokenize(text, func(t token) {
			post(t.term)
			if t.class != stop {
				length++
			}
		})
	}
	for _, id := range d.Links {
		post(linkTo(id))
	}
	if d.Source != "" {
		r.source = sourceSpace.term(d.Source)
		x.sources[r.source] = slices.Insert(x.sources[r.source], x.place(&r), slot)
	}

	x.records = append(x.records, r)
	x.lengths = append(x.lengths, uint32(length))
	x.slots[d.ID] = slot
	x.totalLength += length
	x.held += r.postings + 1
}

// Remove forgets a doc. An unknown id is ignored.
func (x *Index) Remove(id uint64) {
	slot, ok := x.slots[id]
	if !ok {
		return
	}
	r := &x.records[slot]
	if r.source != 0 {
		at := x.place(r)
		x.sources[r.source] = slices.Delete(x.sources[r.source], at, at+1)
	}
	delete(x.slots, id)
	x.totalLength -= int(x.lengths[slot])
	x.dead += r.postings + 1
	x.records[slot], x.lengths[slot] = record{}, 0
	if x.dead*4 > x.held {
		x.compact()
	}
}

// compact rebuilds the index without its removed docs. Waiting until they are
// a quarter of it makes the cost of a removal proportional to that doc's size.
func (x *Index) compact() {
	old := *x
	*x = Index{
		slots: map[uint64]uint32{}, postings: map[term][]posting{}, sources: map[term][]uint32{},
		totalLength: old.totalLength, held: old.held - old.dead,
	}
	moved := make([]uint32, len(old.records))
	for slot, r := range old.records {
		if old.lengths[slot] != 0 {
			moved[slot] = uint32(len(x.records))
			x.slots[r.id] = moved[slot]
			x.records = append(x.records, r)
			x.lengths = append(x.lengths, old.lengths[slot])
		}
	}
	for t, list := range old.postings {
		kept := list[:0]
		for _, p := range list {
			if old.lengths[p.slot] != 0 {
				kept = append(kept, posting{moved[p.slot], p.count})
			}
		}
		if len(kept) > 0 {
			x.postings[t] = slices.Clone(kept)
		}
	}
	for source, slots := range old.sources {
		for _, slot := range slots {
			x.sources[source] = append(x.sources[source], moved[slot])
		}
	}
}

// place returns where r stands, or would stand, among this index's docs of its source.
func (x *Index) place(r *record) int {
	at, _ := slices.BinarySearchFunc(x.sources[r.source], r, func(slot uint32, r *record) int {
		return readingOrder(&x.records[slot], r)
	})
	return at
}

func readingOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id))
}

// live counts the postings whose docs have not been removed.
func (x *Index) live(list []posting) int {
	if x.dead == 0 {
		return len(list)
	}
	n := 0
	for _, p := range list {
		if x.lengths[p.slot] != 0 {
			n++
		}
	}
	return n
}
