package server

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// Whoever holds the board file's lock is the coordinator. One from Start keeps the lock
// until it is closed. One from Join is temporary: it yields the lock to one from Start,
// and then waits reelectionDelay before it tries for the lock again.
const (
	takeoverTimeout = 10 * time.Second
	reelectionDelay = 500 * time.Millisecond
)

// Start opens the board file and answers clients until Close. It takes over from
// a coordinator that [Join] started. If any other has the file, the error is
// [blackboard.ErrLocked].
//
// It stops waiting for a NATS cluster when ctx ends. A coordinator that has started
// outlives ctx.
func Start(ctx context.Context, o Options) (*Server, error) {
	o.Dir = cmp.Or(o.Dir, bb.DefaultDir)
	for deadline := time.Now().Add(takeoverTimeout); ; time.Sleep(10 * time.Millisecond) {
		s, err := open(ctx, o, nil)
		if err == nil {
			s.checkPages()
		}
		if !errors.Is(err, bb.ErrLocked) {
			return s, err
		}
		// Until the holder has published its address, the file is missing or stale.
		holder, _ := wire.ReadAddress(o.Dir)
		if answered := askToYield(holder); answered && !holder.Temporary || time.Now().After(deadline) {
			return nil, bb.ErrLocked.With("another coordinator (process %d) is running in %s; stop it, or use another folder", holder.PID, o.Dir)
		}
	}
}

// checkPages looks for the damage that takes too long to find before serving, and so for a temporary coordinator.
// If there is any, the server fails.
func (s *Server) checkPages() {
	ctx, cancel := context.WithCancel(context.Background())
	var checking sync.WaitGroup
	checking.Go(func() {
		if err := s.store.CheckPages(ctx); err != nil && ctx.Err() == nil {
			s.fail(err)
		}
	})
	s.onClose(func() error { cancel(); checking.Wait(); return nil })
}

func askToYield(holder wire.Address) (answered bool) {
	if holder.URL == "" {
		return false
	}
	link := wire.NewLink(func() (wire.Address, error) { return holder, nil }, 0)
	defer link.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, err := link.Request(ctx, wire.Yield, nil)
	return err == nil
}

func (r request) yield(none) (none, error) {
	if r.onYield != nil {
		r.indexing.cancel() // the next coordinator takes that over too
		go r.onYield()      // in a goroutine, because Close waits for this request
	}
	return none{}, nil
}

// A Member is a client that is its own coordinator whenever its folder has no other.
type Member struct {
	*bb.Client
	options Options

	mu         sync.Mutex
	server     *Server
	resignedAt time.Time
}

// Join returns a client of the coordinator in o.Dir. When it finds none, at first
// or later, it opens the file and becomes one, so any of several members may
// close first.
func Join(o Options) (*Member, error) {
	o.Dir = cmp.Or(o.Dir, bb.DefaultDir)
	m := &Member{options: o}
	var err error
	m.Client, err = bb.NewClient(bb.Options{Dir: o.Dir, Space: o.Space, Elect: m.elect})
	return m, err
}

func (m *Member) elect() (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server != nil || time.Since(m.resignedAt) < reelectionDelay {
		return nil
	}
	if m.server, err = open(context.Background(), m.options, func() { _ = m.resign() }); errors.Is(err, bb.ErrLocked) {
		return nil
	}
	return err
}

func (m *Member) resign() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server == nil {
		return nil
	}
	err := m.server.Close()
	m.server, m.resignedAt = nil, time.Now()
	return err
}

func (m *Member) skipIndexing() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.server != nil {
		m.server.indexing.cancel()
	}
}

// Close closes the client, and the coordinator if this member is it.
func (m *Member) Close() error {
	m.Client.Close()
	return m.resign()
}
