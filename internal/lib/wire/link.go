package wire

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// ErrNoAnswer means that no coordinator could be reached.
var ErrNoAnswer = errors.New("no coordinator answers")

var errClosed = errors.New("the client is closed")

// A Link is a client's connection to whichever coordinator is running now. The public
// Client type is defined as a Link, so Link must export no field.
type Link struct {
	locate       func() (Address, error)
	retryTimeout time.Duration
	report       Errors

	mu        sync.Mutex
	session   *session
	closed    bool
	listeners map[*listener]bool
}

type listener struct {
	subject   func(space string) string
	onMessage func(body []byte) // must not block
	hints     chan struct{}
	sub       *nats.Subscription
}

// NewLink returns a link that calls locate whenever it has no coordinator. An
// error from locate is final unless it is [ErrNoAnswer].
func NewLink(locate func() (Address, error), retryTimeout time.Duration) *Link {
	return &Link{locate: locate, retryTimeout: retryTimeout, listeners: map[*listener]bool{}}
}

// Request sends the request until it is answered, or has been failing for longer than
// retryTimeout. Every try has the same request id.
func (l *Link) Request(ctx context.Context, op Op, request any) ([]byte, error) {
	body, err := plainjson.Marshal(request)
	if err != nil {
		return nil, err
	}
	if len(body) > MaxBody {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d", ErrTooLarge, len(body), MaxBody)
	}
	// The coordinator stores ids in a B-tree. Ids that grow with time touch only its last page.
	id := strconv.FormatInt(time.Now().UnixMilli(), 36) + rand.Text()[:13]
	if chosen, ok := ctx.Value(requestIDKey{}).(string); ok && chosen != "" {
		id = chosen
	}

	var failingSince time.Time
	pause, timeout := 5*time.Millisecond, op.resendAfter()
	for ctx.Err() == nil {
		s, err := l.connect(!failingSince.IsZero())
		if err == nil {
			var answer []byte
			if answer, err = s.ask(ctx, op, id, body, timeout); err == nil {
				return answer, nil
			}
			if errors.Is(err, errTimeout) {
				timeout *= 2 // the work may simply be long, such as indexing a large board
			}
			err = noAnswer(s.address, err)
		}
		if !errors.Is(err, ErrNoAnswer) {
			return nil, err
		}
		if failingSince.IsZero() {
			failingSince = time.Now()
		} else if time.Since(failingSince) > l.retryTimeout && ctx.Err() == nil {
			return nil, err
		}
		select {
		case <-time.After(pause):
			pause = min(2*pause, 250*time.Millisecond)
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

type requestIDKey struct{}

// WithRequestID makes requests under ctx use id. Use each id for only one write.
func WithRequestID(ctx context.Context, id string) context.Context {
	return context.WithValue(ctx, requestIDKey{}, id)
}

func noAnswer(a Address, cause error) error {
	return fmt.Errorf("%w in space %s at %s: %w", ErrNoAnswer, a.Space, a, cause)
}

// connect returns the current session, or makes one. After a failure it first
// looks whether the coordinator has moved.
func (l *Link) connect(afterFailure bool) (*session, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, errClosed
	}
	alive := l.session != nil && !l.session.conn.IsClosed()
	if alive && !afterFailure {
		return l.session, nil
	}
	address, err := l.locate()
	if err != nil {
		return nil, err
	}
	if alive {
		if address == l.session.address {
			return l.session, nil
		}
		l.session.conn.Close()
	}
	s, err := dial(address, l.hintAll)
	if err != nil {
		return nil, cmp.Or(address.permanentError(err), noAnswer(address, err))
	}
	l.session = s
	for listener := range l.listeners {
		listener.subscribe(s)
	}
	return s, nil
}

// Listen returns a channel that receives a hint whenever something of that kind may have
// changed on that board. Either may be "*".
func (l *Link) Listen(board, kind string) (hints <-chan struct{}, stop func()) {
	return l.listen(func(space string) string { return ChangeSubject(space, board, kind) })
}

func (l *Link) listen(subject func(space string) string) (hints <-chan struct{}, stop func()) {
	ln := &listener{subject: subject, hints: make(chan struct{}, 1)}
	ln.onMessage = func([]byte) { ln.hint() }
	return ln.hints, l.add(ln)
}

// PollEvery bounds the latency that lost notifications can cost.
var PollEvery = time.Second

// AwaitHint returns when there is a hint from [Link.Listen], when it is time to poll, or when ctx ends.
func AwaitHint(ctx context.Context, hints <-chan struct{}) {
	select {
	case <-hints:
	case <-time.After(PollEvery):
	case <-ctx.Done():
	}
}

func (l *Link) add(ln *listener) (stop func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listeners[ln] = true
	if l.session != nil {
		ln.subscribe(l.session)
	}
	return func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		delete(l.listeners, ln)
		_ = ln.sub.Unsubscribe() // fails only if it is already gone
	}
}

func (ln *listener) subscribe(s *session) {
	// This fails only on a closed connection, and the next session subscribes again.
	ln.sub, _ = s.conn.Subscribe(ln.subject(s.address.Space), func(msg *nats.Msg) { ln.onMessage(msg.Data) })
}

func (ln *listener) hint() {
	select {
	case ln.hints <- struct{}{}:
	default:
	}
}

// hintAll wakes every listener when a session ends, so that their next request reconnects.
func (l *Link) hintAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for listener := range l.listeners {
		listener.hint()
	}
}

