package search

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"sort"
	"strings"
)

// A segment indexes some docs in one run of bytes that never changes. Each doc has a slot, and slots are in order
// of class, scope and ID. So a group, which is the docs of one class and scope, is a range of slots, and
// what a reader may see of a term's postings is a few slices of them.
type segment struct {
	layout
	data *data

	stats   []docStats           // by slot
	total   totals               // of the stats
	removed []uint32             // the slots whose stats are zero
	vectors map[string][]*vector // by model, then slot; never stored
}

// A layout says where a segment's columns are. Its exported fields are stored.
type layout struct {
	Bytes   int
	Classes []classGroups

	Groups  column[group]
	Stats   column[docStats]
	Records column[record] // has one more, for where the last details end
	Details column[term]

	Terms   dictionary
	IDs     dictionary
	Sources dictionary // postings are by group, and then in reading order
}

// classGroups is the range of groups that have one class.
type classGroups struct {
	Name     string
	From, To uint32
}

type group struct {
	scope    scopeHash
	from, to uint32 // slots
}

func (h scopeHash) compare(other scopeHash) int { return bytes.Compare(h[:], other[:]) }

func openSegment(l layout, d *data) *segment {
	stats := slices.Clone(l.Stats.all(d))
	return &segment{layout: l, data: d, stats: stats, total: totalsOf(stats), vectors: map[string][]*vector{}}
}

// totals are the number of some live docs, and the sum of their lengths.
type totals struct{ docs, length int }

func totalsOf(stats []docStats) (t totals) {
	for _, s := range stats {
		t.docs, t.length = t.docs+int(min(s.length, 1)), t.length+int(s.length)
	}
	return t
}

func (t totals) minus(other totals) totals {
	return totals{t.docs - other.docs, t.length - other.length}
}

func (s *segment) group(i uint32) *group { return &s.Groups.slice(s.data, int(i), int(i)+1)[0] }

func (s *segment) record(slot uint32) *record {
	return &s.Records.slice(s.data, int(slot), int(slot)+1)[0]
}

func (s *segment) details(slot uint32) details {
	return s.Details.slice(s.data, int(s.record(slot).at), int(s.record(slot+1).at))
}

