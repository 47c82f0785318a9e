// Package heapfloor lets a small heap grow by 32 MB between garbage collections. By default Go collects
// whenever the heap has doubled, which is three times while a command starts, and every few steps
// of an agent. A heap of over 32 MB is collected as usual, and so is any if GOGC is set.
//
// It takes effect when imported, so only main packages may import it.
package heapfloor

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	headroom = 32 << 20
	// leastHeap is the runtime's own first goal, which it multiplies by the percentage too.
	leastHeap = 4 << 20
)

func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(percent(0))
		adjustAfterCollection()
	}
}

func percent(live uint64) int { return int(max(100*headroom/max(live, leastHeap), 100)) }

func adjustAfterCollection() {
	runtime.AddCleanup(new(*byte), func(struct{}) { // of a pointer, as smaller objects may share an allocation that lives on
		adjustAfterCollection()
		live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
		metrics.Read(live)
		debug.SetGCPercent(percent(live[0].Value.Uint64()))
	}, struct{}{})
}
