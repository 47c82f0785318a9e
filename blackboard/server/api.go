package server

import (
	"encoding/json"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A request is one message from a client to the server.
type request struct {
	*Server
	id     string
	token  bb.Token    // of a created token's bearer, even an admin with no limits; else it has no name
	caller *caller     // nil if it has no limits
	shown  *[]bb.Entry // with a caller; see viewer
}

type handler func(r request, body []byte) (any, error)

// api is everything that a client can ask. A limited caller may ask only what is in limitedOps too.
var api = map[wire.Op]handler{
	wire.Post:    handle(request.post),
	wire.Import:  handle(request.importBatch),
	wire.Start:   handle(request.startRun),
	wire.Say:     handle(request.say),
	wire.Attach:  handle(request.attach),
	wire.Retract: handle(request.retract),
	wire.Cancel:  handle(request.cancel),
	wire.Reply:   handle(request.reply),
	wire.Retry:   handle(request.retry),
	wire.Correct: handle(request.correct),
	wire.Prune:   handle(request.prune),
	wire.Erase:   handle(request.erase),
	wire.Backup:  handle(request.backup),
	wire.Embed:   handle(request.embedEntries),

	wire.RequireScope: handle(request.requireScope),
	wire.CreateToken:  handle(request.createToken),
	wire.RevokeToken:  handle(request.revokeToken),
	wire.Token:        handle(request.validToken),
	wire.Session:      handle(request.checkSession),
	wire.SignOut:      handle(request.signOut),
	wire.Tokens:       handle(request.tokens),

	wire.ImportFiles: handle(request.importFiles),
	wire.Documents:   handle(reading(listDocuments)),
	wire.Passages:    handle(reading(listPassages)),

	wire.Rerun:        handle(request.rerunAsCaller),
	wire.Reusable:     handle(reading(findReusable)),
	wire.Reuse:        handle(request.reuse),
	wire.Compare:      handle(request.compare),
	wire.Stale:        handle(request.stale),
	wire.StaleSources: handle(request.staleSources),

	wire.Lease:    handle(request.lease),
	wire.Delay:    handle(request.delay),
	wire.Renew:    handle(holding(itself, request.renew)),
	wire.Material: handle(holding(materialFence, withTables(request.material, leasedContext))),
	wire.Reserve:  handle(request.reserve),
	wire.Settle:   handle(request.settle),
	wire.Note:     handle(request.note),
	wire.Fetch:    handle(request.fetch),
	wire.QueryAs:  handle(request.queryAs),
	wire.LeaseOf:  handle(holding(itself, request.leaseOf)),
	wire.Claim:    handle(request.claim),
	wire.Finish:   handle(holding(finishFence, request.finish)),
	wire.Announce: handle(request.announce),
	wire.Yield:    handle(request.yield),

	wire.Entry:      handle(request.entry),
	wire.Rules:      handle(request.rules),
	wire.Run:        handle(request.run),
	wire.Task:       handle(request.task),
	wire.Receipt:    handle(request.receipt),
	wire.Search:     handle(request.search),
	wire.Retrieve:   handle(request.retrieve),
	wire.Query:      handle(request.query),
	wire.Agents:     handle(request.agents),
	wire.Boards:     handle(request.boards),
	wire.Entries:    handle(request.entries),
	wire.ItemPlaces: handle(reading(itemPlaces)),
	wire.Sources:    handle(request.sources),
	wire.Runs:       handle(request.runs),
	wire.Tasks:      handle(request.tasks),
	wire.Calls:      handle(request.calls),
	wire.Inbox:      handle(request.inbox),
	wire.AskStatus:  handle(request.askStatus),
	wire.AskInputs:  handle(request.askInputs),
	wire.Timers:     handle(request.timers),
	wire.Spent:      handle(request.spent),
	wire.Changes:    handle(request.changes),
	wire.Seq:        handle(reading(func(tx *store.Tx, _ none) (uint64, error) { return tx.Seq(), nil })),
	wire.Removals:   handle(reading(func(tx *store.Tx, _ none) (uint64, error) { return tx.Removals(), nil })),
	wire.MaterialAt: handle(withTables(request.materialAt, specifiedContext)),
	wire.Queues:     handle(request.queues),
}

type none = struct{}

func handle[In, Out any](fn func(request, In) (Out, error)) handler {
	return func(r request, body []byte) (any, error) {
		var in In
		if err := plainjson.Unmarshal(body, &in); err != nil {
			return nil, bb.ErrInvalid.With("cannot read the request: %v", err)
		}
		return fn(r, in)
	}
}

// maxNesting keeps a request from exhausting the stack. It is the bound of encoding/json.
const maxNesting = 10_000

func (r request) dispatch(op wire.Op, body []byte) (any, error) {
	switch op, limited := op.Limited(); {
	case api[op] == nil:
		return nil, bb.ErrInvalid.With("this coordinator does not know the request %q; it may be older than its client", op)
	case plainjson.Nesting(body) > maxNesting:
		return nil, bb.ErrInvalid.With("cannot read the request: it is nested more than %d deep", maxNesting)
	case !limited:
		return api[op](r, body)
	default:
		return handle(func(r request, in wire.Pair[protocol.Caller, json.RawMessage]) (any, error) {
			return r.answerLimited(op, in)
		})(r, body)
	}
}

// answer serves one request.
func (s *Server) answer(op wire.Op, requestID string, body []byte) []byte {
	var answer []byte
	value, err := request{Server: s, id: requestID}.dispatch(op, body)
	if m, isMaterial := value.(protocol.TableMaterial); err == nil && isMaterial && len(m.Inputs) > manyInputs {
		answer, err = encodeGather(m)
	} else if err == nil {
		answer, err = plainjson.Marshal(struct {
			Value any `json:"value"`
		}{value})
	}
	if err == nil {
		return answer
	}
	coded, ok := errors.AsType[*bb.Error](err)
	if !ok {
		if !errors.Is(err, replica.ErrDeposed) && s.store.Err() == nil { // those are reported once, elsewhere
			s.log.Error("request failed", zap.String("op", string(op)), zap.Error(err))
		}
		coded = &bb.Error{Code: bb.ErrInternal.Code, Message: err.Error()}
	}
	answer, _ = plainjson.Marshal(map[string]any{"error": coded}) // two strings always marshal
	return answer
}

// write applies fn once, however often the request is sent.
func write[T any](r request, fn func(schedule.Step) (T, error)) (result T, err error) {
	if r.id == "" {
		return result, bb.ErrInvalid.With("a write needs a request id")
	}
	err = r.step(func(step schedule.Step) (err error) {
		result, err = store.Once(step.Tx, r.id, step.Now, func() (T, error) { return fn(step) })
		return err
	})
	return result, err
}

// exec is write for a function with no result.
func exec(r request, fn func(schedule.Step) error) (none, error) {
	return write(r, func(step schedule.Step) (none, error) { return none{}, fn(step) })
}

func read[T any](r request, fn func(*store.Tx) (T, error)) (result T, err error) {
	err = r.store.Read(func(tx *store.Tx) (err error) {
		result, err = fn(tx)
		return err
	})
	return result, err
}

// reading makes a handler of a function that needs only a read transaction.
func reading[In, Out any](fn func(*store.Tx, In) (Out, error)) func(request, In) (Out, error) {
	return func(r request, in In) (Out, error) {
		return read(r, func(tx *store.Tx) (Out, error) { return fn(tx, in) })
	}
}

// cursors keep long results, such as a backup, that clients fetch over many requests. Each is
// released once its client has been idle for a while.
type cursors[T any] struct {
	mu     sync.Mutex
	open   map[string]*cursor[T]
	closed bool
}

type cursor[T any] struct {
	value   T
	release func()
	idle    *time.Timer
}

// keep holds value under id. Any value already under that id is released.
func (c *cursors[T]) keep(id string, value T, idleFor time.Duration, release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.open == nil {
		c.open = map[string]*cursor[T]{}
	}
	c.drop(id)
	c.open[id] = &cursor[T]{value, release, time.AfterFunc(idleFor, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(id)
	})}
	if c.closed {
		c.drop(id)
	}
}

// find returns a cursor's value, and restarts its idle timer.
func (c *cursors[T]) find(what string, at wire.Cursor, idleFor time.Duration) (T, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	found := c.open[at.ID]
	if found == nil {
		return *new(T), bb.ErrUnavailable.With("the %s was cut off, because its coordinator stopped or it paused for over %s; start it again", what, idleFor)
	}
	found.idle.Reset(idleFor)
	return found.value, nil
}

func (c *cursors[T]) drop(id string) {
	if found := c.open[id]; found != nil {
		found.idle.Stop()
		found.release()
		delete(c.open, id)
	}
}

func (c *cursors[T]) close() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	for id := range c.open {
		c.drop(id)
	}
}
