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

// An outside NATS server outlives a coordinator, so no lost connection tells the client of the restart.
func TestANewCoordinatorGetsAtOnceWhatTheLastLeftUnanswered(t *testing.T) {
	arrived := make(chan struct{}, 1)
	address, _ := serve(t, func(Op, string, []byte) []byte {
		select {
		case arrived <- struct{}{}:
		default:
		}
		return nil
	})
	link := NewLink(func() (Address, error) { return address, nil }, time.Minute)
	t.Cleanup(link.Close)
	ctx, cancel := context.WithTimeout(t.Context(), Query.resendAfter())
	defer cancel()
	answered := make(chan error, 1)
	go func() {
		_, err := link.Request(ctx, Query, nil)
		answered <- err
	}()

	<-arrived
	conn, err := address.Dial()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	stop, err := Serve(conn, address.Space, func(_ Op, _ string, body []byte) []byte { return body })
	if err != nil {
		t.Fatal(err)
	}
	defer stop()
	if err := <-answered; err != nil {
		t.Error(err)
	}
}
