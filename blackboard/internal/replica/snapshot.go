package replica

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/klauspost/compress/s2"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/zap"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// Snapshots travel in the log itself, a part at a time between batches. So they
// are fenced like any record, and one purge drops old batches and old snapshots.
const (
	trimEvery = time.Second
	// slack is how far the log may outgrow its snapshot. It spares a small board
	// a snapshot every few writes.
	slack     = 4 << 20
	spoolFile = "snapshot.tmp"
)

// trim drops what the last snapshot covers, or takes a new one if the rest of
// the log has outgrown it or something has been erased. Standbys that are nearly there have until the next pass.
func (r *Replica) trim(t *Term) error {
	ctx, cancel := context.WithTimeout(t.ctx, appendWithin)
	defer cancel()
	last := t.latest().Snapshot
	info, err := r.stream.handle.Info(ctx)
	switch {
	case err != nil:
		return err
	case info.State.FirstSeq < last.Position:
		if err := r.stream.handle.Purge(ctx, jetstream.WithPurgeSequence(last.Position)); err != nil {
			return err
		}
		t.purged.Store(last.Erasures)
		return nil
	}
	t.purged.Store(last.Erasures)
	f, err := r.file()
	switch {
	case err != nil:
		return err
	case f.erasures > last.Erasures:
		if err := t.appendFiller(); err != nil {
			return err
		}
	case info.State.Bytes < 2*last.Size+slack:
		return nil
	}
	// Without a batch, an idle board's snapshot would cover none of its heartbeats.
	if err := r.Store.Write(func(tx *store.Tx) error { tx.Advance(); return nil }); err != nil {
		return err
	}
	return r.sendSnapshot(t.ctx, t, f.erasures)
}

// seed makes the file's board the start of an empty log. The file takes the
// history first, so that it is known again if the last answer is lost.
func (r *Replica) seed(ctx context.Context, t *Term) error {
	f, err := r.file()
	if err := cmp.Or(err, r.mark(t.latest().Place)); err != nil {
		return err
	}
	if err := r.sendSnapshot(ctx, t, f.erasures); err != nil {
		return err
	}
	return r.mark(t.latest().filePlace())
}

func (r *Replica) sendSnapshot(ctx context.Context, t *Term, erasures uint64) error {
	// Rows that a damaged page hides would be missing from every file that loads this, with nothing to show it.
	if err := r.Store.CheckPages(ctx); err != nil {
		return err
	}
	// A transaction that waited for the network could hold up the writer.
	spool, err := os.OpenFile(filepath.Join(r.Dir, spoolFile), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	packer := s2.NewWriter(spool, s2.WriterConcurrency(1))
	place, err := r.Store.Snapshot(packer)
	if err := cmp.Or(err, packer.Close()); err != nil {
		return err
	}
	size, err := spool.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}

	if err := t.append(lineages, func(next *record) { next.data = t.lineage }); err != nil {
		return err
	}
	// A seed has no position yet, and takes that of its claim.
	whole := snapshot{Position: cmp.Or(place.Position, t.latest().Epoch), Term: t.latest().Term, Size: uint64(size), Erasures: erasures}
	for index, sent := 0, int64(0); sent < size; index++ {
		data := make([]byte, min(size-sent, int64(t.stream.partSize())))
		if _, err := spool.ReadAt(data, sent); err != nil || ctx.Err() != nil {
			return cmp.Or(err, ctx.Err())
		}
		sent += int64(len(data))
		err := t.append(snapshots, func(next *record) {
			whole.Start = cmp.Or(whole.Start, next.seq)
			next.part = part{Index: index, More: sent < size, data: data}
			if !next.More {
				next.Snapshot, next.Position, next.Seeding = whole, max(next.Position, whole.Position), false
			}
		})
		if err != nil {
			return err
		}
	}
	r.Logger.Debug("sent a snapshot", zap.Uint64("position", whole.Position), zap.Int64("bytes", size))
	return nil
}

// loadSnapshot replaces the file's content with the head's snapshot.
func (r *Replica) loadSnapshot(ctx context.Context, head record) error {
	place := filePlace(head.History, head.Snapshot.Term, head.Snapshot.Position)
	parts := &download{ctx: ctx, stream: r.stream, start: head.Snapshot.Start}
	if err := r.Store.Replace(place, s2.NewReader(parts)); err != nil {
		return fmt.Errorf("load a snapshot: %w", err)
	}
	r.Logger.Info("loaded a snapshot", zap.Uint64("position", place.Position))
	return nil
}

// A download reads one snapshot's parts.
type download struct {
	ctx    context.Context
	stream *stream
	start  uint64
	parts  int    // fetched so far
	last   record // with the data that is still unread
}

func (d *download) Read(p []byte) (int, error) {
	if len(d.last.data) == 0 {
		if d.parts > 0 && !d.last.More {
			return 0, io.EOF
		}
		r, err := d.stream.next(d.ctx, snapshots, max(d.last.seq, d.start-1))
		if err != nil {
			return 0, err
		}
		if r.Index != d.parts || d.parts == 0 && r.seq != d.start { // a newer one has taken its place
			return 0, errTrimmed
		}
		d.last, d.parts = r, d.parts+1
	}
	n := copy(p, d.last.data)
	d.last.data = d.last.data[n:]
	return n, nil
}
