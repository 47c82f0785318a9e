package search

import "math"

// A corpus is the indexes of one search seen as one. Every statistic and every
// hop goes through it, so none can reach behind another wall.
type corpus struct {
	parts      []part
	slots      int // of all parts, dead ones included
	docs       int
	meanLength float64
}

// A part is an index whose slots are numbered from first within the corpus.
type part struct {
	*Index
	first int
}

// A ref points at one doc of a corpus.
type ref struct {
	part *part
	slot uint32
}

func (d ref) record() *record { return &d.part.records[d.slot] }

func (d ref) size() size { return d.part.sizes[d.slot] }

// number is the doc's place in arrays that span the corpus.
func (d ref) number() int { return d.part.first + int(d.slot) }

func newCorpus(indexes []*Index) *corpus {
	c := &corpus{parts: make([]part, 0, len(indexes))}
	length := 0
	for _, x := range indexes {
		if len(x.slots) > 0 {
			c.parts = append(c.parts, part{x, c.slots})
			c.slots += len(x.records)
			c.docs += len(x.slots)
			length += x.totalLength
		}
	}
	c.meanLength = float64(length) / float64(c.docs)
	return c
}

// find returns those of the ids that are in the corpus.
func (c *corpus) find(ids []uint64) map[uint64]ref {
	wanted, found := map[uint64]uint64{}, map[uint64]ref{}
	for _, id := range ids {
		wanted[id] = id
	}
	for i := range c.parts {
		join(wanted, c.parts[i].slots, func(id uint64, slot uint32) { found[id] = ref{&c.parts[i], slot} })
	}
	return found
}

// join visits the values under each key that two maps share, in no set order.
// It walks the smaller, so a long query stays cheap over many tiny indexes.
func join[K comparable, A, B any](as map[K]A, bs map[K]B, visit func(A, B)) {
	if len(as) <= len(bs) {
		for key, a := range as {
			if b, ok := bs[key]; ok {
				visit(a, b)
			}
		}
		return
	}
	for key, b := range bs {
		if a, ok := as[key]; ok {
			visit(a, b)
		}
	}
}

// unseenDocs are imagined beside the real ones, because a word that all of five
// docs hold is more likely their subject than a stop word.
const unseenDocs = 10

// rarity is the inverse document frequency of a term that n docs hold.
func (c *corpus) rarity(n int) float64 {
	return math.Log(float64(c.docs+unseenDocs) / (float64(n) + 0.5))
}
