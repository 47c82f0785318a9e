package search

import (
	"iter"
	"math/bits"
	"math/rand/v2"
	"slices"
)

// A flatMap is a map that keeps its keys and values in two slices, in the order they were added. Filling
// and walking such maps is much of a search, and takes a fraction of the time that Go's own need.
// The zero value is empty.
type flatMap[K ~uint64, V any] struct {
	keys   []K
	values []V
	table  []uint32 // open addressing: an index into keys plus one, or 0. Its length is a power of two.
}

// scatter is random, so that nobody can write a text whose terms all fall on one place of a table.
var scatter = rand.Uint64() | 1

// reserve makes room for n keys in all.
func (m *flatMap[K, V]) reserve(n int) {
	if 2*n <= len(m.table) {
		return
	}
	m.keys, m.values = slices.Grow(m.keys, n-len(m.keys)), slices.Grow(m.values, n-len(m.values))
	m.table = make([]uint32, 1<<bits.Len(uint(2*n)))
	for i, key := range m.keys {
		*m.place(key) = uint32(i + 1)
	}
}

// place returns where the table has a key, or would have it.
func (m *flatMap[K, V]) place(key K) *uint32 {
	hash := uint64(key) * scatter
	hash = (hash ^ hash>>32) * scatter // once is not enough for keys that count up
	for at := int(hash >> 32); ; at++ {
		if p := &m.table[at&(len(m.table)-1)]; *p == 0 || m.keys[*p-1] == key {
			return p
		}
	}
}

// index returns the position of a key in keys, or -1.
func (m *flatMap[K, V]) index(key K) int {
	if len(m.keys) == 0 {
		return -1
	}
	return int(*m.place(key)) - 1
}

func (m *flatMap[K, V]) has(key K) bool { return m.index(key) >= 0 }

// get returns a key's value, or zero.
func (m *flatMap[K, V]) get(key K) (value V) {
	if i := m.index(key); i >= 0 {
		value = m.values[i]
	}
	return value
}

// add returns the position of a key, which it adds with a zero value if it is new.
func (m *flatMap[K, V]) add(key K) int {
	if 2*len(m.keys) == len(m.table) {
		m.reserve(max(2*len(m.keys), 8))
	}
	p := m.place(key)
	if *p == 0 {
		m.keys, m.values = append(m.keys, key), append(m.values, *new(V))
		*p = uint32(len(m.keys))
	}
	return int(*p) - 1
}

// at is add that returns the value. The pointer is valid until another key is added.
func (m *flatMap[K, V]) at(key K) *V {
	i := m.add(key)
	return &m.values[i]
}

func (m *flatMap[K, V]) all() iter.Seq2[K, *V] {
	return func(yield func(K, *V) bool) {
		for i, key := range m.keys {
			if !yield(key, &m.values[i]) {
				return
			}
		}
	}
}

// smallMap is the most keys of a map that is worth reusing. A larger one takes longer to clear than the usual one does to fill.
const smallMap = 4096

// clear empties the map, and keeps its memory.
func (m *flatMap[K, V]) clear() {
	clear(m.table)
	clear(m.values)
	m.keys, m.values = m.keys[:0], m.values[:0]
}
