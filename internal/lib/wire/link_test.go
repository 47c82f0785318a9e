package wire

import (
	"context"
	"sync/atomic"
	"testing"
	"time"
)

func TestALostReplyAboutALeaseIsAskedForSooner(t *testing.T) {
	for _, op := range []Op{Lease, Renew} {
		var tries atomic.Int64
		address, _ := serve(t, func(_ Op, _ string, body []byte) []byte {
			if tries.Add(1) == 1 {
				return nil
			}
			return body
		})
		link := NewLink(func() (Address, error) { return address, nil }, time.Minute)
		t.Cleanup(link.Close)
		ctx, cancel := context.WithTimeout(t.Context(), Post.resendAfter())
		t.Cleanup(cancel)
		if _, err := link.Request(ctx, op, nil); err != nil {
			t.Errorf("%s, after %d tries: %v", op, tries.Load(), err)
		}
	}
}