func (s *segment) remove(slot uint32) {
	if s.stats[slot].live() {
		s.total = s.total.minus(totalsOf(s.stats[slot : slot+1]))
		s.stats[slot], s.removed = docStats{}, append(s.removed, slot)
	}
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

// within returns the postings in a range of slots, which must be whole groups.
func within(list []posting, from, to uint32) []posting {
	if len(list) > 0 && list[0].slot() < from {
		list = list[sort.Search(len(list), func(i int) bool { return list[i].slot() >= from }):]
	}
	if len(list) > 0 && list[len(list)-1].slot() >= to {
		list = list[:sort.Search(len(list), func(i int) bool { return list[i].slot() >= to })]
	}
	return list
}

// A dictionary maps keys to their postings, which are sorted by slot.
type dictionary struct {
	Keys     column[term] // sorted
	Lasts    column[term] // the last of each keysPerRange keys, so that a lookup reads one such range
	Starts   column[uint32]
	Postings column[posting]
}

const keysPerRange = 128

// seek returns the range of keys in which a key belongs, where that range starts, and the place in it of the first
// key that is no lower. The range is empty if there is no such key.
func (d *dictionary) seek(in *data, key term) (held []term, from, at int) {
	lasts := d.Lasts.all(in)
	i, _ := slices.BinarySearch(lasts, key)
	if i == len(lasts) {
		return nil, 0, 0
	}
	from = i * keysPerRange
	held = d.Keys.slice(in, from, min(from+keysPerRange, d.Keys.Len))
	if i > 0 { // keys are spread evenly, so a guess and a few steps touch less memory than a binary search
		at = int(float64(key-lasts[i-1]) / float64(lasts[i]-lasts[i-1]) * float64(len(held)-1))
	}
	for held[at] < key {
		at++
	}
	for at > 0 && held[at-1] >= key {
		at--
	}
	return held, from, at
}

func (d *dictionary) postings(in *data, i int) []posting {
	starts := d.Starts.slice(in, i, i+2)
	return d.Postings.slice(in, int(starts[0]), int(starts[1]))
}

func (d *dictionary) find(in *data, key term) []posting {
	if held, from, at := d.seek(in, key); held != nil && held[at] == key {
		return d.postings(in, from+at)
	}
	return nil
}

// findAll is find for many keys, which must be sorted. It yields the index of each that is there, with
// its postings. A long query has about as many terms as a small segment, so it reads each range only once.
func (d *dictionary) findAll(in *data, keys []term) iter.Seq2[int, []posting] {
	return func(yield func(int, []posting) bool) {
		for next := 0; next < len(keys); {
			held, from, at := d.seek(in, keys[next])
			if held == nil {
				return
			}
			for ; next < len(keys) && keys[next] <= held[len(held)-1]; next++ {
				for held[at] < keys[next] {
					at++
				}
				if held[at] == keys[next] && !yield(next, d.postings(in, from+at)) {
					return
				}
			}
		}
	}
}

// A table is a dictionary that is being made or read in order. The postings of keys[i] end at ends[i].
type table struct {
	keys     []term
	ends     []uint32
	postings []posting
}

func (d *dictionary) table(in *data) table {
	return table{d.Keys.all(in), d.Starts.all(in)[1:], d.Postings.all(in)}
}

// close gives a key the postings that have been appended since the last, if there are any.
func (t *table) close(key term) {
	if len(t.postings) > t.start(len(t.keys)) {
		t.keys, t.ends = append(t.keys, key), append(t.ends, uint32(len(t.postings)))
	}
}

func (t *table) start(i int) int {
	if i == 0 {
		return 0
	}
	return int(t.ends[i-1])
}

func (t *table) size() int { return 13*len(t.keys) + 4*len(t.postings) }

func (t *table) appendTo(out *[]byte) dictionary {
	var lasts []term
	for keys := range slices.Chunk(t.keys, keysPerRange) {
		lasts = append(lasts, keys[len(keys)-1])
	}
	return dictionary{
		Lasts: appendColumn(out, lasts), Keys: appendColumn(out, t.keys),
		Starts: appendColumn(out, []uint32{0}, t.ends), Postings: appendColumn(out, t.postings),
	}
}

// slotOrder is the order of the rows of a segment.
func slotOrder(a, b *row) int {
	if a.class != b.class {
		return strings.Compare(a.class, b.class)
	}
	if a.scope != b.scope {
		return a.scope.compare(b.scope)
	}
	return cmp.Compare(a.id, b.id)
}

// newSegment lays out rows, which are in slotOrder, and their terms.
func newSegment(rows []*row, terms table) *segment {
	var (
		l       layout
		groups  []group
		lists   []term
		stats   = make([]docStats, len(rows))
		records = make([]record, len(rows)+1)
	)
	for slot, r := range rows {
		newClass := slot == 0 || r.class != rows[slot-1].class
		if newClass {
			l.Classes = append(l.Classes, classGroups{Name: r.class, From: uint32(len(groups))})
		}
		if newClass || r.scope != rows[slot-1].scope {
			groups = append(groups, group{scope: r.scope, from: uint32(slot)})
		}
		l.Classes[len(l.Classes)-1].To, groups[len(groups)-1].to = uint32(len(groups)), uint32(slot+1)
		records[slot], stats[slot] = record{r.id, r.line, r.source, uint32(len(groups) - 1), uint32(len(lists))}, r.stats
		lists = append(lists, r.details...)
	}
	records[len(rows)].at = uint32(len(lists))
	ids := tableOf(records[:len(rows)], func(r *record) (term, bool) { return term(r.id), true })
	sources := tableOf(records[:len(rows)], func(r *record) (term, bool) { return r.source, r.source != 0 })

	out := make([]byte, 0, 200+24*len(groups)+40*len(records)+8*len(lists)+ids.size()+sources.size()+terms.size())
	l.Groups, l.Stats = appendColumn(&out, groups), appendColumn(&out, stats)
	l.Records, l.Details = appendColumn(&out, records), appendColumn(&out, lists)
	l.IDs, l.Sources, l.Terms = ids.appendTo(&out), sources.appendTo(&out), terms.appendTo(&out)
	l.Bytes = len(out)
	return openSegment(l, inMemory(out))
}

// tableOf lists the records that have a key under it, by group and then in reading order.
func tableOf(records []record, keyOf func(*record) (term, bool)) (t table) {
	type keyed struct {
		key  term
		slot uint32
	}
	all := make([]keyed, 0, len(records))
	for slot := range records {
		if key, ok := keyOf(&records[slot]); ok {
			all = append(all, keyed{key, uint32(slot)})
		}
	}
	slices.SortFunc(all, func(a, b keyed) int {
		if a.key != b.key {
			return cmp.Compare(a.key, b.key)
		}
		return cmp.Or(cmp.Compare(records[a.slot].group, records[b.slot].group), readingOrder(&records[a.slot], &records[b.slot]))
	})
	for i, k := range all {
		if t.postings = append(t.postings, newPosting(k.slot, 1)); i+1 == len(all) || all[i+1].key != k.key {
			t.close(k.key)
		}
	}
	return t
}
