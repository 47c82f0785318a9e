package wire

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

var (
	errDisconnected = errors.New("the connection was lost")
	errNoResponder  = errors.New("NATS is up, but no coordinator is connected to it")
	errTimeout      = errors.New("the request timed out")
	errNewLeader    = errors.New("another coordinator has taken over")
)

// A session is one NATS connection. It never reconnects: the next coordinator
// may be somewhere else, so the link makes a new session.
type session struct {
	address Address
	conn    *nats.Conn
	inbox   string
	closed  chan struct{}

	mu      sync.Mutex
	sent    int
	waiting map[string]chan []byte // by reply subject; a nil answer means no responder

	leaderChanged chan struct{} // closed and replaced whenever a leader is announced
}

// inboxSize is how many answers and their parts may wait for delivery.
const inboxSize = 1 << 14

func dial(address Address, onClose func()) (*session, error) {
	s := &session{address: address, inbox: nats.NewInbox() + ".", closed: make(chan struct{}), waiting: map[string]chan []byte{}}
	s.leaderChanged = make(chan struct{})
	ended := make(chan struct{})
	conn, err := address.Dial(nats.NoReconnect(), nats.PingInterval(10*time.Second), address.FastFailover, nats.ClosedHandler(func(*nats.Conn) {
		close(ended)
		onClose()
	}))
	if err != nil {
		return nil, err
	}
	s.conn = conn
	inbox := make(chan *nats.Msg, inboxSize)
	if _, err := conn.ChanSubscribe(s.inbox+"*", inbox); err != nil {
		conn.Close()
		return nil, err
	}
	go s.receive(inbox, ended)
	_, _ = conn.Subscribe(leaderSubject(address.Space), s.onLeader) // without it, requests are resent on timeout
	return s, nil
}

// receive delivers answers until the connection has ended and the inbox is empty. A
// coordinator that exits sends its last answers just before it disconnects.
func (s *session) receive(inbox <-chan *nats.Msg, ended <-chan struct{}) {
	defer close(s.closed)
	parts := assembler{}
	for {
		select {
		case msg := <-inbox:
			if msg.Header.Get("Status") == "503" {
				s.deliver(msg.Subject, nil)
			} else if body, whole := parts.add(msg.Subject, msg); whole {
				s.deliver(msg.Subject, body)
			}
		case <-ended:
			if len(inbox) == 0 {
				return
			}
		}
	}
}

func (s *session) deliver(subject string, body []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case s.waiting[subject] <- body:
	default: // nobody waits any more
	}
}

// request sends once, and waits for the answer.
func (s *session) request(ctx context.Context, op Op, id string, body []byte, timeout time.Duration) ([]byte, error) {
	answer := make(chan []byte, 1)
	s.mu.Lock()
	s.sent++
	reply := s.inbox + strconv.Itoa(s.sent)
	s.waiting[reply] = answer
	newLeader := s.leaderChanged
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, reply)
	}()

	if err := send(s.conn, requestSubject(s.address.Space, op), reply, id, body); err != nil {
		return nil, err
	}
	return s.await(ctx, answer, newLeader, timeout)
}

func (s *session) await(ctx context.Context, answer <-chan []byte, newLeader <-chan struct{}, timeout time.Duration) (body []byte, err error) {
	select {
	case <-s.closed:
		if len(answer) == 0 {
			return nil, errDisconnected
		}
		body = <-answer
	case body = <-answer:
	case <-newLeader:
		return nil, errNewLeader
	case <-time.After(timeout):
		return nil, errTimeout
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if body == nil {
		return nil, errNoResponder
	}
	return body, nil
}

// leaderSubject says that a coordinator has begun to serve. Clients then resend at once what the
// one before left unanswered. A client that misses it resends when its request times out.
func leaderSubject(space string) string { return "chilpan." + space + ".leader" }

// Clustered reports whether the address names several NATS nodes.
func (a Address) Clustered() bool { return strings.Contains(a.URL, ",") }

// FastFailover is a NATS option that drops an unresponsive node within four seconds, if the
// address names another.
func (a Address) FastFailover(o *nats.Options) error {
	if a.Clustered() {
		o.PingInterval, o.MaxPingsOut, o.FlusherTimeout = time.Second, 3, 4*time.Second
	}
	return nil
}

func (s *session) onLeader(*nats.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	close(s.leaderChanged)
	s.leaderChanged = make(chan struct{})
}
