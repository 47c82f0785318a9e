package server

import (
	"context"
	"sync"
	"time"

	"go.uber.org/zap"
)

// flushWithin is well within the time that a service manager gives a process to stop.
const flushWithin = 10 * time.Second

// indexing is the work of storing search indexes, which nobody waits for but Close.
type indexing struct {
	ctx    context.Context
	cancel context.CancelFunc
}

func (s *Server) prepareIndexes(dir string) {
	s.indexes.Dir = dir
	s.indexing.ctx, s.indexing.cancel = context.WithCancel(context.Background())
	s.onClose(func() error { s.indexing.cancel(); return nil })
}

// keepIndexes stores indexes until it is stopped. A temporary coordinator sees only to the boards that it works on.
func (s *Server) keepIndexes() (stop func()) {
	ctx, cancel := context.WithCancel(s.indexing.ctx)
	var running sync.WaitGroup
	running.Go(s.indexes.Keep(ctx, s.store, s.onYield == nil, s.indexNotStored))
	return func() { cancel(); running.Wait() }
}

// flushIndexes leaves the indexes ready for the next command. Requests are still answered meanwhile.
// A command finishes that work, but a server that is told to stop must not wait for a whole large board.
func (s *Server) flushIndexes() error {
	if s.onYield == nil {
		defer time.AfterFunc(flushWithin, s.indexing.cancel).Stop()
	}
	if err := s.indexes.Flush(s.indexing.ctx, s.store); err != nil {
		s.indexNotStored(err)
	}
	return nil
}

func (s *Server) indexNotStored(err error) {
	if s.store.Err() == nil { // which is reported once, elsewhere
		s.log.Warn("cannot store a search index, so the first search of the next coordinator will be slower", zap.Error(err))
	}
}
