package server

import (
	"context"
	"fmt"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func (o Options) checkReplicas() error {
	switch {
	case o.Replicas == 0:
		return nil
	case o.Replicas != 3 && o.Replicas != 5:
		return bb.ErrInvalid.With("--replicas is how many NATS nodes keep the log: 3 or 5, not %d", o.Replicas)
	case o.Server == "":
		return bb.ErrInvalid.With("--replicas needs a NATS cluster; name its nodes with --server, as in nats://a:4222,nats://b:4222,nats://c:4222")
	}
	return nil
}

// checkAlone keeps a replica from being served on its own, which would fork its history.
func (s *Server) checkAlone(o Options) error {
	return s.store.Read(func(tx *store.Tx) error {
		if _, replicated := tx.Place(); !replicated || o.Replicas > 0 {
			return nil
		}
		return fmt.Errorf("%s holds a replica, which is never opened alone. Reach its cluster with --server URLS, "+
			"rejoin it with: coordinator serve --server URLS --replicas 3, or make a single-node copy with: coordinator restore", o.Dir)
	})
}

// replicate joins the cluster, and serves whenever this coordinator leads it.
func (s *Server) replicate(starting context.Context, o Options) (stop func(), err error) {
	r, err := replica.Join(starting, replica.Options{Conn: s.conn, Store: s.store, Dir: o.Dir, Replicas: o.Replicas, Logger: s.log})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := r.Run(ctx, s.lead); err != nil {
			s.fail(err)
		}
	})
	return func() { cancel(); running.Wait() }, nil
}

// lead serves for one term. What is only in memory goes with the term, since
// other leaders may write before the next.
func (s *Server) lead(term *replica.Term) (func(), error) {
	s.eraser.term.Store(term)
	stop, err := s.serve(func(op wire.Op, requestID string, body []byte) []byte {
		arrived := term.Now()
		if answer := s.answer(op, requestID, body); term.Confirm(arrived) {
			return answer
		}
		return nil // the client asks the next leader
	})
	if err != nil {
		return nil, err
	}
	return func() {
		stop()
		s.indexes.Clear()
		s.registry, s.claims, s.ready = agentRegistry{}, claims{}, index.Ready{}
	}, nil
}
