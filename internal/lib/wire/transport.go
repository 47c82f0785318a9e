package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// A Handler answers one request. A nil answer is not sent, so the client asks again.
type Handler func(op Op, requestID string, body []byte) []byte

// Serve answers a space's requests, any number at once. The function
// it returns stops listening and waits for the answers under way.
func Serve(conn *nats.Conn, space string, handle Handler) (stop func(), err error) {
	var (
		mu      sync.Mutex
		stopped bool
		busy    sync.WaitGroup
		kept    keptAnswers
		workers = make(workerPool)
		parts   = assembler{}
		prefix  = requestSubject(space, "")
	)
	sub, err := conn.Subscribe(prefix+"*", func(msg *nats.Msg) {
		op := Op(strings.TrimPrefix(msg.Subject, prefix))
		if op == dropAnswer {
			kept.drop(msg.Data)
			return
		}
		body, whole := parts.add(msg.Reply, msg)
		mu.Lock()
		defer mu.Unlock()
		if !whole || stopped || msg.Reply == "" {
			return
		}
		busy.Add(1)
		workers.run(func() {
			defer busy.Done()
			reply := func(answer []byte) { _ = send(conn, msg.Reply, "", "", answer) } // or else the client asks again
			if op == nextPage {
				reply(kept.page(body))
			} else {
				kept.serve(op, func() []byte { return handle(op, msg.Header.Get(requestHeader), body) }, reply)
			}
		})
	})
	if err != nil {
		return nil, err
	}
	stop = func() {
		_ = sub.Unsubscribe() // fails only if the connection is already gone
		mu.Lock()
		if !stopped {
			stopped = true
			close(workers)
		}
		mu.Unlock()
		busy.Wait()
		_ = conn.FlushTimeout(time.Second)
	}
	_ = conn.Publish(leaderSubject(space), nil) // only a hint
	if err := conn.Flush(); err != nil {
		stop() // or it would answer again after a reconnect
		return nil, err
	}
	return stop, nil
}

// A workerPool hands jobs to goroutines that have done one, since a new goroutine
// spends much of a short request on growing its stack. Closing it ends the idle ones.
type workerPool chan func()

// workerIdle is how long a goroutine waits for another job.
const workerIdle = time.Second

// run starts a job at once, on a new goroutine if none is idle.
func (pool workerPool) run(job func()) {
	select {
	case pool <- job:
		return
	default:
	}
	go func() {
		idle := time.NewTimer(workerIdle)
		for job != nil {
			job()
			job = nil
			idle.Reset(workerIdle)
			select {
			case job = <-pool:
			case <-idle.C:
			}
		}
	}()
}

// Taken reports whether a coordinator already answers in the space.
func Taken(conn *nats.Conn, space string) bool {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := conn.RequestWithContext(ctx, requestSubject(space, Seq), []byte("null"))
	return err == nil
}

// A NATS message holds 1 MiB unless the server says otherwise, so a larger body
// travels as numbered parts to one subject.
const (
	partHeader    = "Chilpan-Part" // "2/5"
	requestHeader = "Chilpan-Request"
	headerBytes   = 512

	// MaxBody bounds one request. An answer comes in pages that are well below it.
	MaxBody = 64 << 20
)

// ErrTooLarge means that a body is over [MaxBody].
var ErrTooLarge = errors.New("the message is too large")

func send(conn *nats.Conn, subject, reply, requestID string, body []byte) error {
	size := max(int(conn.MaxPayload())-headerBytes, headerBytes)
	total := max((len(body)+size-1)/size, 1)
	for i := range total {
		msg := &nats.Msg{Subject: subject, Reply: reply, Header: nats.Header{}, Data: body[i*size : min((i+1)*size, len(body))]}
		if requestID != "" {
			msg.Header.Set(requestHeader, requestID)
		}
		if total > 1 {
			msg.Header.Set(partHeader, fmt.Sprintf("%d/%d", i+1, total))
		}
		if err := conn.PublishMsg(msg); err != nil {
			return err
		}
	}
	return nil
}

// An assembler joins parts. It belongs to one subscription's goroutine.
type assembler map[string]*partial

type partial struct {
	body  []byte
	parts int
	last  time.Time
}

// add returns the body for a reply subject once msg completes it. A body that
// lost a part is dropped, and its sender's retry starts it afresh.
func (a assembler) add(replySubject string, msg *nats.Msg) ([]byte, bool) {
	if msg.Header.Get(partHeader) == "" {
		return msg.Data, true
	}
	var part, total int
	if _, err := fmt.Sscanf(msg.Header.Get(partHeader), "%d/%d", &part, &total); err != nil {
		return msg.Data, true
	}
	if part == 1 {
		for key, p := range a {
			if time.Since(p.last) > time.Minute {
				delete(a, key)
			}
		}
		a[replySubject] = &partial{}
	}
	p := a[replySubject]
	if p == nil || p.parts+1 != part || len(p.body)+len(msg.Data) > MaxBody {
		delete(a, replySubject)
		return nil, false
	}
	p.body, p.parts, p.last = append(p.body, msg.Data...), part, time.Now()
	if part < total {
		return nil, false
	}
	delete(a, replySubject)
	return p.body, true
}
