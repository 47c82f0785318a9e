package timing_test

import (
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/lib/timing"
)

func TestADurationMayBeInDays(t *testing.T) {
	for text, want := range map[string]time.Duration{"1d": 24 * time.Hour, "1.5d": 36 * time.Hour, "1h30m": 90 * time.Minute} {
		if got, err := timing.ParseDuration(text); err != nil || got != want {
			t.Errorf("%s is %s (%v), want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "d", "1..d", "1h1d", "1d1h", "-1d", "200000d"} {
		if got, err := timing.ParseDuration(text); err == nil {
			t.Errorf("%q is taken as %s", text, got)
		}
	}
}
