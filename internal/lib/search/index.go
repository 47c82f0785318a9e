package search

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A Doc is what search knows of an entry. IDs are unique across indexes.
type Doc struct {
	ID                          uint64
	Text, Title, Author, Source string // all are searched; Text includes the data and tags
	Line                        int    // place in Source; neighbours are ordered by (Line, ID)
	Time                        time.Time
	Links                       []uint64 // docs that this one cites or corrects
}

// Tokenized is a doc that is ready for [Index.AddTokenized]. Making it is most of the
// work of indexing and needs no index, so many can be made in parallel.
type Tokenized struct {
	record
	stats docStats
	terms []term // one for each occurrence
}

// Tokenize tokenizes the doc.
func (d Doc) Tokenize() Tokenized {
	lang := languageOf(d.Text)
	headings := headingsIn(d.Title)
	c := Tokenized{
		record: record{id: d.ID, line: d.Line, postings: 1, links: slices.Clone(d.Links), names: clearNames(d.Text, lang), headings: headings},
		terms: slices.Concat(
			authorTerms(d.Author), dateTerms(d.Time), titleTerms(d.Title), definitionTerms(headings), pathTerms(d.Source), linkTerms(d.Links)),
	}
	c.terms = slices.Grow(c.terms, len(d.Text)/2)
	length := 1
	for _, text := range []string{d.Title, d.Text, d.Author, d.Source} {
		tokenize(text, func(t token) {
			switch {
			case t.class == stop, t.lang == european && lang == european: // neither makes a text longer
				c.terms = append(c.terms, t.term)
			case t.lang == anyLanguage || t.lang == lang:
				c.terms = append(c.terms, t.term)
				length++
			}
		})
	}
	if d.Source != "" {
		c.source = sourceField.term(d.Source)
	}
	c.stats = docStats{uint32(length), priorOf(d.Text, length)}
	return c
}

const (
	// halfPriorLength is the length in tokens at which the prior is 0.5.
	halfPriorLength = 6.0
	// questionFactor scales the prior of a doc that ends in a question mark.
	questionFactor = 0.85
)

// priorOf estimates how informative a text is, from 0 to 1. It multiplies the
// score, because BM25 alone favours very short docs, and ranks a question that
// echoes the query above its answer.
func priorOf(text string, length int) float32 {
	prior := float64(length) / (float64(length) + halfPriorLength)
	if last, _ := utf8.DecodeLastRuneInString(strings.TrimSpace(text)); strings.ContainsRune("?？؟", last) {
		prior *= questionFactor
	}
	return float32(prior)
}

func (d ref) prior() float64 { return float64(d.stats().prior) }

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
	headings []heading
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
func (x *Index) Add(d Doc) { x.AddTokenized(d.Tokenize()) }

// AddTokenized is [Index.Add] for a doc that is already tokenized.
func (x *Index) AddTokenized(c Tokenized) {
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

// A posting says how often the doc in a slot holds a term. Postings are most of
// an index, so both numbers share four bytes: that allows 67 million slots, and
// a count stops at 63, long after it has stopped moving a score.
type posting uint32

const (
	countBits = 6
	maxCount  = 1<<countBits - 1
)

func newPosting(slot, count uint32) posting { return posting(slot<<countBits | count) }

func (p posting) slot() uint32  { return uint32(p >> countBits) }
func (p posting) count() uint32 { return uint32(p & maxCount) }

// A dictionary maps terms to their postings, which are sorted by slot. In a
// small index most terms have just one, and a slice for each would double its size.
type dictionary struct {
	locations map[term]location
	singles   []posting
	lists     [][]posting
}

// A location is an index into singles or lists.
type location struct {
	at     uint32
	single bool
}

func (d *dictionary) at(p location) []posting {
	if p.single {
		return d.singles[p.at : p.at+1]
	}
	return d.lists[p.at]
}

// put makes a copy of list the postings of t.
func (d *dictionary) put(t term, list ...posting) {
	if d.locations == nil {
		d.locations = map[term]location{}
	}
	if len(list) == 1 {
		d.locations[t] = location{uint32(len(d.singles)), true}
		d.singles = append(d.singles, list[0])
		return
	}
	d.locations[t] = location{uint32(len(d.lists)), false}
	d.lists = append(d.lists, slices.Clone(list))
}

// count records one occurrence of t in the newest slot, and reports whether it
// is the first there.
func (d *dictionary) count(t term, slot uint32) bool {
	p, ok := d.locations[t]
	if !ok {
		d.put(t, newPosting(slot, 1))
		return true
	}
	list := d.at(p)
	switch last := &list[len(list)-1]; {
	case last.slot() == slot:
		*last = newPosting(slot, min(last.count()+1, maxCount))
		return false
	case p.single:
		d.put(t, *last, newPosting(slot, 1))
	default:
		d.lists[p.at] = append(list, newPosting(slot, 1))
	}
	return true
}
