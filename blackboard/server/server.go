// Package server runs a coordinator inside any Go program.
//
// A coordinator owns the board file, answers clients over NATS, and ends leases
// whose time is up. It never calls a model and runs no command.
package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const tickEvery = 50 * time.Millisecond

// Options configure a coordinator. The zero value works.
type Options struct {
	// Dir holds the board file, and the address for clients on this machine.
	// Default: blackboard.DefaultDir.
	Dir string
	// Space names the subjects. Default: the one that the file has, or main.
	Space string
	// Listen is the address of the embedded NATS server. Default: a free port on loopback.
	Listen string
	// Server is the URL of a NATS server to use in place of the embedded one.
	Server string
	// Credentials are for Server. Without one, Cert and Key make the embedded
	// server require TLS.
	Credentials bb.Credentials
	// Replicas, 3 or 5, makes this one of several coordinators, each with a Dir of
	// its own, of which one leads and the rest stand by. It is how many nodes of
	// Server's JetStream cluster keep their log. Default: one coordinator, alone.
	Replicas int
	// Lease is how long a silent agent keeps a task. A longer one delays recovery
	// from a crash; a shorter one takes work from agents that merely stall.
	// Default: 15 seconds.
	Lease time.Duration
	// Now is the clock that dates entries and ends leases. The coordinator reads it
	// every 50 milliseconds, so a test can move time on. Default: [time.Now].
	Now func() time.Time `json:"-"`
	// Logger defaults to none.
	Logger *zap.Logger
}

// A Server is a running coordinator.
type Server struct {
	leaseTerm time.Duration
	now       func() time.Time
	log       *zap.Logger
	store     *store.Store
	conn      *nats.Conn
	address   wire.Address
	indexes   index.Cache
	indexing  indexing
	registry  agentRegistry
	claims    claims

	ready    index.Ready
	backups  cursors[*backup]
	rankings cursors[[]search.Hit]
	pruner   pruner
	eraser   eraser
	queries  queryQueue

	blocked     atomic.Bool  // since the last tick, a write has found the disk full or held the writer for longWrite
	faultLogged atomic.Int64 // when, in Unix nanoseconds

	closers []func() error
	close   func() error
	onYield func() // closes a temporary coordinator; nil for a permanent one

	failed chan error // holds the first
}

