package search

import (
	"cmp"
	"slices"
)

// An Index is an inverted index. It keeps no text. The caller must lock it: many
// searches at once, or one change.
type Index struct {
	// A doc lives in a slot. Slots are handed out in order and reused only by
	// compact, so postings stay sorted by appending.
	records []record
	stats   []docStats
	slots   map[uint64]uint32

	terms   dictionary
	sources map[term][]uint32 // the live slots of each source, in reading order

	totalLength    int // of the live docs
	postings, dead int // postings in all, and those of removed docs
}

// A record is what the signals need of a doc.
type record struct {
	id       uint64
	line     int
	source   term // 0 for none
	postings int  // at least 1, so that removing empty docs also triggers compact
	links    []uint64
	names    []term // in order of mention
	vector   *vector
}

// docStats is what scoring reads for every posting. It is apart from the record
// so that many fit in a cache line, and is zero for a removed doc.
type docStats struct {
	length uint32 // in tokens, at least 1
	prior  float32
}

func (s docStats) live() bool { return s.length != 0 }

// New returns an empty index, which costs one small allocation.
func New() *Index { return &Index{} }

// Add makes d findable, in place of any doc with the same ID.
func (x *Index) Add(d Doc) { x.File(d.Card()) }

// File is [Index.Add] for a doc that is already tokenized.
func (x *Index) File(c Card) {
	x.Remove(c.id)
	if x.slots == nil {
		x.slots, x.sources = map[uint64]uint32{}, map[term][]uint32{}
	}
	slot, r := uint32(len(x.records)), c.record
	for _, t := range c.terms {
		if x.terms.count(t, slot) {
			r.postings++
		}
	}
	if r.source != 0 {
		x.sources[r.source] = slices.Insert(x.sources[r.source], x.position(&r), slot)
	}
	x.records = append(x.records, r)
	x.stats = append(x.stats, c.stats)
	x.slots[r.id] = slot
	x.totalLength += int(c.stats.length)
	x.postings += r.postings
}

// Remove forgets a doc. An unknown id is ignored.
func (x *Index) Remove(id uint64) {
	slot, ok := x.slots[id]
	if !ok {
		return
	}
	r := &x.records[slot]
	if r.source != 0 {
		at := x.position(r)
		x.sources[r.source] = slices.Delete(x.sources[r.source], at, at+1)
	}
	delete(x.slots, id)
	x.totalLength -= int(x.stats[slot].length)
	x.dead += r.postings
	x.records[slot], x.stats[slot] = record{}, docStats{}
	if x.dead*4 > x.postings {
		x.compact()
	}
}

// compact rebuilds the index without its removed docs. Waiting until they are
// a quarter of it makes the cost of a removal proportional to that doc's size.
func (x *Index) compact() {
	old := *x
	*x = Index{
		slots: map[uint64]uint32{}, sources: map[term][]uint32{},
		totalLength: old.totalLength, postings: old.postings - old.dead,
	}
	moved := make([]uint32, len(old.records))
	for slot, r := range old.records {
		if old.stats[slot].live() {
			moved[slot] = uint32(len(x.records))
			x.slots[r.id] = moved[slot]
			x.records = append(x.records, r)
			x.stats = append(x.stats, old.stats[slot])
		}
	}
	var kept []posting
	for t, at := range old.terms.locations {
		kept = kept[:0]
		for _, p := range old.terms.at(at) {
			if old.stats[p.slot()].live() {
				kept = append(kept, newPosting(moved[p.slot()], p.count()))
			}
		}
		if len(kept) > 0 {
			x.terms.put(t, kept...)
		}
	}
	for source, slots := range old.sources {
		for _, slot := range slots {
			x.sources[source] = append(x.sources[source], moved[slot])
		}
	}
}

// position returns where r stands, or would stand, among this index's docs of its source.
func (x *Index) position(r *record) int {
	at, _ := slices.BinarySearchFunc(x.sources[r.source], r, func(slot uint32, r *record) int {
		return readingOrder(&x.records[slot], r)
	})
	return at
}

func readingOrder(a, b *record) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.id, b.id))
}
