package server

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/index"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Report says what a board file holds, and what is wrong with it.
type Report struct {
	Space    string   `json:"space"`
	Format   int      `json:"format"`
	Seq      uint64   `json:"seq"` // the latest change
	Bytes    int64    `json:"bytes"`
	Entries  int      `json:"entries"`
	Runs     int      `json:"runs"`
	Tasks    int      `json:"tasks"`
	Calls    int      `json:"calls"`
	Problems []string `json:"problems"` // none if the file is sound

	// Only a restore sets these. UncheckedTokens names the backup's tokens if there was no board file to say which have been
	// revoked since. UndoneErasures counts the erasures that the replaced file had, and the backup has not.
	UncheckedTokens   []string `json:"unchecked_tokens,omitempty"`
	UndoneErasures    int      `json:"undone_erasures,omitempty"`
	UncheckedErasures bool     `json:"unchecked_erasures,omitempty"` // there was no sound board file to count them in
}

// Backup copies the board file of a client's coordinator to a new file, with mode
// 0600. The file appears only once it is whole and verified, and never in place of another.
func Backup(ctx context.Context, board *bb.Client, file string) (Report, error) {
	report, err := store.Save(file, func(w io.Writer) error { return board.Backup(ctx, w) })
	return Report(report), err
}

// BackupClosed is [Backup] for a folder in which no coordinator runs; if one does, the error is [blackboard.ErrLocked].
// It writes nothing in dir, so it works when that disk is full, and it leaves a file of an older format as it is.
func BackupClosed(dir, file string) (Report, error) {
	report, err := store.Save(file, func(w io.Writer) error { return store.CopyClosed(filepath.Join(dir, wire.BoardFile), w) })
	return Report(report), err
}

// Verify checks every page, record, index, link and count of a board file, and
// changes nothing. If a coordinator has the file open, the error is
// [blackboard.ErrLocked]: use [VerifyLive].
func Verify(file string) (Report, error) {
	report, err := store.Verify(file)
	return Report(report), err
}

// VerifyLive is [Verify] for the board file of a client's coordinator. It checks a copy
// in the system's temporary folder, because bbolt's check is not safe during writes.
func VerifyLive(ctx context.Context, board *bb.Client) (Report, error) {
	file, remove, err := store.TempCopy(func(w io.Writer) error { return board.Backup(ctx, w) })
	if err != nil {
		return Report{}, err
	}
	defer remove()
	return Verify(file)
}

// Restore verifies a backup and makes a copy of it the board file of dir, for a
// single node. A board file that is there already is moved to the path aside. If
// aside is empty, that is an error. Tokens that were revoked in that file stay revoked. It refuses a backup
// that is older than one of that file's erasures or, if there is no such file, one that holds tokens.
//
// If backup is empty, it salvages dir's own file, one of whose two headers is damaged. That may lose the last write.
func Restore(backup, dir, aside string) (Report, error) { return restore(backup, dir, aside, false) }

// Revive is [Restore], even if that brings back erased entries, or tokens that may have been revoked.
func Revive(backup, dir, aside string) (Report, error) { return restore(backup, dir, aside, true) }

func restore(backup, dir, aside string, revive bool) (Report, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Report{}, err
	}
	report, err := store.Restore(backup, filepath.Join(dir, wire.BoardFile), aside, revive)
	if err == nil { // the index is of no use now, and may have what was erased before the backup
		err = (&index.Cache{Dir: dir}).RemoveFiles()
	}
	return Report(report), explainLocked(err)
}

// WithCopy calls fn with a client of a temporary copy of all the boards, which no agent works.
// Nothing that fn writes is kept. It needs room for the copy in the system's temporary folder.
func WithCopy(ctx context.Context, board *bb.Client, fn func(*bb.Client) error) error {
	file, remove, err := store.TempCopy(func(w io.Writer) error { return board.Backup(ctx, w) })
	if err != nil {
		return err
	}
	defer remove()
	if err := store.Detach(file); err != nil {
		return err
	}
	member, err := Join(Options{Dir: filepath.Dir(file)})
	if err != nil {
		return err
	}
	err = fn(member.Client)
	member.skipIndexing() // the copy is about to go
	return errors.Join(err, member.Close())
}

