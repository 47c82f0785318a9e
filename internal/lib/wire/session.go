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
	errSilence      = errors.New("the request timed out")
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

	proclaimed chan struct{} // see nextLeader
}

// inboxRoom is how many answers and their parts may wait to be handed out.
const inboxRoom = 1 << 14

func dial(address Address, onClose func()) (*session, error) {
	s := &session{address: address, inbox: nats.NewInbox() + ".", closed: make(chan struct{}), waiting: map[string]chan []byte{}}
	ended := make(chan struct{})
	conn, err := address.Dial(nats.NoReconnect(), nats.PingInterval(10*time.Second), address.Vigilance, nats.ClosedHandler(func(*nats.Conn) {
		close(ended)
		onClose()
	}))
	if err != nil {
		return nil, err
	}
	s.conn = conn
	inbox := make(chan *nats.Msg, inboxRoom)
	if _, err := conn.ChanSubscribe(s.inbox+"*", inbox); err != nil {
		conn.Close()
		return nil, err
	}
	go s.receive(inbox, ended)
	_, _ = conn.Subscribe(leaderSubject(address.Space), s.onLeader) // only a hint
	return s, nil
}

// receive hands out answers until the connection has ended and none is left, since a
// coordinator that exits sends its last ones just before it hangs up.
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

// request makes one try.
func (s *session) request(ctx context.Context, op Op, id string, body []byte, timeout time.Duration) ([]byte, error) {
	answer := make(chan []byte, 1)
	s.mu.Lock()
	s.sent++
	reply := s.inbox + strconv.Itoa(s.sent)
	s.waiting[reply] = answer
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.waiting, reply)
	}()

	newLeader := s.nextLeader()
	if err := send(s.conn, requestSubject(s.address.Space, op), reply, id, body); err != nil {
		return nil, err
	}
	return s.await(ctx, answer, newLeader, timeout)
}

func (s *session) await(ctx context.Context, answer <-chan []byte, newLeader <-chan struct{}, timeout time.Duration) ([]byte, error) {
	select {
	case <-s.closed:
		if len(answer) == 0 {
			return nil, errDisconnected
		}
		return answered(<-answer)
	case body := <-answer:
		return answered(body)
	case <-newLeader:
		return nil, errNewLeader
	case <-time.After(timeout):
		return nil, errSilence
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func answered(body []byte) ([]byte, error) {
	if body == nil {
		return nil, errNoResponder
	}
	return body, nil
}

var errNewLeader = errors.New("another coordinator has taken over")

func leaderSubject(space string) string { return "chilpan." + space + ".leader" }

// Proclaim tells clients to resend at once what an earlier leader left
// unanswered. One that misses it does so when its request times out.
func Proclaim(conn *nats.Conn, space string) { _ = conn.Publish(leaderSubject(space), nil) }

// Clustered reports whether the address names several NATS nodes.
func (a Address) Clustered() bool { return strings.Contains(a.URL, ",") }

// Vigilance is an option that gives up a silent NATS node within four seconds,
// if there is another to turn to.
func (a Address) Vigilance(o *nats.Options) error {
	if a.Clustered() {
		o.PingInterval, o.MaxPingsOut, o.FlusherTimeout = time.Second, 3, 4*time.Second
	}
	return nil
}

// nextLeader returns a channel that is closed when a leader is next proclaimed.
func (s *session) nextLeader() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proclaimed == nil {
		s.proclaimed = make(chan struct{})
	}
	return s.proclaimed
}

func (s *session) onLeader(*nats.Msg) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proclaimed != nil {
		close(s.proclaimed)
		s.proclaimed = nil
	}
}
