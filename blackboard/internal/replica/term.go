package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// ErrDeposed fails every write once a term is over. It may have landed or not.
var ErrDeposed = errors.New("this coordinator no longer leads")

// A Term is one coordinator's time as the leader. The first append that fails
// ends it for good: a later one could match the sequence of another leader's.
type Term struct {
	stream  *stream
	lineage []byte          // encoded
	ctx     context.Context // ends with the term
	end     context.CancelCauseFunc

	mu    sync.Mutex             // held through an append, so only one is in flight
	begun atomic.Uint64          // the sequence of the latest append
	head  atomic.Pointer[record] // the latest that succeeded

	purged atomic.Uint64 // how many erasures the log is known to have nothing of
}

// claim begins a term, if head is still the log's. The file must have caught up with it.
func (r *Replica) claim(ctx context.Context, head record, seeding bool) (*Term, error) {
	before, err := r.stream.lineage(ctx, head)
	if err != nil {
		return nil, err
	}
	t := &Term{stream: r.stream, lineage: before.encode(r.stream.partSize())}
	t.ctx, t.end = context.WithCancelCause(context.Background())
	t.head.Store(&head)
	err = t.append(lineages, func(next *record) {
		next.Leader, next.Epoch, next.Seeding = r.name, next.seq, seeding
		next.Term, next.data = rand.Text()[:8], t.lineage
		if next.Position == 0 {
			next.History = rand.Text() // nothing has happened in the last, or its seed never arrived
		}
	})
	if err != nil {
		return nil, err
	}
	return t, nil
}

// lead serves until the term or ctx ends, and returns why the term did.
func (r *Replica) lead(ctx context.Context, t *Term, serve func(*Term) (func(), error)) error {
	var chores sync.WaitGroup
	defer chores.Wait()
	defer t.resign()
	chores.Go(func() { t.every(beatEvery, t.beat) })

	if t.latest().Seeding {
		if err := r.seed(ctx, t); err != nil {
			return t.falter(ctx, fmt.Errorf("seed the log: %w", err))
		}
	}
	r.Store.WriteThrough(t)
	stop, err := serve(t)
	if err != nil {
		return t.falter(ctx, err)
	}
	defer stop()
	r.Logger.Info("leading", zap.Uint64("epoch", t.latest().Epoch), zap.Uint64("position", t.latest().Position))
	chores.Go(func() {
		t.every(trimEvery, func() {
			if err := r.trim(t); err != nil && t.ctx.Err() == nil {
				r.Logger.Warn("cannot trim the log", zap.Error(err))
			}
		})
	})
	select {
	case <-t.ctx.Done():
	case <-ctx.Done():
	}
	return context.Cause(t.ctx)
}

// falter gives the others time to take over from a leader that cannot start.
func (t *Term) falter(ctx context.Context, cause error) error {
	if t.ctx.Err() == nil {
		t.resign()
		select {
		case <-time.After(silence):
		case <-ctx.Done():
		}
	}
	return cause
}

// resign spares the standbys their wait.
func (t *Term) resign() {
	t.mu.Lock()
	defer t.mu.Unlock()
	_ = t.appendLocked(beats, func(next *record) { next.Leader = "" }) // silence says the same
	t.end(nil)
}

func (t *Term) every(period time.Duration, chore func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			chore()
		case <-t.ctx.Done():
			return
		}
	}
}

func (t *Term) beat() { t.Confirm(t.Now()) }

// A Moment is a point in a term.
type Moment uint64

// Now returns the present moment.
func (t *Term) Now() Moment { return Moment(t.begun.Load()) }

// Confirm reports whether the term has outlasted a moment, which an append that
// was begun after it proves. If so, nobody else had written by then, and what was
// read from the file since is not stale. Callers share appends.
func (t *Term) Confirm(m Moment) bool {
	proven := func() bool { return t.latest().seq > uint64(m) }
	if !proven() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if !proven() {
			_ = t.appendLocked(beats, func(*record) {}) // a failure ends the term
		}
	}
	return t.ctx.Err() == nil
}

// Append adds a batch to the log. It is for the store's one writer.
func (t *Term) Append(diff []byte) (store.Place, error) {
	for index := 0; len(diff) > 0; index++ {
		size := min(len(diff), t.stream.partSize())
		err := t.append(batches, func(next *record) {
			next.part = part{Base: next.Position, Index: index, More: size < len(diff), data: diff[:size]}
			if !next.More {
				next.Position = next.seq
			}
		})
		if err != nil {
			return store.Place{}, err
		}
		diff = diff[size:]
	}
	return t.latest().filePlace(), nil
}

// Abandon ends the term.
func (t *Term) Abandon(cause error) { t.end(cause) }

func (t *Term) latest() record { return *t.head.Load() }

// append adds a record that says what the last did, but for the edit.
func (t *Term) append(k kind, edit func(next *record)) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.appendLocked(k, edit)
}

func (t *Term) appendLocked(k kind, edit func(next *record)) error {
	if t.ctx.Err() != nil {
		return ErrDeposed
	}
	next := t.latest()
	next.seq, next.part = next.seq+1, part{}
	edit(&next)
	t.begun.Store(next.seq)
	if err := t.stream.append(k, next); err != nil {
		t.end(fmt.Errorf("append to the log: %w", err))
		return fmt.Errorf("%w: %w", ErrDeposed, err)
	}
	t.head.Store(&next)
	return nil
}
