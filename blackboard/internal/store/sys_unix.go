//go:build unix

package store

import (
	"errors"
	"io/fs"
	"math"
	"os"
	"syscall"
	"time"
)

// mmapSize is how much address space to map for a file of that size. Once the file outgrows its map it is
// mapped again, which waits for every reader, even a backup. So the map has 16 GiB to spare, unless a
// limit such as ulimit -v makes address space scarce.
func mmapSize(fileSize int64) int {
	spare := uint64(16 << 30)
	if limit := new(syscall.Rlimit); syscall.Getrlimit(syscall.RLIMIT_AS, limit) == nil {
		spare = min(spare, uint64(limit.Cur)/64) //nolint:unconvert // it is signed on some systems
	}
	return int(min(uint64(fileSize)+spare, math.MaxInt/2))
}

// lock takes an advisory lock on a file or folder, which unlock closes whether or not that worked. Only a shared lock
// waits, and not for long, since any program may hold the other.
func lock(file *os.File, exclusive bool) (unlock func(), err error) {
	how, tries := syscall.LOCK_SH, 100
	if exclusive {
		how, tries = syscall.LOCK_EX, 1
	}
	for ; ; time.Sleep(10 * time.Millisecond) {
		err = syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB)
		if tries--; tries == 0 || !errors.Is(err, syscall.EWOULDBLOCK) {
			return func() { _ = syscall.Flock(int(file.Fd()), syscall.LOCK_UN); _ = file.Close() }, err
		}
	}
}

// isAt reports whether a path leads to the open file.
func (db *database) isAt(path string) (bool, error) {
	var named syscall.Stat_t
	err := syscall.Stat(path, &named)
	if errors.Is(err, syscall.ENOENT) {
		return false, nil
	}
	opened := db.opened.Sys().(*syscall.Stat_t)
	return named.Dev == opened.Dev && named.Ino == opened.Ino, err
}

// chown gives a file the owner of another, if this process may. So a command that
// is run with sudo does not take the board away from the user who serves it.
func chown(file *os.File, like fs.FileInfo) {
	owner := like.Sys().(*syscall.Stat_t)
	_ = file.Chown(int(owner.Uid), int(owner.Gid))
}
