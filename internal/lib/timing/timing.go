// Package timing has the waits that agents and clients share, and reads durations.
package timing

import (
	"context"
	"time"
)

// Sleep waits for d. It returns early, with the cause, if ctx ends.
func Sleep(ctx context.Context, d time.Duration) error {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return context.Cause(ctx)
}

// Outlive returns a context that ends the given time after ctx does.
func Outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, cancel) })
	return longer, func() { stop(); cancel() }
}

// BackOff is a quarter of a second after the first failure, and doubles up to 32 seconds.
func BackOff(failures int) time.Duration { return 125 * time.Millisecond << min(failures, 8) }
