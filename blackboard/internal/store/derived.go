package store

import (
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
)

// maxDerived is how many values are kept. One that is dropped only has to be built again.
const maxDerived = 32

// derivedValues are values that have been worked out from runs, and are too slow to work out for each request.
type derivedValues struct {
	mu     sync.Mutex
	values map[derivedKey]func() any
}

type derivedKey struct {
	run     bb.EntryID
	updated int64
	prunes  uint64
	name    string
}

// Derived returns what build makes of a run, and keeps it under the name until the run is updated or entries are removed.
// The value is shared, and must not be changed.
func Derived[T any](tx *Tx, run bb.Run, name string, build func() T) T {
	d, key := &tx.store.derived, derivedKey{run.ID, run.Updated.UnixNano(), tx.Prunes(), name}
	d.mu.Lock()
	value := d.values[key]
	if value == nil {
		if d.values == nil {
			d.values = map[derivedKey]func() any{}
		}
		for other := range d.values {
			if len(d.values) >= maxDerived {
				delete(d.values, other)
			}
		}
		value = sync.OnceValue(func() any { return build() })
		d.values[key] = value
	}
	d.mu.Unlock()
	return value().(T)
}

func (d *derivedValues) clear() {
	d.mu.Lock()
	defer d.mu.Unlock()
	clear(d.values)
}
