package search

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

// again counts one more occurrence.
func (p posting) again() posting { return newPosting(p.slot(), min(p.count()+1, maxCount)) }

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
	d.lists = append(d.lists, append([]posting(nil), list...))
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
		*last = last.again()
		return false
	case p.single:
		d.put(t, *last, newPosting(slot, 1))
	default:
		d.lists[p.at] = append(list, newPosting(slot, 1))
	}
	return true
}
