package index

import (
	"slices"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAnIdleIndexStaysForAsLongAsItIsWorth(t *testing.T) {
	var cache Cache
	set := cache.acquire([]string{"busy", "large", "small"}, "")
	for id := range bb.EntryID(1000) {
		set[1].addAll(slices.Values([]bb.Entry{{ID: id + 1, Text: "word"}}))
	}
	cache.release(set[1:])
	start := time.Now()
	for _, c := range []struct {
		after time.Duration
		left  int
	}{{0, 3}, {time.Second, 2}, {time.Minute, 2}, {time.Hour, 1}} {
		if cache.DropIdle(start.Add(c.after)); len(cache.indexes) != c.left {
			t.Errorf("after %s, %d indexes are left, want %d", c.after, len(cache.indexes), c.left)
		}
	}
}
