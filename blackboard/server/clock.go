package server

import (
	"context"
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
)

// logFaultEvery keeps a fault that lasts, such as a full disk, from flooding the log.
const logFaultEvery = time.Minute

func (s *Server) keepTime(ctx context.Context) {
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

// tick ends what is overdue. Nobody could renew while the disk was full, so after
// that it gives every lease a fresh term instead.
func (s *Server) tick() {
	rule := schedule.Step.Tick
	if s.wasFull.Swap(false) {
		rule = schedule.Step.Reopen
	}
	if err := s.step(func(step schedule.Step) error { rule(step); return nil }); err != nil && !errors.Is(err, replica.ErrDeposed) {
		s.logFault("cannot end overdue leases", err)
	}
}

func (s *Server) logFault(message string, err error) {
	last, now := s.faultLogged.Load(), s.now().UnixNano()
	if now-last > int64(logFaultEvery) && s.faultLogged.CompareAndSwap(last, now) {
		s.log.Error(message, zap.Error(err))
	}
}
