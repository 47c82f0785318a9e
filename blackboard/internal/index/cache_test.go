package index

import (
	"testing"
	"time"
)

func TestAnIdleIndexStaysForAsLongAsItIsWorth(t *testing.T) {
	var cache Cache
	set := cache.acquire([]string{"busy", "large", "small"}, "", true)
	set.indexes[1].size.Store(1000)
	cache.release(Set{indexes: set.indexes[1:]})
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
