//go:build unix

package e2e

import (
	"context"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const boardFile = bb.DefaultDir + "/board.db"

// files returns the path of every file in the board's folder.
func (s site) files() (paths []string) {
	must(s.t, filepath.WalkDir(filepath.Join(s.dir, bb.DefaultDir), func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			paths = append(paths, path)
		} else if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
	return paths
}

func (s site) partialFiles() []string {
	return slices.DeleteFunc(s.files(), func(path string) bool { return !strings.HasSuffix(path, ".partial") })
}

// serveAgain is serve, and requires that the partial files of a killed coordinator are gone by then.
func (s site) serveAgain(args ...string) *process {
	left := s.partialFiles()
	coordinator := s.serve(args...)
	for _, path := range left {
		if _, err := os.Stat(path); err == nil {
			s.t.Errorf("%s is still there after a restart", path)
		}
	}
	return coordinator
}

// A copyKiller kills a coordinator at a random moment of making a new board file, as an erasure and a migration do.
type copyKiller struct {
	// span is how long after the copy's start the kill may come. It grows
	// until a kill comes too late, so it follows the size of the board and the speed of the machine.
	span time.Duration
}

// kill waits for a partial file other than the old ones, or for ctx to end. It reports whether the kill left that file.
func (k *copyKiller) kill(ctx context.Context, s site, dice *rand.Rand, coordinator *process, old []string) bool {
	copying := func() bool {
		return slices.ContainsFunc(s.partialFiles(), func(path string) bool {
			return strings.HasPrefix(filepath.Base(path), "board.db.") && !slices.Contains(old, path)
		})
	}
	for ctx.Err() == nil && !copying() {
		dawdle(ctx, dice, 4*time.Millisecond)
	}
	dawdle(ctx, dice, k.span+time.Millisecond)
	coordinator.kill()
	if !copying() {
		k.span /= 4
		return false
	}
	k.span += k.span/2 + 5*time.Millisecond
	return true
}
