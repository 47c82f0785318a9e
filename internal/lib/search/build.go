package search

import (
	"cmp"
	"math"
	"slices"
	"sync"
)

// NewBatch tokenizes docs. Of several with one ID, the last counts.
func NewBatch(docs []Doc) Batch {
	last := make(map[uint64]int, len(docs))
	for i, d := range docs {
		last[d.ID] = i
	}
	rows := make([]*row, 0, len(last))
	for i, d := range docs {
		if last[d.ID] == i {
			rows = append(rows, &row{record: record{id: d.ID}, class: d.Class, scope: hashScope(d.Scope)})
		}
	}
	slices.SortFunc(rows, slotOrder)

	v := inverters.Get().(*inverter)
	defer v.release()
	for slot, r := range rows {
		found := docs[last[r.id]].analyse(func(t term) { v.count(t, uint32(slot)) })
		r.record, r.stats, r.details = found.record, found.stats, found.details
	}
	return Batch{newSegment(rows, v.table())}
}

// An inverter turns the terms of each doc into the docs of each term.
type inverter struct {
	terms flatMap[term, termTally] // a term's position is its number
	found []numberedPosting        // in order of slot
}

type termTally struct {
	docs   uint32
	latest uint32 // an index into found
}

type numberedPosting struct {
	number uint32
	posting
}

var inverters = sync.Pool{New: func() any { return new(inverter) }}

func (v *inverter) release() {
	if len(v.terms.keys) <= smallMap {
		v.terms.clear()
		v.found = v.found[:0]
		inverters.Put(v)
	}
}

// count records one occurrence of t. Slots must come in order.
func (v *inverter) count(t term, slot uint32) {
	number := v.terms.add(t)
	tally := &v.terms.values[number]
	if tally.docs > 0 {
		if p := &v.found[tally.latest].posting; p.slot() == slot {
			*p = newPosting(slot, min(p.count()+1, maxCount))
			return
		}
	}
	tally.docs, tally.latest = tally.docs+1, uint32(len(v.found))
	v.found = append(v.found, numberedPosting{uint32(number), newPosting(slot, 1)})
}

func (v *inverter) table() table {
	keys, numbers := sortTerms(v.terms.keys)
	t := table{keys, make([]uint32, len(keys)), make([]posting, len(v.found))}
	next, end := make([]uint32, len(keys)), uint32(0) // where each term's next posting goes
	for i, number := range numbers {
		next[number], end = end, end+v.terms.values[number].docs
		t.ends[i] = end
	}
	for _, f := range v.found {
		t.postings[next[f.number]] = f.posting
		next[f.number]++
	}
	return t
}

// A mergeInput is one segment of a merge.
type mergeInput struct {
	*segment
	terms table
	next  int      // of its keys
	moved []uint32 // the new slot of each live one
}

// merge returns a segment with the live docs of others.
func merge(segments []*segment) *segment {
	inputs := make([]mergeInput, len(segments))
	for i, s := range segments {
		inputs[i] = mergeInput{segment: s, terms: s.Terms.table(s.data), moved: make([]uint32, len(s.stats))}
	}
	// Oldest first, since the postings of each then tend to follow those before.
	slices.SortFunc(inputs, func(a, b mergeInput) int { return cmp.Compare(a.record(0).id, b.record(0).id) })
	merged := newSegment(mergeRows(inputs), mergeTerms(inputs))
	for _, in := range inputs {
		for model, vectors := range in.vectors {
			kept := merged.vectorsOf(model)
			for slot, v := range vectors {
				if in.stats[slot].live() {
					kept[in.moved[slot]] = v
				}
			}
		}
	}
	return merged
}

// mergeRows returns the live rows in their new order, and sets where each has moved.
func mergeRows(inputs []mergeInput) []*row {
	type movingRow struct {
		row
		to *uint32
	}
	var moving []*movingRow
	for _, in := range inputs {
		all := make([]movingRow, len(in.stats))
		for _, c := range in.Classes {
			for _, g := range in.Groups.slice(in.data, int(c.From), int(c.To)) {
				for slot := g.from; slot < g.to; slot++ {
					if in.stats[slot].live() {
						all[slot] = movingRow{row{*in.record(slot), c.Name, g.scope, in.stats[slot], in.details(slot)}, &in.moved[slot]}
						moving = append(moving, &all[slot])
					}
				}
			}
		}
	}
	slices.SortFunc(moving, func(a, b *movingRow) int { return slotOrder(&a.row, &b.row) })
	rows := make([]*row, len(moving))
	for slot, m := range moving {
		rows[slot], *m.to = &m.row, uint32(slot)
	}
	return rows
}

func mergeTerms(inputs []mergeInput) table {
	keys, postings := 0, 0
	for _, in := range inputs {
		keys, postings = keys+len(in.terms.keys), postings+len(in.terms.postings)
	}
	t := table{make([]term, 0, keys), make([]uint32, 0, keys), make([]posting, 0, postings)}
	heads, scratch := make([]term, len(inputs)), []posting(nil)
	for i := range inputs {
		heads[i] = inputs[i].head()
	}
	for keys > 0 {
		key, start := slices.Min(heads), len(t.postings)
		for i, head := range heads {
			if in := &inputs[i]; head == key && in.next < len(in.terms.keys) {
				middle := len(t.postings) - start
				t.postings = in.appendNext(t.postings)
				scratch = mergeSorted(t.postings[start:], middle, scratch)
				heads[i], keys = in.head(), keys-1
			}
		}
		t.close(key)
	}
	return t
}

// head is the next key, or the highest there is if none is left.
func (in *mergeInput) head() term {
	if in.next == len(in.terms.keys) {
		return math.MaxUint64
	}
	return in.terms.keys[in.next]
}

// appendNext appends the live postings of the next key, with their new slots. Those keep their order.
func (in *mergeInput) appendNext(to []posting) []posting {
	allLive := len(in.removed) == 0
	for _, p := range in.terms.postings[in.terms.start(in.next):in.terms.ends[in.next]] {
		if allLive || in.stats[p.slot()].live() {
			to = append(to, newPosting(in.moved[p.slot()], p.count()))
		}
	}
	in.next++
	return to
}

// mergeSorted sorts a list that is sorted before middle and from there. It returns scratch for the next call.
func mergeSorted(list []posting, middle int, scratch []posting) []posting {
	if middle == 0 || middle == len(list) || list[middle-1] < list[middle] {
		return scratch
	}
	scratch = append(scratch[:0], list[middle:]...)
	for i, j := middle-1, len(scratch)-1; j >= 0; {
		if i >= 0 && list[i] > scratch[j] {
			list[i+j+1], i = list[i], i-1
		} else {
			list[i+j+1], j = scratch[j], j-1
		}
	}
	return scratch
}
