package wire

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A Handler answers one request. A nil answer is not sent, so the client asks again.
type Handler func(op Op, requestID string, body []byte) []byte

// Serve answers a space's requests, each in a goroutine of its own. The function
// it returns stops listening and waits for the answers under way.
func Serve(conn *nats.Conn, space string, handle Handler) (stop func(), err error) {
	var (
		mu      sync.Mutex
		stopped bool
		busy    sync.WaitGroup
		parts   = assembler{}
		prefix  = requestSubject(space, "")
	)
	sub, err := conn.Subscribe(prefix+"*", func(msg *nats.Msg) {
		body, whole := parts.add(msg.Reply, msg)
		mu.Lock()
		defer mu.Unlock()
		if !whole || stopped || msg.Reply == "" {
			return
		}
		busy.Go(func() {
			op := Op(strings.TrimPrefix(msg.Subject, prefix))
			if answer := handle(op, msg.Header.Get(requestHeader), body); answer != nil {
				_ = send(conn, msg.Reply, "", "", answer) // the client asks again
			}
		})
	})
	if err != nil {
		return nil, err
	}
	stop = func() {
		_ = sub.Unsubscribe() // fails only if the connection is already gone
		mu.Lock()
		stopped = true
		mu.Unlock()
		busy.Wait()
		_ = conn.FlushTimeout(time.Second)
	}
	if err := conn.Flush(); err != nil {
		stop() // or it would answer again after a reconnect
		return nil, err
	}
	return stop, nil
}

// Taken reports whether a coordinator already answers in the space.
func Taken(conn *nats.Conn, space string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := conn.RequestWithContext(ctx, requestSubject(space, Seq), []byte("null"))
	return err == nil
}
