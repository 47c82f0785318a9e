package search

import "slices"

type vector []float32

// SetVector gives a doc its embedding. An unknown id is ignored.
func (x *Index) SetVector(id uint64, v []float32) {
	if slot, ok := x.slots[id]; ok {
		x.records[slot].vector = slices.Clone(v)
	}
}
