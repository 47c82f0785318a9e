package wire

import "time"

// resendAfter is how long a request's first try waits for its answer. Each
// further try waits twice as long.
func (op Op) resendAfter() time.Duration {
	if op == Lease || op == Renew || op == Finish {
		// A lease runs out while its holder waits, and these are safe to repeat.
		return 500 * time.Millisecond
	}
	return 5 * time.Second
}
