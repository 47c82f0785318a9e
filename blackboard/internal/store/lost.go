package store

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A lock does not keep other programs from moving, deleting or writing over the file. A store that went on would
// acknowledge writes that the next one cannot find. So each commit checks the file, and a store that has lost it fails for good.

// lockSuffix names a file beside the board file. A store locks that too, so no second one starts on a file that has
// just taken the name. It is empty, unless a store has lost its file. Then it says so, and no store opens until somebody has decided.
const lockSuffix = ".lock"

// lockName takes the lock on the board file's name.
func lockName(path string) (unlock func(), err error) {
	file, err := openLockFile(path)
	if err != nil {
		return nil, ioError("open", path+lockSuffix, err)
	}
	unlock, err = lock(file, true)
	if err != nil {
		unlock()
		return nil, bb.ErrLocked
	}
	if err := recordedLoss(path); err != nil {
		unlock()
		return nil, err
	}
	return unlock, nil
}

// recordedLoss fails if a store has lost the file at path, and nobody has decided since.
func recordedLoss(path string) error {
	loss, _ := os.ReadFile(path + lockSuffix)
	if len(loss) == 0 {
		return nil
	}
	text := cmp.Or(strings.Trim(string(loss), "\x00"), "a coordinator lost "+path+", and had no room to say how. Go on from a backup with: coordinator restore --set-aside FILE")
	return lossError(fmt.Sprintf("%s. Or, to go on with whatever is there now, delete %s", text, path+lockSuffix))
}

// A lossError is an [errDamaged] that has its advice already.
type lossError string

func (e lossError) Error() string { return string(e) }

func (lossError) Is(target error) bool { return target == errDamaged }

// recordLoss writes over the last record before it cuts that, so a kill never leaves none.
func (s *Store) recordLoss(text string) {
	file, err := os.OpenFile(s.absolute+lockSuffix, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return // its folder may be gone
	}
	_, _ = file.WriteString(text)
	_ = cmp.Or(file.Truncate(int64(len(text))), file.Sync(), file.Close()) // on a full disk the length alone keeps stores out
}

// openLockFile gives a new lock file the board file's owner and mode, so that it keeps out nobody who may open that.
func openLockFile(path string) (*os.File, error) {
	file, err := os.OpenFile(path+lockSuffix, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return os.OpenFile(path+lockSuffix, os.O_RDWR, 0)
	} else if err != nil {
		return nil, err
	}
	if board, err := os.Stat(path); err == nil {
		chown(file, board)
		_ = file.Chmod(board.Mode().Perm() | 0o600) // or it stays private
	} else if folder, err := os.Stat(filepath.Dir(path)); err == nil {
		chown(file, folder)
	}
	return file, nil
}

// Lost is closed once the file has been moved, deleted or changed by another program, or [Store.CheckPages]
// has found it damaged. Every request then fails with [Store.Err].
func (s *Store) Lost() <-chan struct{} { return s.lost }

// Err says how the file was lost and what to do, or is nil.
func (s *Store) Err() error {
	select {
	case <-s.lost:
		return s.lostErr
	default:
		return nil
	}
}

// A state tells a file after one commit from the same file after another, and from a backup of it. See [Tx.markRestored].
type state struct {
	commit  int
	metaSum uint64
}

func stateOf(btx *bolt.Tx, commit int) state {
	if bucket := btx.Bucket([]byte(meta)); bucket != nil {
		return state{commit, bucket.Sequence()}
	}
	return state{}
}

// update commits what fn writes, unless fn fails. The caller holds committing.
func (s *Store) update(fn func(*bolt.Tx) error) error {
	if err := s.checkFile(); err != nil {
		return err
	}
	btx, err := s.db.Begin(true)
	if err != nil {
		return err
	}
	defer func() { _ = btx.Rollback() }() // does nothing after a commit
	found := stateOf(btx, btx.ID()-1)
	if found != s.db.committed && found != s.db.attempted {
		return s.overwritten()
	}
	s.db.committed = found
	if err := fn(btx); err != nil {
		return err
	}
	size := btx.Size()
	s.db.attempted = stateOf(btx, btx.ID())
	if err := btx.Commit(); err != nil {
		return err
	}
	s.db.committed = s.db.attempted
	s.db.used.Store(size)
	return s.checkFile()
}

// checkFile fails unless the open file still has its name and its length. The caller holds committing.
func (s *Store) checkFile() error {
	if err := s.Err(); err != nil {
		return err
	}
	if named, err := s.db.isAt(s.absolute); err != nil {
		return err
	} else if named {
		return s.checkLength(s.db)
	}
	// The file is still open, and this may be the last chance to read it.
	cause := fmt.Sprintf("%s was moved, replaced or deleted while a coordinator had it open, so the coordinator has stopped", s.path)
	s.recordLoss(cause + ". It had not finished saving a copy. Go on from the file if you still have it, or from a backup, with: coordinator restore --set-aside FILE")
	kept := s.absolute + time.Now().UTC().Format(".displaced-20060102-150405.000")
	if _, err := Save(kept, s.db.writeTo); err != nil {
		return s.lose(fmt.Errorf("%s. No copy could be saved (%v). If the file or its folder was moved, it is whole, so serve it from there. "+
			"If not, go on from a backup with: coordinator restore --set-aside FILE", cause, err)) //nolint:errorlint // it is not this error's kind
	}
	return s.lose(fmt.Errorf("%s. Every write that it acknowledged is in %s. Go on from that, or from a backup, with: coordinator restore --set-aside FILE", cause, kept))
}

// checkLength comes before each transaction, since reading a map past the end of its file would crash the process.
func (s *Store) checkLength(db *database) error {
	used := db.used.Load()
	info, err := db.file.Stat()
	if err == nil && info.Size() < used {
		return s.overwritten()
	}
	return err
}

func (s *Store) overwritten() error {
	return s.lose(fmt.Errorf("another program, or a fault of the disk, wrote over %s while a coordinator had it open, so the coordinator has stopped, and what the file held is gone. "+
		"Go on from a backup with: coordinator restore --set-aside FILE", s.path))
}

func (s *Store) lose(err error) error {
	s.loseOnce.Do(func() {
		s.recordLoss(err.Error())
		s.lostErr = err
		close(s.lost)
	})
	return s.lostErr
}
