package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A file is a regular file that a walk found.
type file struct {
	path   string // where to open it
	source string // what entries and reports call it
	named  bool   // given as an argument, not found in a folder

	location string // for Import: its absolute path, with links as they were given
}

func (f file) holdsRecords() bool { return formatOf(f.source).records }

// A walk lists the files under one path, in the order of their names.
type walk struct {
	root     string
	report   *Report
	ignores  gitignore
	files    []file
	open     map[string]bool // the folders being listed; a link to one is a loop
	followed map[string]bool // linked folders; each is read once, so the walk ends
}

// findAll lists each file once, however the paths overlap. It names them as a person in dir would.
func findAll(ctx context.Context, dir string, paths []string, report *Report) ([]file, error) {
	if err := CheckPaths(paths...); err != nil {
		return nil, err
	}
	var files []file
	index := map[string]int{}
	for _, path := range paths {
		source, err := sourceFrom(dir, path)
		if err != nil {
			return nil, err
		}
		found, err := find(ctx, path, source, report)
		if err != nil {
			return nil, err
		}
		for _, f := range found {
			if i, seen := index[f.source]; seen {
				files[i].named = files[i].named || f.named
				continue
			}
			index[f.source] = len(files)
			files = append(files, f)
		}
	}
	report.Skipped = slices.DeleteFunc(report.Skipped, func(s Skip) bool {
		_, named := index[s.Path] // skipped in its folder, but also given as an argument
		return named
	})
	return files, nil
}

// find returns the file at root, or the files beneath it, with source as the start of
// their names. It reports what it leaves out.
func find(ctx context.Context, root, source string, report *Report) ([]file, error) {
	root, err := resolve(root)
	if err != nil {
		return nil, err
	}
	if !isFolder(root) {
		return []file{{path: root, source: source, named: true}}, nil
	}
	w := walk{root: root, report: report, ignores: newGitignore(root), open: map[string]bool{}, followed: map[string]bool{}}
	w.folder(ctx, root, source)
	return w.files, ctx.Err()
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

func (w *walk) folder(ctx context.Context, dir, source string) {
	if wire.HoldsToken(dir) {
		w.report.skip(cmp.Or(source, "."), "a coordinator's own folder")
		return
	}
	w.open[dir] = true
	defer delete(w.open, dir)

	children, err := os.ReadDir(dir)
	if err != nil {
		w.report.fail(cmp.Or(source, "."), err)
	}
	for _, child := range children {
		f := file{path: filepath.Join(dir, child.Name()), source: path.Join(source, child.Name())}
		if ctx.Err() != nil {
			return
		}
		w.visit(ctx, f, child.Type())
	}
}

// visit lists or skips f. It also checks link targets, so links bypass no exclusion.
func (w *walk) visit(ctx context.Context, f file, mode fs.FileMode) {
	name, secret := filepath.Base(f.path), checkSecretName(f.path)
	isIgnored, err := w.ignores.match(f.path, mode.IsDir())
	switch {
	case secret != nil && !mode.IsDir():
		w.report.skip(f.source, secret.Error())
	case strings.HasPrefix(name, "."), strings.HasPrefix(name, "~$"): // Word's lock on an open file
		w.report.skip(f.source, hidden)
	case err != nil:
		w.report.fail(f.source, err)
	case isIgnored:
		w.report.skip(f.source, ignored)
	case mode.IsRegular():
		w.files = append(w.files, f)
	case mode.IsDir():
		w.folder(ctx, f.path, f.source)
	case mode&fs.ModeSymlink != 0:
		w.link(ctx, f)
	default:
		w.report.skip(f.source, "not a regular file") // opening a pipe would wait for ever
	}
}

func (w *walk) link(ctx context.Context, f file) {
	var info fs.FileInfo
	target, err := filepath.EvalSymlinks(f.path)
	if err == nil {
		info, err = os.Stat(target)
	}
	switch _, inside := beneath(w.root, target); {
	case errors.Is(err, fs.ErrNotExist):
		w.report.skip(f.source, linkToNothing)
	case errors.Is(err, fs.ErrPermission):
		w.report.fail(f.source, err)
	case err != nil, w.open[target]:
		w.report.skip(f.source, "link that loops")
	case !inside:
		w.report.skip(f.source, "link out of the folder")
	case w.excluded(filepath.Dir(target)):
		w.report.skip(f.source, "link into a hidden or ignored folder")
	case w.followed[target]:
		w.report.skip(f.source, "link to a folder that was already read")
	default:
		w.followed[target] = info.IsDir()
		w.visit(ctx, file{path: target, source: f.source}, info.Mode())
	}
}

// excluded reports whether dir, or a parent below the root, is hidden or ignored.
func (w *walk) excluded(dir string) bool {
	for ; len(dir) > len(w.root); dir = filepath.Dir(dir) {
		if isIgnored, _ := w.ignores.match(dir, true); isIgnored || strings.HasPrefix(filepath.Base(dir), ".") {
			return true
		}
	}
	return false
}

// CheckPaths returns an ErrInvalid that names the first path that is not a regular
// file or a folder. Commands call it before they touch a board.
func CheckPaths(paths ...string) error {
	for _, path := range paths {
		switch info, err := os.Stat(path); {
		case errors.Is(err, fs.ErrNotExist):
			return blackboard.ErrInvalid.With("there is no file or folder %q", path)
		case err != nil:
			return blackboard.ErrInvalid.With("cannot read %q: %v", path, withoutPath(err))
		case !info.IsDir() && !info.Mode().IsRegular():
			return blackboard.ErrInvalid.With("%q is not a regular file or a folder", path)
		}
	}
	return nil
}

var unsafeInName = lazyregexp.New(`[^\pL\pN]+`)

// BoardFor names the one board of a folder or file, such as
// docs-handbook-3fa85f64b2c1. Every way to spell the path gives the same name.
func BoardFor(path string) (string, error) {
	if err := CheckPaths(path); err != nil {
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
		wd, err = filepath.EvalSymlinks(wd) // before Join, so that ".." is the real parent
	}
	return filepath.Join(wd, path), err
}

// importSource names path as a person in the working directory would.
func importSource(path string) (string, error) { return sourceFrom(".", path) }

// sourceFrom names path as a person in dir would.
func sourceFrom(dir, path string) (string, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	for _, locate := range []func(string) (string, error){filepath.Abs, resolve} {
		if wd, err := locate(dir); err == nil {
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

// withoutPath strips the operation and path from a file system error, for a message
// that names the file already.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}
