package server

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/provenance"
	"github.com/chilpan/chilpan/blackboard/internal/replica"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/originfile"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	// cleanEvery is how soon a standby notices an erasure.
	cleanEvery = 250 * time.Millisecond
	// cleanAgainAfter follows a failure. Each try may fill the disk again for a moment.
	cleanAgainAfter = time.Minute
	// purgeWithin bounds how long a client waits for a cluster's log.
	purgeWithin = 5 * time.Minute
	// erasureIdleTimeout is how long a result waits for its client.
	erasureIdleTimeout = time.Minute
)

// An eraser has the erasures that are under way.
type eraser struct {
	dir     string
	ctx     context.Context
	running sync.WaitGroup
	jobs    cursors[*job[bb.Erased]]
	term    atomic.Pointer[replica.Term] // the latest that this coordinator led; nil without replicas
}

// startEraser finishes an erasure that a crash interrupted. From then on it cleans the folder whenever
// the file holds one, which is how a standby's is cleaned.
func (s *Server) startEraser(dir string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	s.eraser.dir, s.eraser.ctx = dir, ctx
	clean := func() (pause time.Duration) {
		if err := s.cleanFolder(); err != nil && s.store.Err() == nil {
			s.log.Error("erased entries are still in the folder; trying again in a minute", zap.Error(err))
			return cleanAgainAfter
		}
		return cleanEvery
	}
	pause := clean()
	s.eraser.running.Go(func() {
		for timing.Sleep(ctx, pause) == nil {
			pause = clean()
		}
	})
	return func() { cancel(); s.eraser.running.Wait(); s.eraser.jobs.close() }
}

// cleanFolder takes the bytes of what has been erased out of the folder's files.
func (s *Server) cleanFolder() error {
	var erasures uint64
	if err := s.store.Read(func(tx *store.Tx) error {
		if !tx.HoldsErased() {
			return nil
		}
		erasures = tx.Erasures()
		return originfile.Erase(s.eraser.dir, tx.LostFiles)
	}); err != nil || erasures == 0 {
		return err
	}
	if err := s.indexes.RemoveFiles(); err != nil { // first, since the rewrite marks the erasure as done
		return err
	}
	return s.store.Rewrite(erasures)
}

// erase answers nil while the work goes on.
func (r request) erase(in wire.Pair[string, bb.Erasure]) (*bb.Erased, error) {
	if err := in.With.Validate(); err != nil {
		return nil, err
	}
	j, err := r.eraser.jobs.find("erasure", wire.Cursor{ID: in.For}, erasureIdleTimeout)
	if err != nil {
		if err := r.checkErasure(in.With); err != nil {
			return nil, err
		}
		j = r.beginErasure(in.For, in.With)
	}
	erased, err := j.poll()
	if errors.Is(err, replica.ErrDeposed) { // this answer leaves only in a later term
		r.beginErasure(in.For, in.With)
		return nil, nil
	}
	if erased != nil && r.caller.bounded() && len(erased.OtherBoards) > 0 { // it learns that there are some, and not their names
		erased.OtherBoards = []string{"(beyond this token)"}
	}
	return erased, err
}

// checkErasure holds a caller to its board. One with a scope may not erase, since that would end its own token midway.
func (r request) checkErasure(o bb.Erasure) error {
	if err := r.caller.checkWholeBoard(o.Board); err != nil {
		return err
	}
	return r.store.Read(func(tx *store.Tx) error { return r.viewer(tx).checkWithin(o.Entries) })
}

func (s *Server) beginErasure(id string, o bb.Erasure) *job[bb.Erased] {
	j := startJob(&s.eraser.running, func() (erased bb.Erased, err error) {
		err = s.store.Removing(s.eraser.ctx, o.DryRun, func() (err error) {
			erased, err = s.eraseRecords("erase-"+id, o)
			return err
		})
		if err == nil && !o.DryRun {
			err = s.eraseBytes()
		}
		erased.Backups = s.store.Copies()
		return erased, err
	})
	s.eraser.jobs.keep(id, j, erasureIdleTimeout, func() {})
	return j
}

// eraseRecords plans outside the writer, and then deletes in one write, so a crash leaves all the records or none.
// The report is stored under the id, for a client that asks the next coordinator.
func (s *Server) eraseRecords(id string, o bb.Erasure) (erased bb.Erased, err error) {
	var plan *provenance.Erasure
	for done := false; !done && err == nil; {
		err = s.store.Read(func(tx *store.Tx) (err error) {
			if plan == nil {
				if erased, done = store.Answer[bb.Erased](tx, id); done {
					return nil
				}
				if plan, err = planErasure(tx, o); err != nil {
					return err
				}
			}
			if done = plan.Advance(tx); done && o.DryRun {
				erased = plan.Report(tx)
			}
			return s.eraser.ctx.Err()
		})
	}
	if err != nil || plan == nil || o.DryRun {
		return erased, err
	}
	defer s.indexes.Clear()
	defer s.ready.Reread()
	return write(request{Server: s, id: id}, func(step schedule.Step) (bb.Erased, error) {
		erased := step.Erase(plan)
		step.Now = s.now()
		step.Reopen() // nobody could renew a lease meanwhile
		return erased, nil
	})
}

func planErasure(tx *store.Tx, o bb.Erasure) (*provenance.Erasure, error) {
	if _, err := findBoard(tx, o.Board); o.Scope != "" && err != nil {
		return nil, err
	}
	return provenance.NewErasure(tx, o)
}

// eraseBytes returns once neither this folder nor a cluster's log has anything that was erased.
func (s *Server) eraseBytes() error {
	const goesOn = "the entries are off the board, but their bytes are still in %s: %v. The coordinator keeps trying; erase them again to try now"
	erasures, err := read(request{Server: s}, func(tx *store.Tx) (uint64, error) { return tx.Erasures(), nil })
	switch err := cmp.Or(err, s.cleanFolder()); {
	case errors.Is(err, bb.ErrFull):
		return bb.ErrFull.With(goesOn, s.eraser.dir, "there is no room for a second copy of the board file, so free some space")
	case err != nil:
		return bb.ErrInternal.With(goesOn, s.eraser.dir, err)
	}
	term := s.eraser.term.Load()
	if term == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(s.eraser.ctx, purgeWithin)
	defer cancel()
	if err = term.AwaitPurge(ctx, erasures); errors.Is(err, context.DeadlineExceeded) {
		return bb.ErrInternal.With(goesOn, "the cluster's stream", "the leader's log says why")
	}
	return err
}
