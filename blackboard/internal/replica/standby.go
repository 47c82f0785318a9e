package replica

import (
	"bytes"
	"context"
	"errors"
	"time"

	"go.uber.org/zap"
)

// applyAtOnce is roughly how many bytes of batches share a standby's commit.
const applyAtOnce = 4 << 20

// A standby follows the log, and watches for its leader to fall silent.
type standby struct {
	*Replica
	seen    record    // the last head
	since   time.Time // from when the log has been readable and has stood still
	told    uint64    // the epoch last logged
	worried time.Time // when trouble was last logged
}

// standBy returns once this replica has claimed the log.
func (r *Replica) standBy(ctx context.Context) (*Term, error) {
	s := standby{Replica: r, since: time.Now()}
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		term, err := s.poll(ctx)
		if term != nil || refused(err) {
			return term, err
		}
		if err != nil && ctx.Err() == nil {
			s.since = time.Now() // the leader cannot be heard either, through no fault of its own
			if time.Since(s.worried) > 10*time.Second {
				s.worried = time.Now()
				r.Logger.Warn("cannot follow the log; trying again", zap.Error(err))
			}
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
	return nil, ctx.Err()
}

// poll catches up, and claims the log if it is free.
func (s *standby) poll(ctx context.Context) (*Term, error) {
	head, f, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	if head.seq != s.seen.seq {
		s.seen, s.since = head, time.Now()
	}
	silent := time.Since(s.since) > silence
	if err := s.catchUp(ctx, f.Position, head); err != nil {
		return nil, err
	}
	vacant := head.seq > 0 && (head.Leader == "" || head.Leader == s.name)
	// Of coordinators that start together, one with a board goes before a leader with none.
	seeding := f.seed() && head.Position == 0
	if silent || vacant || seeding && !head.Seeding {
		term, err := s.claim(ctx, head, seeding)
		if err != nil {
			s.Logger.Debug("the claim failed", zap.Error(err)) // mostly because another came first
		}
		return term, nil
	}
	if head.Epoch != s.told {
		s.told = head.Epoch
		s.Logger.Info("standing by", zap.String("leader", head.Leader), zap.Uint64("epoch", head.Epoch))
	}
	return nil, nil
}

// catchUp brings the file from a position to the head's.
func (r *Replica) catchUp(ctx context.Context, position uint64, head record) error {
	for position < head.Position {
		reached, err := r.replay(ctx, position, head.Position)
		if errors.Is(err, errTrimmed) && position < head.Snapshot.Position {
			reached, err = head.Snapshot.Position, r.loadSnapshot(ctx, head)
		}
		if err != nil {
			return err
		}
		position = reached
	}
	return nil
}

// replay applies some of the batches between two positions, and returns the one it reached.
func (r *Replica) replay(ctx context.Context, from, to uint64) (uint64, error) {
	var (
		diffs bytes.Buffer
		last  record
	)
	for from < to && diffs.Len() < applyAtOnce {
		var err error
		if last, err = r.stream.batch(ctx, from); err != nil {
			return 0, err
		}
		diffs.Write(last.data)
		from = last.Position
	}
	return from, r.Store.Apply(last.filePlace(), &diffs)
}

// batch returns the last record of the batch that follows a position, with the data of all its parts.
func (s *stream) batch(ctx context.Context, position uint64) (record, error) {
	var diff []byte
	for after, index := position, 0; ; index++ {
		r, err := s.next(ctx, batches, after)
		if err != nil {
			return r, err
		}
		if r.Index == 0 { // any parts before it were never finished
			diff, index = nil, 0
		}
		if r.Base != position || r.Index != index {
			return r, errTrimmed
		}
		diff, after = append(diff, r.data...), r.seq
		if !r.More {
			r.data = diff
			return r, nil
		}
	}
}
