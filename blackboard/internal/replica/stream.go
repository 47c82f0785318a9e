package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	recordHeader = "Chilpan-Record"
	headerRoom   = 1024
	maxPart      = 256 << 10 // a heartbeat or a write may have to wait for one part

	// JetStream says nothing while it elects a leader, so a longer wait for the
	// head delays recovery.
	headWithin = time.Second
	// An append that takes longer ends the term. The wait doubles each time, until
	// one is quick again, so a slow cluster does not depose leader after leader.
	appendWithin, appendAtMost = 4 * time.Second, time.Minute

	codeNoPeers, codeNotClustered jetstream.ErrorCode = 10005, 10074
)

// A stream is a space's log in JetStream. It is read by sequence, from the
// stream's leader, so there is no consumer to lose along with a NATS node.
type stream struct {
	js     jetstream.JetStream
	handle jetstream.Stream
	name   string
	prefix string
	slow   atomic.Int64 // added to appendWithin
}

func newStream(conn *nats.Conn, space string) (*stream, error) {
	js, err := jetstream.New(conn)
	return &stream{js: js, name: "chilpan-" + space, prefix: "chilpan." + space + ".log."}, err
}

func (s *stream) subject(k kind) string { return s.prefix + string(k) }

func (s *stream) partSize() int {
	return min(maxPart, max(int(s.js.Conn().MaxPayload())-headerRoom, headerRoom))
}

func (s *stream) find(ctx context.Context) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*headWithin)
	defer cancel()
	s.handle, err = s.js.Stream(ctx, s.name)
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) ||
		errors.Is(err, nats.ErrNoResponders) {
		return refuse("replicas need JetStream, and this NATS server or account has none; add a jetstream block to each node's configuration")
	}
	return err
}

// create is harmless when another coordinator has just done the same.
func (s *stream) create(ctx context.Context, replicas int) (err error) {
	ctx, cancel := context.WithTimeout(ctx, appendWithin)
	defer cancel()
	s.handle, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: s.name, Subjects: []string{s.subject(anyKind)}, Replicas: replicas,
		Storage: jetstream.FileStorage, Discard: jetstream.DiscardNew, DenyDelete: true,
	})
	if refused, ok := errors.AsType[*jetstream.APIError](err); ok {
		switch refused.ErrorCode {
		case codeNotClustered:
			return refuse("%d replicas need a NATS cluster of %[1]d nodes, and this server is on its own", replicas)
		case codeNoPeers: // they may be starting
			return fmt.Errorf("%d replicas need %[1]d NATS nodes that are up and have JetStream: %w", replicas, err)
		}
	}
	return err
}

// append adds r, if the log ends just before r.seq. After an error it may be
// there or not.
func (s *stream) append(k kind, r record) error {
	header, _ := json.Marshal(r) // plain fields
	patience, began := appendWithin+time.Duration(s.slow.Load()), time.Now()
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	msg := &nats.Msg{Subject: s.subject(k), Header: nats.Header{recordHeader: {string(header)}}, Data: r.data}
	_, err := s.js.PublishMsg(ctx, msg, jetstream.WithExpectLastSequence(r.seq-1))
	if ctx.Err() != nil {
		s.slow.Store(int64(min(2*patience, appendAtMost) - appendWithin))
	} else if err == nil && time.Since(began) < appendWithin/4 {
		s.slow.Store(0)
	}
	return err
}

// head returns the last record, or a zero one if the log is empty.
func (s *stream) head(ctx context.Context) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, headWithin)
	defer cancel()
	msg, err := s.handle.GetLastMsgForSubject(ctx, s.subject(anyKind))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return record{}, nil
	} else if err != nil {
		return record{}, err
	}
	return s.decode(msg)
}

var errTrimmed = errors.New("the log no longer holds the next record")

// next returns the first record of a kind after a sequence.
func (s *stream) next(ctx context.Context, k kind, after uint64) (record, error) {
	ctx, cancel := context.WithTimeout(ctx, appendWithin)
	defer cancel()
	msg, err := s.handle.GetMsg(ctx, after+1, jetstream.WithGetMsgSubject(s.subject(k)))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		return record{}, errTrimmed
	} else if err != nil {
		return record{}, err
	}
	return s.decode(msg)
}

func (s *stream) decode(msg *jetstream.RawStreamMsg) (record, error) {
	r := record{seq: msg.Sequence, part: part{data: msg.Data}}
	if err := json.Unmarshal([]byte(msg.Header.Get(recordHeader)), &r); err != nil {
		return r, s.foreign(r.seq)
	}
	return r, nil
}

func (s *stream) foreign(seq uint64) error {
	return refuse("message %d of stream %s is not a coordinator's; nothing else may publish to %s", seq, s.name, s.subject(anyKind))
}
