//go:build unix

package e2e

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A proxy stands between a NATS server and all its clients, and tampers with
// the messages that the server delivers.
type proxy struct {
	t   *testing.T
	url string

	mu       sync.Mutex
	upstream string             // empty while there is no server
	asked    map[string]wire.Op // unanswered requests, by reply subject
	traps    []*trap
}

// A message is a delivery, as a trap sees it.
type message struct {
	notification     bool
	request, replyTo wire.Op
	body             []byte
}

// A trap delivers some number of copies in place of each message that it catches.
type trap struct {
	catches func(message) bool
	copies  int
	left    int
	spent   chan struct{}
}

func newProxy(t *testing.T) *proxy {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	p := &proxy{t: t, url: "nats://" + listener.Addr().String(), asked: map[string]wire.Op{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client)
		}
	}()
	return p
}

func (p *proxy) pointAt(upstream string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.upstream = upstream
}

// tamper delivers copies of each of the next n messages that match, and reports
// whether so many came.
func (p *proxy) tamper(n, copies int, catches func(message) bool) bool {
	return p.await(p.setTrap(n, copies, catches))
}

func (p *proxy) setTrap(n, copies int, catches func(message) bool) *trap {
	set := &trap{catches, copies, n, make(chan struct{})}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traps = append(p.traps, set)
	return set
}

func (p *proxy) await(set *trap) bool {
	select {
	case <-set.spent:
		return true
	case <-time.After(patience):
		p.t.Error("gave up waiting for a message to tamper with")
		return false
	}
}

// relay serves one client until either side hangs up.
func (p *proxy) relay(client net.Conn) {
	defer client.Close()
	p.mu.Lock()
	server, err := net.Dial("tcp", p.upstream)
	p.mu.Unlock()
	if err != nil {
		return
	}
	go func() {
		defer server.Close()
		_, _ = io.Copy(server, client)
	}()
	for from := bufio.NewReader(server); ; {
		frame, fields, payload, err := readFrame(from)
		if err != nil {
			return
		}
		if payload != nil {
			frame = bytes.Repeat(frame, p.copiesOf(fields, payload))
		}
		if _, err := client.Write(frame); err != nil {
			return
		}
	}
}

// readFrame reads one line of the protocol and, after these two, its payload:
//
//	MSG  subject sid [reply] size
//	HMSG subject sid [reply] header-size size
func readFrame(from *bufio.Reader) (frame []byte, fields []string, payload []byte, err error) {
	line, err := from.ReadBytes('\n')
	if err != nil || !bytes.HasPrefix(line, []byte("MSG ")) && !bytes.HasPrefix(line, []byte("HMSG ")) {
		return line, nil, nil, err
	}
	fields = strings.Fields(string(line))
	size, err := strconv.Atoi(fields[len(fields)-1])
	if err != nil {
		return nil, nil, nil, err
	}
	payload = make([]byte, size+len("\r\n"))
	_, err = io.ReadFull(from, payload)
	return append(line, payload...), fields, payload[:size], err
}

func (p *proxy) copiesOf(fields []string, payload []byte) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	subject := fields[1]
	m := message{notification: strings.Contains(subject, ".changes."), replyTo: p.asked[subject], body: payload}
	delete(p.asked, subject)
	if _, op, isRequest := strings.Cut(subject, ".api."); isRequest {
		m.request = wire.Op(op)
		p.asked[fields[3]] = m.request
	}

	i := slices.IndexFunc(p.traps, func(set *trap) bool { return set.catches(m) })
	if i < 0 {
		return 1
	}
	set := p.traps[i]
	if set.left--; set.left == 0 {
		p.traps = slices.Delete(p.traps, i, i+1)
		close(set.spent)
	}
	return set.copies
}
