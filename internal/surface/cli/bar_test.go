package cli

import (
	"strings"
	"testing"
	"time"
)

func TestABarIsRedrawnOnATerminalAndPrintedElsewhere(t *testing.T) {
	for width, want := range map[int]string{
		0:  "75% c\n",
		80: "\r\x1b[K██████████░░░░░░░░░░ 50% b\r\x1b[K███████████████░░░░░ 75% c\r\x1b[K",
	} {
		var out strings.Builder
		var now time.Time
		bar := Bar{out: &out, width: width, now: func() time.Time { return now }}
		for i, wait := range []time.Duration{0, time.Second, lineEvery, 0} {
			now = now.Add(wait)
			bar.Set(int64(i+1), 4, "abcd"[i:i+1])
		}
		bar.Clear()
		if out.String() != want {
			t.Errorf("width %d: got %q, want %q", width, out.String(), want)
		}
	}
}
