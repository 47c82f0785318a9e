package server

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
)

// complainEvery keeps a fault that lasts, such as a full disk, from flooding the log.
const complainEvery = time.Minute

// tick ends what is overdue. Nobody could renew while the disk was full, so after
// that it gives every lease a fresh term instead.
func (s *Server) tick() {
	rule := schedule.Step.Tick
	if s.wasFull.Swap(false) {
		rule = schedule.Step.Reopen
	}
	if err := s.step(func(step schedule.Step) error { rule(step); return nil }); err != nil && !errors.Is(err, replica.ErrDeposed) {
		s.complain("cannot end overdue leases", err)
	}
}

func (s *Server) complain(message string, err error) {
	last, now := s.complained.Load(), time.Now().UnixNano()
	if now-last > int64(complainEvery) && s.complained.CompareAndSwap(last, now) {
		s.log.Error(message, zap.Error(err))
	}
}
