package blackboard

import (
	"testing"
	"time"
)

// StopPolling leaves notifications as the only thing that can wake a client.
func StopPolling(t *testing.T) {
	usual := pollEvery
	pollEvery = time.Hour
	t.Cleanup(func() { pollEvery = usual })
}
