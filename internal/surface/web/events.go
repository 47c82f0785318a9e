package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

const (
	// keepAliveEvery is well within the time that proxies allow a silent connection.
	keepAliveEvery = 15 * time.Second
	// writeTimeout is how long a client may leave an event unread. It can resume later.
	writeTimeout = time.Minute
)

// A stream is a client that follows the board by server-sent events.
type stream struct {
	*request
	selection     bb.Filter
	after         uint64
	records, text bool
	characters    int
	audible       map[bb.EntryID]bool // by run; see textEvent
}

// An event is one server-sent event. A client can resume after any that has an id.
type event struct {
	name, id string
	data     any
}

// events validates the request first, because a started stream cannot change its status.
func (r *request) events() (any, error) {
	s := &stream{request: r, selection: r.filter(), records: r.boolParam("records", false), text: r.boolParam("text", true), characters: r.clipParam()}
	if r.err != nil {
		return nil, r.err
	}
	latest, err := r.board.Seq(r.ctx)
	if err == nil && s.selection.Board != "" {
		_, err = r.findBoard(s.selection.Board)
	}
	if err == nil && s.selection.Run != 0 {
		_, err = r.board.Run(r.ctx, s.selection.Run)
	}
	if err != nil {
		return nil, err
	}
	from := cmp.Or(r.http.Header.Get("Last-Event-ID"), r.query.Get("after"), strconv.FormatUint(latest, 10))
	if s.after, err = strconv.ParseUint(from, 10, 64); err != nil || s.after > latest {
		return nil, bb.ErrInvalid.With("cannot resume after %.40q: changes here are numbered up to %d", from, latest)
	}
	return s, nil
}

func (s *stream) serve() {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	var pieces <-chan protocol.Text
	if s.text && s.bearer.May(bb.RightAdmin) {
		var stop func()
		pieces, stop = s.board.ListenText(s.selection)
		defer stop()
	}
	changes := make(chan event, 64)
	go s.watch(ctx, changes)
	keepAlive := time.NewTicker(keepAliveEvery)
	defer keepAlive.Stop()

	s.w.Header().Set("Content-Type", "text/event-stream")
	s.w.Header().Set("X-Accel-Buffering", "no") // or nginx holds events back
	out := http.NewResponseController(s.w)
	next := event{"ready", strconv.FormatUint(s.after, 10), map[string]uint64{"seq": s.after}}.bytes()
	for {
		_ = out.SetWriteDeadline(time.Now().Add(writeTimeout)) // every real connection supports deadlines
		if _, err := s.w.Write(next); err != nil || out.Flush() != nil {
			return
		}
		select {
		case change, open := <-changes:
			if err := whyEnded(ctx, nil); err != nil {
				change = failureEvent(err)
			} else if !open {
				return
			}
			if change.name == "failure" {
				_, _ = s.w.Write(change.bytes()) // fails only if the client has gone
				return
			}
			next = nil
			for range len(pieces) { // send a reply's remaining text before the change that ends its call
				next = append(next, s.textEvent(<-pieces)...)
			}
			next = append(next, change.bytes()...)
		case piece := <-pieces:
			next = s.textEvent(piece)
		case <-keepAlive.C:
			next = []byte(": keep-alive\n\n")
		}
	}
}

// watch sends each change until ctx ends or the board fails, and closes the channel.
func (s *stream) watch(ctx context.Context, changes chan<- event) {
	defer close(changes)
	for change, err := range s.board.Watch(ctx, s.selection, s.after) {
		data := struct {
			bb.Change
			Record any `json:"record,omitempty"`
		}{Change: change}
		if err == nil && s.records {
			data.Record, err = s.record(ctx, change)
		}
		next := event{"change", strconv.FormatUint(change.Seq, 10), data}
		if err != nil {
			next = failureEvent(err)
		}
		select {
		case changes <- next:
		case <-ctx.Done():
		}
		if err != nil || ctx.Err() != nil {
			return
		}
	}
}

// record returns the current state of the record that changed, or nil if it is gone.
func (s *stream) record(ctx context.Context, c bb.Change) (record any, err error) {
	switch {
	case c.Entry != 0:
		var e bb.Entry
		e, err = s.board.Entry(ctx, c.Entry)
		record = clip(e, s.characters)
	case c.Call != 0:
		record, err = s.call(ctx, c.Call)
	case c.Task != 0:
		record, err = s.board.Task(ctx, c.Task)
	default:
		record, err = s.board.Run(ctx, c.Run)
	}
	if errors.Is(err, bb.ErrNotFound) {
		return nil, nil
	}
	return record, err
}

// call reads a call through the list, which avoids loading its large receipt.
func (s *stream) call(ctx context.Context, id bb.CallID) (bb.Call, error) {
	for call, err := range s.board.Calls(ctx, bb.Filter{After: uint64(id) - 1, Limit: 1}) {
		if err != nil || call.ID == id {
			return call, err
		}
	}
	return bb.Call{}, bb.ErrNotFound
}

func failureEvent(err error) event {
	_, f := classify(err)
	return event{name: "failure", data: f}
}

// textEvent adds the byte offset of the piece's end, since few languages count strings in bytes. A piece does not
// pass through the coordinator, and is part of a receipt, so it is dropped unless the token may read those of its run.
func (s *stream) textEvent(piece protocol.Text) []byte {
	const mostRuns = 10_000
	if _, asked := s.audible[piece.Run]; !asked && s.bearer.Board+s.bearer.Scope != "" {
		if len(s.audible) == 0 || len(s.audible) == mostRuns {
			s.audible = map[bb.EntryID]bool{}
		}
		_, err := s.board.Receipt(s.ctx, piece.Call)
		s.audible[piece.Run] = err == nil
	}
	if audible, asked := s.audible[piece.Run]; asked && !audible || s.ctx.Err() != nil {
		return nil
	}
	return event{name: "text", data: struct {
		protocol.Text
		End int `json:"end"`
	}{piece, piece.Offset + len(piece.Text)}}.bytes()
}

func (e event) bytes() []byte {
	var out []byte
	if e.id != "" {
		out = fmt.Appendf(out, "id: %s\n", e.id)
	}
	data, _ := plainjson.Marshal(e.data) // cannot fail, and gives one line
	return fmt.Appendf(out, "event: %s\ndata: %s\n\n", e.name, data)
}
