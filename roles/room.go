package roles

import (
	"context"
	"errors"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// whileFull repeats a write until the coordinator's disk has room, so that a full
// disk costs neither an attempt nor a reply that has been paid for.
func (a *Agent) whileFull(ctx context.Context, write func() error) error {
	for {
		err := write()
		if !errors.Is(err, bb.ErrFull) {
			return err
		}
		if last, now := a.toldFull.Load(), time.Now().Unix(); now-last > 60 && a.toldFull.CompareAndSwap(last, now) {
			a.log.Warn("waiting for room on the coordinator's disk")
		}
		if sleep(ctx, time.Second) != nil {
			return err
		}
	}
}

// writeNote is [protocol.Client.Note] under the job's lease, once there is room.
func (j *job) writeNote(ctx context.Context, e bb.Entry) (written bb.Entry, err error) {
	err = j.agent.whileFull(ctx, func() (err error) {
		written, err = j.board.Note(ctx, j.lease.Fence, e)
		return err
	})
	return written, err
}