// Compact gives the free pages of dir's board file back to the disk, and returns the
// file's size before and after. It needs room for a second copy of what is in use.
func Compact(dir string) (before, after int64, err error) {
	before, after, err = store.Compact(filepath.Join(dir, wire.BoardFile))
	return before, after, explainLocked(err)
}

func explainLocked(err error) error {
	if errors.Is(err, bb.ErrLocked) {
		return bb.ErrLocked.With("a coordinator or another command has the board file open; stop it first")
	}
	return err
}

const (
	backupPageBytes = 512 << 10 // as base64, this fits one NATS message
	// backupIdleTimeout bounds how long an abandoned backup blocks the reuse of freed pages.
	backupIdleTimeout = time.Minute
)

// A backup streams a snapshot of the board file to a client, page by page. It needs no space
// on the coordinator's disk.
type backup struct {
	mu    sync.Mutex
	file  *io.PipeReader
	start uint64          // the offset of the last page
	last  wire.Page[byte] // kept for a request that is sent again
}

func (r request) backup(at wire.Cursor) (wire.Page[byte], error) {
	b, err := r.backups.find("backup", at, backupIdleTimeout)
	if err != nil && at.Offset == 0 {
		file, w := io.Pipe()
		go func() { w.CloseWithError(r.store.CopyTo(w)) }()
		b, err = &backup{file: file}, nil
		r.backups.keep(at.ID, b, backupIdleTimeout, func() { _ = file.Close() })
	}
	if err != nil {
		return wire.Page[byte]{}, err
	}
	return b.page(at.Offset)
}

func (b *backup) page(offset uint64) (wire.Page[byte], error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch offset {
	case b.last.Last:
		data := make([]byte, backupPageBytes)
		n, err := io.ReadFull(b.file, data)
		if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			return wire.Page[byte]{}, err
		}
		b.start, b.last = offset, wire.Page[byte]{Items: data[:n], Last: offset + uint64(n), More: err == nil}
	case b.start: // a resend
	default:
		return wire.Page[byte]{}, bb.ErrInvalid.With("the backup is at byte %d, not %d", b.last.Last, offset)
	}
	return b.last, nil
}

// A job can take longer than a request may, so its client polls until it is done.
type job[T any] struct {
	done   chan struct{}
	result T
	err    error
}

func startJob[T any](running *sync.WaitGroup, work func() (T, error)) *job[T] {
	j := &job[T]{done: make(chan struct{})}
	running.Go(func() {
		defer close(j.done)
		j.result, j.err = work()
	})
	return j
}

// poll waits a moment for the job. It returns a copy of the result, or nil while the work goes on.
func (j *job[T]) poll() (*T, error) {
	select {
	case <-j.done:
		return new(j.result), j.err
	case <-time.After(time.Second):
		return nil, nil
	}
}

// A pruner runs one job at a time.
type pruner struct {
	mu      sync.Mutex
	running sync.WaitGroup
	last    *job[bb.Pruned]
	id      string             // of the last
	stop    context.CancelFunc // the same
}

// prune answers nil while the work goes on.
func (r request) prune(in wire.Pair[string, bb.Pruning]) (*bb.Pruned, error) {
	j, err := r.beginPrune(in.For, in.With)
	if err != nil {
		return nil, err
	}
	return j.poll()
}

func (r request) beginPrune(id string, o bb.Pruning) (*job[bb.Pruned], error) {
	r.pruner.mu.Lock()
	defer r.pruner.mu.Unlock()
	if last := r.pruner.last; last != nil {
		if r.pruner.id == id {
			return last, nil
		}
		select {
		case <-last.done:
		default:
			return nil, bb.ErrBusy.With("another prune is under way; try again when it is done")
		}
	}
	if o.OlderThan <= 0 {
		return nil, bb.ErrInvalid.With("a prune needs an age above zero, such as 30d")
	}
	if _, err := reading(findBoard)(r, o.Board); o.Board != "" && err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	r.pruner.id, r.pruner.stop = id, stop
	r.pruner.last = startJob(&r.pruner.running, func() (bb.Pruned, error) { return r.store.Prune(ctx, o, r.now()) })
	return r.pruner.last, nil
}

// close stops the job. It takes no lock, so call it only after the last request.
func (p *pruner) close() {
	if p.last != nil {
		p.stop()
	}
	p.running.Wait()
}
