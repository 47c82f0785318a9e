package schedule_test

import (
	"slices"
	"testing"
)

// Too long for a scenario file: no limit is set, so the defaults must end it.
func TestDefaultLimitsStopRolesThatWakeEachOther(t *testing.T) {
	team := []string{"role left when=ping writes=pong", "role right when=pong writes=ping", "start ping"}
	play(t, t.Name(), 0, slices.Concat(team,
		slices.Repeat([]string{"work left pong", "work right ping"}, 16),
		[]string{"show run:e1 state reason -> limit | stopped at limits.depth (32), in the cycle right → left → right"},
	))
}
