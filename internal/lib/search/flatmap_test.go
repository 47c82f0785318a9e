package search

import (
	"math/rand/v2"
	"testing"
)

func TestAFlatMapAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var m flatMap[uint64, int]
	for _, keys := range []uint64{1, 3000, 40} {
		want := map[uint64]int{}
		for range 5000 {
			key := random.Uint64N(keys) << (32 * random.IntN(2))
			if m.get(key) != want[key] || m.has(key) != (want[key] > 0) {
				t.Fatalf("key %d has %d, not %d", key, m.get(key), want[key])
			}
			*m.at(key)++
			want[key]++
		}
		if len(m.keys) != len(want) {
			t.Fatalf("the map has %d keys, not %d", len(m.keys), len(want))
		}
		m.clear()
	}
}
