// Package schedule holds the rules of the board: what a write does, whom it
// wakes, who may work on what, and when a run has ended.
//
// It reads no clock and starts nothing. Each method of [Step] takes the state in
// one transaction to the next.
package schedule

import (
	"time"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// A Step applies rules at one moment. After an error its writes must be undone.
type Step struct {
	Tx   *store.Tx
	Now  time.Time
	Term time.Duration // of a lease

	// What timers cannot tell from an entry as it is stored.
	startsRerun bool // its run is a rerun, and is not stored yet
	imported    bool // it is imported, and is to wake nobody
}