// Close ends the link for good.
func (l *Link) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	if l.session != nil {
		l.session.conn.Close()
	}
}

// textSubject carries replies as models write them. It bypasses the coordinator,
// and nothing on it is stored.
func textSubject(space, board string) string { return "chilpan." + space + ".text." + board }

// SendText publishes a piece of a reply, if the link happens to be connected.
func (l *Link) SendText(board string, body []byte) {
	l.mu.Lock()
	s := l.session
	l.mu.Unlock()
	if s != nil {
		_ = s.conn.Publish(textSubject(s.address.Space, board), body) // only a hint
	}
}

// ListenText calls onMessage, which must not block, with each piece on any board.
func (l *Link) ListenText(onMessage func(body []byte)) (stop func()) {
	return l.add(&listener{subject: func(space string) string { return textSubject(space, "*") }, onMessage: onMessage})
}

// Errors say how a link's owner wants failures reported.
type Errors struct {
	Refused            func(code, message string) error
	NoAnswer, TooLarge string // the codes of [ErrNoAnswer] and [ErrTooLarge]
}

// ReportAs must be called before the first [Ask].
func (l *Link) ReportAs(e Errors) { l.report = e }

type callerKey struct{}

// limitedPrefix starts the op of a request from a limited caller. An older
// coordinator that does not know limits then refuses it, instead of answering in full.
const limitedPrefix = "limited_"

// WithCaller makes [Ask] send each request under ctx as a [Pair] of the caller and the request.
func WithCaller(ctx context.Context, caller any) context.Context {
	return context.WithValue(ctx, callerKey{}, caller)
}

// Limited returns the op without its prefix, and whether it came from a limited caller.
func (op Op) Limited() (Op, bool) {
	plain, limited := strings.CutPrefix(string(op), limitedPrefix)
	return Op(plain), limited
}

// Ask sends one request and decodes its answer.
func Ask[T any](ctx context.Context, l *Link, op Op, request any) (T, error) {
	var reply struct {
		Value T `json:"value"`
		Error *struct {
			Code    string `json:"code"`
			Message string `json:"message"`
		} `json:"error"`
	}
	if caller := ctx.Value(callerKey{}); caller != nil {
		op, request = limitedPrefix+op, With(caller, request)
	}
	body, err := l.Request(ctx, op, request)
	switch {
	case errors.Is(err, ErrNoAnswer):
		return reply.Value, l.report.Refused(l.report.NoAnswer, err.Error())
	case errors.Is(err, ErrTooLarge):
		return reply.Value, l.report.Refused(l.report.TooLarge, err.Error())
	case err != nil:
		return reply.Value, err
	}
	if err := plainjson.Unmarshal(body, &reply); err != nil {
		return reply.Value, fmt.Errorf("read the coordinator's answer to %s: %w", op, err)
	}
	if reply.Error != nil {
		return reply.Value, l.report.Refused(reply.Error.Code, reply.Error.Message)
	}
	return reply.Value, nil
}

// resendAfter is how long a request's first try waits for its answer. Each
// further try waits twice as long.
func (op Op) resendAfter() time.Duration {
	switch op, _ = op.Limited(); op {
	case Lease, Renew, Finish: // A lease runs out while its holder waits, and these are safe to repeat.
		return 500 * time.Millisecond
	case Query, QueryAs: // A second try would only compete with the first.
		return MaxQueryTime + 5*time.Second
	}
	return 5 * time.Second
}
