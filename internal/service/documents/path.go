package documents

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// Check returns an ErrInvalid that names the first path that is not a regular
// file or a folder. Commands call it before they touch a board.
func Check(paths ...string) error {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return blackboard.ErrInvalid.With("there is no file or folder %q", path)
		case err != nil:
			return blackboard.ErrInvalid.With("cannot read %q: %v", path, cause(err))
		case !info.IsDir() && !info.Mode().IsRegular():
			return blackboard.ErrInvalid.With("%q is not a regular file or a folder", path)
		}
	}
	return nil
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN]+`)

// BoardFor names the one board of a folder or file, such as
// docs-handbook-3fa85f64b2c1. Every way to spell the path gives the same name.
func BoardFor(path string) (string, error) {
	if err := Check(path); err != nil {
		return "", err
	}
	resolved, err := resolve(path)
	if err != nil {
		return "", err
	}
	base := strings.Trim(unsafeInName.ReplaceAllString(filepath.Base(resolved), "-"), "-")
	sum := sha256.Sum256([]byte(resolved))
	return fmt.Sprintf("docs-%.32s-%x", base, sum[:6]), nil
}

// resolve returns the absolute path with no symbolic link in it.
func resolve(path string) (string, error) {
	path, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	wd, err := os.Getwd()
	if err == nil {
		wd, err = filepath.EvalSymlinks(wd) // first, so that ".." means what it does to the system
	}
	return filepath.Join(wd, path), err
}

// importSource names path as a person in the working directory would.
func importSource(path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for _, locate := range []func(string) (string, error){filepath.Abs, resolve} {
		if wd, err := locate("."); err == nil {
			if relative, ok := beneath(wd, absolute); ok {
				return filepath.ToSlash(relative), nil
			}
		}
	}
	return filepath.ToSlash(absolute), nil
}

// beneath returns path relative to dir, if it is dir or lies under it.
func beneath(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	return relative, err == nil && filepath.IsLocal(relative)
}

// cause strips the operation and path from an error of the file system, for a
// message that names the file already.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
