package heapfloor

import (
	"os"
	"runtime"
	"runtime/metrics"
	"testing"
)

func TestOnlyASmallHeapGetsMoreRoom(t *testing.T) {
	if os.Getenv("GOGC") != "" {
		t.Skip("GOGC is set")
	}
	collectUntil := func(want uint64) {
		t.Helper()
		setting := []metrics.Sample{{Name: "/gc/gogc:percent"}}
		for range 10_000 {
			runtime.GC()
			if metrics.Read(setting); setting[0].Value.Uint64() == want {
				return
			}
		}
		t.Fatalf("the heap may grow by %d%%, not %d%%", setting[0].Value.Uint64(), want)
	}
	collectUntil(800)
	large := make([]byte, 2*headroom)
	collectUntil(100)
	runtime.KeepAlive(large)
	collectUntil(800)
}
