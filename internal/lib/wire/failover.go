package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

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
