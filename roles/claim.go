package roles

import (
	"context"
	"errors"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A claim is the name of the shared work that a job has the sole right to, if any.
type claim string

// claim waits for the sole right to the named work, and reports whether the job
// had to take it rather than having it already.
func (j *job) claim(ctx context.Context, held *claim, name string) (fresh bool, err error) {
	if *held == claim(name) {
		return false, nil
	}
	*held = claim(name)
	return true, whileBusy(ctx, func() error { return j.board.Claim(ctx, j.lease.Fence, name) })
}

func (j *job) release(ctx context.Context, held *claim) {
	if *held != "" {
		_ = j.board.Claim(ctx, j.lease.Fence, "") // it ends with the lease anyway
	}
}

// whileBusy asks again until neither other work in flight nor a full disk stands in the way.
func whileBusy(ctx context.Context, ask func() error) error {
	for waits := 0; ; waits++ {
		if err := ask(); !errors.Is(err, bb.ErrBusy) && !errors.Is(err, bb.ErrFull) {
			return err
		}
		if err := sleep(ctx, backOff(min(waits, 3))/4); err != nil {
			return err
		}
	}
}
