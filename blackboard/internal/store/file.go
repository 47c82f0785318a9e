package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	bolt "go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	bb "github.com/chilpan/chilpan/blackboard"
)

var (
	errDamaged = errors.New("damaged")
	errNotOurs = errors.New("not a Chilpan board file")
)

// openFile is a variable so that a test can act between opening and locking.
var openFile = os.OpenFile

// A database is a bbolt database with its open file handle.
type database struct {
	*bolt.DB
	file   *os.File
	opened fs.FileInfo
	path   string // absolute, and not a symbolic link
	format int

	// The store that writes the file keeps these, to notice when another program does.
	committed, attempted state        // a commit that failed may have landed
	used                 atomic.Int64 // bytes

	readers sync.WaitGroup // see Store.acquire
	retired atomic.Bool    // a rewrite has taken its place
}

// growBy is how much room bbolt adds to the file whenever it runs out.
const growBy = 1 << 20

// openLocked opens and locks the board file at path, and writes nothing.
func openLocked(path string) (*database, error) {
	// Opening for writing reads pages that a damaged file may not have.
	checked, err := openReadOnly(path)
	if err != nil {
		return nil, err
	}
	size, _ := checked.opened.Size(), checked.Close()
	db, err := openWritable(path, size)
	if err != nil {
		return nil, err
	}
	if err := db.inspect(path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func openWritable(path string, size int64) (*database, error) {
	// The array hands out the lowest free pages, so a commit's writes lie closer together.
	db, err := openBolt(path, bolt.Options{FreelistType: bolt.FreelistArrayType, InitialMmapSize: mmapSize(size)})
	if err == nil {
		db.AllocSize = growBy
	}
	return db, err
}

// openReadOnly opens the board file at path, and fails if its headers, its length or the links between its pages show damage.
func openReadOnly(path string) (*database, error) {
	db, err := openAnyState(path)
	if err != nil {
		return nil, err
	}
	if err := db.checkHeaders(path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openAnyState is openReadOnly, but lets bbolt fall back to the state before the last commit.
func openAnyState(path string) (*database, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.IsDir() {
		return nil, notOurs(path)
	} else if info.Size() == 0 {
		return nil, damaged(path, "it has been cut to zero bytes")
	}
	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	if err := db.inspect(path); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// inspect reads the file's format and notes its state. It fails if the file is shorter than its pages.
func (db *database) inspect(path string) error {
	return catchFault(path, func() error {
		return db.View(func(btx *bolt.Tx) error {
			info, err := db.file.Stat()
			if err != nil {
				return err
			}
			if info.Size() < btx.Size() {
				return damaged(path, fmt.Sprintf("it is cut short at %d of %d bytes", info.Size(), btx.Size()))
			}
			db.used.Store(btx.Size())
			if db.IsReadOnly() { // every file is opened so first
				walk := newTreeWalk(db, btx, btx.Size() <= quickToRead)
				if err := cmp.Or(walk.checkTrees(context.Background(), btx), walk.checkFreeList(btx)); err != nil {
					return err
				}
			}
			if db.format, err = readFormat(btx, path); err != nil {
				return err
			}
			db.committed = stateOf(btx, btx.ID())
			db.attempted = db.committed
			return db.begin(btx).checkSmallTables()
		})
	})
}

// view calls fn with a transaction on a file that no store has open, in whichever format it has.
func (db *database) view(fn func(*Tx) error) error {
	return catchFault(db.path, func() error {
		return db.View(func(btx *bolt.Tx) error {
			tx := db.begin(btx)
			err := fn(tx)
			return cmp.Or(tx.err, err)
		})
	})
}

func (db *database) begin(btx *bolt.Tx) *Tx {
	return (&Store{path: db.Path(), format: db.format}).begin(btx)
}

// openBolt does not wait for the file's lock.
func openBolt(path string, options bolt.Options) (*database, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	db := &database{format: format}
	if db.path, err = filepath.Abs(resolved); err != nil {
		return nil, err
	}
	options.Timeout = time.Nanosecond
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		file, err := openFile(name, flag&^os.O_CREATE, mode)
		if err == nil {
			db.file = file
			db.opened, _ = file.Stat() // if nil, SameFile below is false
		}
		return file, err
	}
	err = catchFault(path, func() (err error) {
		db.DB, err = bolt.Open(path, 0o600, &options)
		return err
	})
	switch {
	case errors.Is(err, bolterrors.ErrTimeout):
		return nil, bb.ErrLocked
	case errors.Is(err, bolterrors.ErrInvalid):
		return nil, notOurs(path)
	case errors.Is(err, errDamaged):
		return nil, err
	case errors.Is(err, bolterrors.ErrChecksum), errors.Is(err, bolterrors.ErrVersionMismatch), err != nil && strings.Contains(err.Error(), "file size too small"):
		return nil, damaged(path, err)
	case err != nil:
		return nil, ioError("open the board file", path, err)
	}
	// A lock belongs to a file, not to its name. If Compact or Restore has replaced
	// the file meanwhile, writes to this one would be lost.
	if named, err := os.Stat(path); err != nil || !os.SameFile(db.opened, named) {
		_ = db.Close() // nothing was written
		return nil, bb.ErrLocked
	}
	return db, nil
}

// catchFault calls fn, and returns an error if bbolt panics or faults on a corrupt page.
func catchFault(path string, fn func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if fault := recover(); fault != nil {
			err = damaged(path, fault)
		}
	}()
	return fn()
}

func notOurs(path string) error { return fmt.Errorf("%s is %w", path, errNotOurs) }

// A damageError is an [errDamaged] with its file and cause.
type damageError struct {
	path  string
	cause any
}

func damaged(path string, cause any) error { return damageError{path, cause} }

func (e damageError) Error() string { return fmt.Sprintf("%s is damaged: %v", e.path, e.cause) }

func (e damageError) Is(target error) bool { return target == errDamaged || target == e.cause }

// causeOf leaves the file's name out of an error about damage.
func causeOf(err error) any {
	if damage, ok := errors.AsType[damageError](err); ok {
		return damage.cause
	}
	return err
}

// addAdvice adds the next step to an error about the live board file (not a backup).
func addAdvice(err error) error {
	switch {
	case errors.Is(err, errHeader):
		return fmt.Errorf("%w; go on without that write, with: coordinator restore --salvage, or from a backup, with: coordinator restore --set-aside FILE", err)
	case errors.Is(err, errDamaged):
		return fmt.Errorf("%w; stop any coordinator, and put a backup in its place with: coordinator restore --set-aside FILE", err)
	case errors.Is(err, errNotOurs):
		return fmt.Errorf("%w; move it away, use another folder, or put a backup in its place with: coordinator restore --set-aside FILE", err)
	}
	return err
}

// ioError wraps an I/O error, as [bb.ErrFull] if the disk is full.
func ioError(action, path string, err error) error {
	// bbolt keeps only the text of some causes.
	for _, full := range []error{syscall.ENOSPC, syscall.EDQUOT, syscall.EFBIG, bolterrors.ErrMaxSizeReached} {
		if strings.Contains(err.Error(), full.Error()) {
			return bb.ErrFull.With("no room to %s %s (%v); nothing was changed, so free some space and try again", action, path, full)
		}
	}
	return fmt.Errorf("%s %s: %w", action, path, err)
}
