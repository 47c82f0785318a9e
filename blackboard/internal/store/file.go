package store

import (
	"errors"
	"fmt"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"runtime"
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

// mmapHeadroom is how far a file can grow before it must be remapped, which waits
// for every reader, even a backup. It costs address space, not memory.
const mmapHeadroom = 16 << 30

var (
	errDamaged = errors.New("damaged")
	errNotOurs = errors.New("not a Chilpan board file")
)

// openFile is a variable so that a test can act between opening and locking.
var openFile = os.OpenFile

// A database is a bbolt database with its open file handle.
type database struct {
	*bolt.DB
	file *os.File

	readers sync.WaitGroup // see Store.acquire
	retired atomic.Bool    // a rewrite has taken its place
}

// openLocked opens and locks the file at path, creating it if needed.
func openLocked(path string) (*database, error) {
	// Without NoFreelistSync, merely opening would write to a file that stores no freelist.
	// The array hands out the lowest free pages, so a commit's writes lie closer together.
	options := bolt.Options{FreelistType: bolt.FreelistArrayType, NoFreelistSync: true}
	var size int64
	if info, err := os.Stat(path); err == nil && info.Size() > 0 {
		// Opening for writing reads pages that a truncated file may not have.
		db, err := openReadOnly(path)
		if err != nil {
			return nil, err
		}
		size, _ = info.Size(), db.Close()
	}
	if runtime.GOOS != "windows" { // Windows grows a file to the size of its map
		options.InitialMmapSize = int(min(size+mmapHeadroom, math.MaxInt/2))
	}
	return openBolt(path, options)
}

// openReadOnly opens the file at path, and fails if it is truncated.
func openReadOnly(path string) (*database, error) {
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if info.Size() == 0 || info.IsDir() {
		return nil, notOurs(path)
	}
	db, err := openBolt(path, bolt.Options{ReadOnly: true})
	if err != nil {
		return nil, err
	}
	if err := db.View(func(btx *bolt.Tx) error {
		info, err := os.Stat(path)
		if err == nil && info.Size() < btx.Size() {
			return damaged(path, fmt.Sprintf("it is cut short at %d of %d bytes", info.Size(), btx.Size()))
		}
		return err
	}); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openBolt does not wait for the file's lock.
func openBolt(path string, options bolt.Options) (*database, error) {
	db := new(database)
	var opened fs.FileInfo
	options.Timeout = time.Nanosecond
	options.OpenFile = func(name string, flag int, mode os.FileMode) (*os.File, error) {
		file, err := openFile(name, flag, mode)
		if err == nil {
			db.file = file
			opened, _ = file.Stat() // if nil, SameFile below is false
		}
		return file, err
	}
	err := catchFault(path, func() (err error) {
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
	case errors.Is(err, bolterrors.ErrChecksum), err != nil && strings.Contains(err.Error(), "file size too small"):
		return nil, damaged(path, err)
	case err != nil:
		return nil, ioError("open the board file", path, err)
	}
	// A lock belongs to a file, not to its name. If Compact or Restore has replaced
	// the file meanwhile, writes to this one would be lost.
	if named, err := os.Stat(path); err != nil || !os.SameFile(opened, named) {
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

func damaged(path string, cause any) error {
	return fmt.Errorf("%s is %w: %v", path, errDamaged, cause)
}

// addAdvice adds the next step to an error about the live board file (not a backup).
func addAdvice(err error) error {
	switch {
	case errors.Is(err, errDamaged):
		return fmt.Errorf("%w; only a sound backup can take its place, through: coordinator restore", err)
	case errors.Is(err, errNotOurs):
		return fmt.Errorf("%w; move it away, or use another folder", err)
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

// tempFile makes an empty file with mode 0600 beside path, to be renamed to it.
func tempFile(path string) (*os.File, error) {
	return os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.partial")
}

// isTempFile reports whether tempFile could have given a file that name.
func isTempFile(name, path string) bool {
	number, begins := strings.CutPrefix(name, filepath.Base(path)+".")
	number, ends := strings.CutSuffix(number, ".partial")
	return begins && ends && strings.Trim(number, "0123456789") == ""
}

// linkNew durably gives a file a new name, unless it is taken. The old name may remain.
func linkNew(file, name string) error {
	err := os.Link(file, name)
	if _, taken := os.Lstat(name); err != nil && errors.Is(taken, fs.ErrNotExist) {
		err = os.Rename(file, name) // the file system has no links
	}
	syncFolder(name)
	return err
}

// replace renames a file over another, atomically and durably.
func replace(file, name string) error {
	defer syncFolder(name)
	return os.Rename(file, name)
}

func syncFolder(of string) {
	if folder, err := os.Open(filepath.Dir(of)); err == nil {
		_ = folder.Sync() // not every system can
		_ = folder.Close()
	}
}
