package server

import (
	"slices"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAnIdleIndexStaysForAsLongAsItIsWorth(t *testing.T) {
	var l library
	indexes := l.open([]string{"busy", "large", "small"}, "")
	for id := range bb.EntryID(1000) {
		indexes[1].takeIn(slices.Values([]bb.Entry{{ID: id + 1, Text: "word"}}))
	}
	l.close(indexes[1:])
	for _, c := range []struct {
		after time.Duration
		left  int
	}{{time.Second, 2}, {time.Minute, 2}, {time.Hour, 1}} {
		if l.dropIdle(time.Now().Add(c.after)); len(l.indexes) != c.left {
			t.Errorf("after %s, %d indexes are left, want %d", c.after, len(l.indexes), c.left)
		}
	}
}
