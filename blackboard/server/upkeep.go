package server

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Report says what a board file holds, and what is wrong with it.
type Report struct {
	Space    string   `json:"space"`
	Seq      uint64   `json:"seq"` // the latest change
	Bytes    int64    `json:"bytes"`
	Entries  int      `json:"entries"`
	Runs     int      `json:"runs"`
	Tasks    int      `json:"tasks"`
	Calls    int      `json:"calls"`
	Problems []string `json:"problems"` // none if the file is sound
}

// Backup copies the board file of a client's coordinator to a new file, with mode
// 0600. The file appears only once it is whole and verified, and never in place of another.
func Backup(ctx context.Context, board *bb.Client, file string) (Report, error) {
	report, err := store.Save(file, func(w io.Writer) error { return board.Backup(ctx, w) })
	return Report(report), err
}

// Verify checks every page, record, index, link and count of a board file, and
// changes nothing. If a coordinator has the file open, the error is
// [blackboard.ErrLocked]: verify a copy from [blackboard.Client.Backup] instead.
func Verify(file string) (Report, error) {
	report, err := store.Verify(file)
	return Report(report), err
}

// Restore verifies a backup and makes a copy of it the board file of dir, for a
// single node. A board file that is there already is kept under the path aside;
// with none given it is an error.
func Restore(backup, dir, aside string) (Report, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return Report{}, err
	}
	report, err := store.Restore(backup, filepath.Join(dir, wire.BoardFile), aside)
	return Report(report), stopFirst(err)
}

// Compact gives the free pages of dir's board file back to the disk, and returns the
// file's size before and after. It needs room for a second copy of what is in use.
func Compact(dir string) (before, after int64, err error) {
	before, after, err = store.Compact(filepath.Join(dir, wire.BoardFile))
	return before, after, stopFirst(err)
}

func stopFirst(err error) error {
	if errors.Is(err, bb.ErrLocked) {
		return bb.ErrLocked.With("a coordinator or another command has the board file open; stop it first")
	}
	return err
}
