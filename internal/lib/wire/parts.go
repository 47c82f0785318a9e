package wire

import (
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

// A NATS message holds 1 MiB unless the server says otherwise, so a larger body
// travels as numbered parts to one subject.
const (
	partHeader    = "Chilpan-Part" // "2/5"
	requestHeader = "Chilpan-Request"
	headerRoom    = 512

	// MaxBody bounds one request or answer.
	MaxBody = 64 << 20
)

// ErrTooLarge means that a body is over [MaxBody].
var ErrTooLarge = errors.New("the message is too large")

func send(conn *nats.Conn, subject, reply, requestID string, body []byte) error {
	size := max(int(conn.MaxPayload())-headerRoom, headerRoom)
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

// add returns the body of the conversation once msg completes it. A body that
// lost a part is dropped, and its sender's retry starts it afresh.
func (a assembler) add(conversation string, msg *nats.Msg) ([]byte, bool) {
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
		a[conversation] = &partial{}
	}
	p := a[conversation]
	if p == nil || p.parts+1 != part || len(p.body)+len(msg.Data) > MaxBody {
		delete(a, conversation)
		return nil, false
	}
	p.body, p.parts, p.last = append(p.body, msg.Data...), part, time.Now()
	if part < total {
		return nil, false
	}
	delete(a, conversation)
	return p.body, true
}
