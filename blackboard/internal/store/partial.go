package store

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// A new board file is written under a temporary name beside its own, and gets that only once it is whole.
// Its writer holds a shared lock on the folder. So whoever can lock the folder exclusively knows that
// the temporary files there were left by processes that were killed.

const partialPattern = ".chilpan-*.partial"

// partialName matches partialPattern and, without "chilpan-", the names that the first release gave.
var partialName = regexp.MustCompile(`^(.+)\.(chilpan-)?\d+\.partial$`)

// A partial is a temporary file or folder.
type partial struct {
	path   string
	unlock func()
}

// newPartial makes an empty file with mode 0600 beside path.
func newPartial(path string) (partial, error) {
	return makePartial(path, func(dir, pattern string) (string, error) {
		file, err := os.CreateTemp(dir, pattern)
		if err != nil {
			return "", err
		}
		return file.Name(), file.Close()
	})
}

func makePartial(path string, create func(dir, pattern string) (string, error)) (p partial, err error) {
	removeAbandoned(path)
	p.unlock, _ = lockFolder(filepath.Dir(path), false) // where it cannot be locked, nothing is removed either
	if p.path, err = create(filepath.Dir(path), filepath.Base(path)+partialPattern); err != nil {
		p.unlock()
	}
	return p, err
}

func lockFolder(dir string, exclusive bool) (unlock func(), locked bool) {
	folder, err := os.Open(dir)
	if err != nil {
		return func() {}, false
	}
	unlock, err = lock(folder, exclusive)
	return unlock, err == nil
}

// fill writes the file's content, and syncs it.
func (p partial) fill(write func(io.Writer) error) error {
	file, err := os.OpenFile(p.path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	return cmp.Or(write(file), file.Sync(), file.Close())
}

// discard removes the temporary name, if that is still there.
func (p partial) discard() {
	_ = os.RemoveAll(p.path) // or the next removeAbandoned does
	p.unlock()
}

// isPartial reports whether a name in path's folder is that of a temporary file of ours.
func isPartial(name, path string) bool {
	if !strings.HasSuffix(name, ".partial") {
		return false
	}
	match := partialName.FindStringSubmatch(name)
	return match != nil && (match[2] != "" || match[1] == filepath.Base(path))
}

// removeAbandoned removes the temporary files in path's folder, unless one is being written there.
func removeAbandoned(path string) {
	unlock, locked := lockFolder(filepath.Dir(path), true)
	defer unlock()
	if locked {
		_ = removeIn(filepath.Dir(path), func(name string) bool { return isPartial(name, path) }) // some may be another user's
	}
}

// removeOwnPartials removes the temporary copies of the board file at path, whose lock the caller holds.
func removeOwnPartials(path string) error {
	return removeIn(filepath.Dir(path), func(name string) bool {
		return isPartial(name, path) && partialName.FindStringSubmatch(name)[1] == filepath.Base(path)
	})
}

func removeIn(dir string, unwanted func(name string) bool) error {
	files, err := os.ReadDir(dir)
	for _, file := range files {
		if unwanted(file.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, file.Name())))
		}
	}
	return err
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
