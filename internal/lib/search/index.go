package search

import (
	"iter"
	"math/bits"
	"slices"
	"sort"
)

// An Index is an inverted index. It keeps no text. The zero value is empty. The caller must
// lock it: many searches at once, or one change.
//
// Each batch of docs becomes a segment, and segments of like size are merged. So
// adding a doc rewrites little, and an index that is stored again keeps most of its files.
type Index struct{ segments []*segment }

const (
	// Segments are merged once 1<<mergeBits of them are within that factor of one size.
	mergeBits = 3
	// largeSegment is the size in bytes from which a segment is not merged with others.
	// It bounds how long one merge takes.
	largeSegment = 16 << 20
)

// A Batch is docs that are ready for [Index.AddBatch]. Making it is most of the
// work of indexing and needs no index, so many can be made in parallel.
type Batch struct{ *segment }

// Add makes docs findable, each in place of any with the same ID.
func (x *Index) Add(docs ...Doc) { x.AddBatch(NewBatch(docs)) }

// AddBatch is [Index.Add] for a batch, which can be added only once.
func (x *Index) AddBatch(b Batch) {
	if len(b.stats) > 0 {
		x.remove(cast[uint64](b.IDs.Keys.all(b.data)))
		x.segments = append(x.segments, b.segment)
		x.compact()
	}
}

// Remove forgets docs. An unknown id is ignored.
func (x *Index) Remove(ids ...uint64) {
	if len(ids) > 0 {
		x.remove(ids)
		x.compact()
	}
}

func (x *Index) remove(ids []uint64) {
	for _, s := range x.segments {
		for _, id := range ids {
			for _, p := range s.IDs.find(s.data, term(id)) {
				s.remove(p.slot())
			}
		}
	}
}

// compact merges segments of like size, and rewrites one of which a quarter has been
// removed. Waiting for that makes the cost of a removal proportional to that doc's size.
func (x *Index) compact() {
	for due := x.dueForMerge(); due != nil; due = x.dueForMerge() {
		merged := merge(due)
		x.segments = slices.DeleteFunc(x.segments, func(s *segment) bool { return slices.Contains(due, s) })
		if len(merged.stats) > 0 {
			x.segments = append(x.segments, merged)
		}
	}
}

func (x *Index) dueForMerge() []*segment {
	level := func(s *segment) int { return (bits.Len(uint(s.Bytes)) - 1) / mergeBits }
	var atLevel [bits.UintSize]int
	for _, s := range x.segments {
		if 4*len(s.removed) > len(s.stats) {
			return []*segment{s}
		}
		if atLevel[level(s)]++; atLevel[level(s)] == 1<<mergeBits && s.Bytes < largeSegment {
			return slices.DeleteFunc(slices.Clone(x.segments), func(other *segment) bool { return level(other) != level(s) })
		}
	}
	return nil
}

// IDs returns the ids of all the docs, as a set.
func (x *Index) IDs() map[uint64]bool {
	ids := map[uint64]bool{}
	for _, s := range x.segments {
		for slot, r := range s.Records.slice(s.data, 0, len(s.stats)) {
			if s.stats[slot].live() {
				ids[r.id] = true
			}
		}
	}
	return ids
}

// Len is the number of docs.
func (x *Index) Len() (n int) {
	for _, s := range x.segments {
		n += len(s.stats) - len(s.removed)
	}
	return n
}

// A Selection is some docs of one or more indexes. It is valid until one of them changes.
// Selections that share no doc can be joined with append.
type Selection []part

// A part is a range of a segment's slots, made of whole groups.
type part struct {
	*segment
	from, to uint32

	// A corpus sets these.
	base    int // the offset of its first slot
	hasDead bool
}

// All selects every doc.
func (x *Index) All() Selection { return x.Select(func(string) bool { return true }) }

// Select selects the docs of the classes that accept accepts, in every scope.
func (x *Index) Select(accept func(class string) bool) (docs Selection) {
	for s, c := range x.classes(accept) {
		docs = docs.with(part{segment: s, from: s.group(c.From).from, to: s.group(c.To - 1).to})
	}
	return docs
}

// SelectIn is [Index.Select] for one scope. Its cost does not grow with the docs of the others.
func (x *Index) SelectIn(scope string, accept func(class string) bool) (docs Selection) {
	hash := hashScope(scope)
	for s, c := range x.classes(accept) {
		at, found := sort.Find(int(c.To-c.From), func(i int) int { return hash.compare(s.group(c.From + uint32(i)).scope) })
		if found {
			g := s.group(c.From + uint32(at))
			docs = docs.with(part{segment: s, from: g.from, to: g.to})
		}
	}
	return docs
}

func (x *Index) classes(accept func(class string) bool) iter.Seq2[*segment, classGroups] {
	return func(yield func(*segment, classGroups) bool) {
		accepted := map[string]bool{}
		for _, s := range x.segments {
			for _, c := range s.Classes {
				if _, asked := accepted[c.Name]; !asked {
					accepted[c.Name] = accept(c.Name)
				}
				if accepted[c.Name] && !yield(s, c) {
					return
				}
			}
		}
	}
}

func (docs Selection) with(p part) Selection {
	if last := len(docs) - 1; last >= 0 && docs[last].segment == p.segment && docs[last].to == p.from {
		docs[last].to = p.to
		return docs
	}
	return append(docs, p)
}

// Newest returns the n highest ids, in rising order. It reads at most n live docs of each group.
func (docs Selection) Newest(n int) (ids []uint64) {
	for _, p := range docs {
		for end := p.to; end > p.from; {
			start := p.group(p.record(end - 1).group).from
			for taken := 0; end > start && taken < n; end-- {
				if p.stats[end-1].live() {
					ids, taken = append(ids, p.record(end-1).id), taken+1
				}
			}
			end = start
		}
	}
	slices.Sort(ids)
	return ids[max(len(ids)-n, 0):]
}
