package replica

import (
	"context"
	"crypto/rand"
	"time"
)

// A purge only marks messages as deleted in a block file that also has later ones, and each NATS node has them in
// its Raft log as well. So after an erasure the leader first appends enough filler to put all that came before into
// files that NATS deletes whole. A stream's blocks are up to 8 MiB. The Raft log has blocks of 4 MiB,
// and is cut at its end each time that it passes 8 MiB.
const fillerBytes = 13 << 20

func (t *Term) appendFiller() error {
	data := make([]byte, t.stream.partSize())
	_, _ = rand.Read(data) // NATS compresses its Raft log. It never fails.
	for sent := 0; sent < fillerBytes; sent += len(data) {
		if err := t.append(filler, func(next *record) { next.data = data }); err != nil {
			return err
		}
	}
	return nil
}

// AwaitPurge returns once the log has nothing from before the given erasure, or with [ErrDeposed].
// The leader sees to that whether or not anyone waits.
func (t *Term) AwaitPurge(ctx context.Context, erasure uint64) error {
	ticker := time.NewTicker(pollEvery)
	defer ticker.Stop()
	for t.purged.Load() < erasure {
		select {
		case <-ticker.C:
		case <-t.ctx.Done():
			return ErrDeposed
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}