// open starts a coordinator. It tries for the file's lock only once.
func open(ctx context.Context, o Options, onYield func()) (*Server, error) {
	switch {
	case o.Lease < 0 || o.Lease > 0 && o.Lease < 2*tickEvery:
		return nil, bb.ErrInvalid.With("a lease of %s is too short; the least is %s", o.Lease, 2*tickEvery)
	case o.Server != "" && o.Listen != "":
		return nil, bb.ErrInvalid.With("a coordinator either listens itself or uses another NATS server, not both")
	}
	if err := bb.CheckName("space", cmp.Or(o.Space, wire.DefaultSpace)); err != nil {
		return nil, err
	}
	if err := o.checkReplicas(); err != nil {
		return nil, err
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	s := &Server{
		leaseTerm: cmp.Or(o.Lease, 15*time.Second), log: cmp.Or(o.Logger, zap.NewNop()),
		failed: make(chan error, 1), onYield: onYield, now: func() time.Time { return o.Now().UTC() },
	}
	s.close = sync.OnceValue(func() (err error) {
		for _, closer := range slices.Backward(s.closers) {
			err = errors.Join(err, closer())
		}
		return err
	})
	if err := s.start(ctx, o); err != nil {
		_ = s.Close() // err says more
		return nil, err
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, o Options) (err error) {
	if err := os.MkdirAll(o.Dir, 0o700); err != nil {
		return fmt.Errorf("make the board's folder: %w", err)
	}
	if s.store, err = store.Open(filepath.Join(o.Dir, wire.BoardFile), o.Space, s.committed); err != nil {
		return err
	}
	closed := make(chan struct{})
	s.onClose(func() error { close(closed); return s.store.Close() })
	go func() {
		select {
		case <-s.store.Lost():
			s.fail(s.store.Err())
		case <-closed:
		}
	}()
	s.prepareIndexes(o.Dir)
	if err := s.checkAlone(o); err != nil {
		return err
	}
	stopEraser := sync.OnceFunc(s.startEraser(o.Dir))
	s.onClose(func() error { stopEraser(); return nil })

	if err := s.connect(o); err != nil {
		return err
	}
	s.onClose(func() error { s.backups.close(); s.rankings.close(); s.pruner.close(); stopEraser(); return nil })
	stopQueries := s.queries.open()
	var stop func()
	if o.Replicas > 0 {
		stop, err = s.replicate(ctx, o)
	} else {
		stop, err = s.serve(s.answer)
	}
	if err != nil {
		return err
	}
	s.onClose(func() error { stopQueries(); stop(); return nil })

	s.address.PID, s.address.Temporary = os.Getpid(), s.onYield != nil
	if err := s.address.Publish(o.Dir); err != nil {
		return fmt.Errorf("a coordinator cannot start without writing its address: %w", err)
	}
	s.onClose(func() error { return s.address.Withdraw(o.Dir) })
	if o.Replicas == 0 {
		s.onClose(s.flushIndexes)
	}
	s.log.Debug("coordinator started", zap.Stringer("url", s.address), zap.String("space", s.address.Space))
	return nil
}

// serve answers requests and runs the tick loop, until it is stopped.
func (s *Server) serve(answer wire.Handler) (stop func(), err error) {
	if err := s.step(func(step schedule.Step) error { step.Reopen(); return nil }); err != nil && !errors.Is(err, bb.ErrFull) {
		return nil, err
	}
	stopIndexing := s.keepIndexes()
	unsubscribe, err := wire.Serve(s.conn, s.address.Space, answer)
	if err != nil {
		stopIndexing()
		return nil, fmt.Errorf("subscribe at %s: %w", s.address, err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var ticker sync.WaitGroup
	ticker.Go(func() { s.tickLoop(ctx) })
	return func() { cancel(); ticker.Wait(); stopIndexing(); unsubscribe() }, nil
}

func (s *Server) onClose(closer func() error) { s.closers = append(s.closers, closer) }

// URL is where the coordinator can be reached, without any token or password.
func (s *Server) URL() string { return s.address.String() }

// Failed yields the error of a coordinator that can no longer serve: another program has moved or overwritten
// its file, or it has left its cluster for good, as when its stream was deleted. It must still be closed.
func (s *Server) Failed() <-chan error { return s.failed }

func (s *Server) fail(err error) {
	select {
	case s.failed <- err:
	default:
	}
}

// Close answers the requests under way and releases the file. Leases stay as
// they are, for the next coordinator.
func (s *Server) Close() error { return s.close() }

// longWrite is a write during which a lease may well miss its renewal, such as the one that starts a gather of 100,000.
var longWrite = 2 * time.Second

// step applies scheduling rules in a write transaction.
func (s *Server) step(fn func(schedule.Step) error) error {
	err := s.store.Write(func(tx *store.Tx) error {
		defer func(began time.Time) {
			if time.Since(began) >= longWrite {
				s.blocked.Store(true)
			}
		}(time.Now())
		return fn(schedule.Step{Tx: tx, Now: s.now(), Term: s.leaseTerm})
	})
	if errors.Is(err, bb.ErrFull) {
		s.blocked.Store(true)
		s.logFault("the disk is full, so writes fail until there is room", err)
	}
	return err
}

// logFaultEvery keeps a fault that lasts, such as a full disk, from flooding the log.
const logFaultEvery = time.Minute

func (s *Server) tickLoop(ctx context.Context) {
	ticker := time.NewTicker(tickEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			s.tick()
			s.indexes.DropIdle(s.now())
		case <-ctx.Done():
			return
		}
	}
}

// tick ends what is overdue. No agent can renew while the disk is full or the writer is held up,
// so the tick after that gives every lease a fresh term instead.
func (s *Server) tick() {
	rule := func(step schedule.Step) error {
		if s.blocked.Swap(false) {
			step.Reopen()
		} else {
			step.Tick()
		}
		return nil
	}
	if err := s.step(rule); err != nil && !errors.Is(err, replica.ErrDeposed) && s.store.Err() == nil {
		s.logFault("cannot end overdue leases", err)
	}
}

func (s *Server) logFault(message string, err error) {
	last, now := s.faultLogged.Load(), s.now().UnixNano()
	if now-last > int64(logFaultEvery) && s.faultLogged.CompareAndSwap(last, now) {
		s.log.Error(message, zap.Error(err))
	}
}

func (s *Server) committed(changes []bb.Change) {
	s.indexes.Committed(changes)
	s.notify(changes)
}
