package documents

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A namer matches the files of an import with a board's records of files. A file is known by where
// it is, since its name depends on the working directory.
type namer struct {
	records  map[string]protocol.Document // by name
	encoding Encoding
	taken    map[string]bool   // the names of this import's files
	moved    map[string]bool   // see findMoved
	real     map[string]string // folders, with their links resolved
}

func newNamer(records map[string]protocol.Document, e Encoding) *namer {
	return &namer{records: records, encoding: e, taken: map[string]bool{}, moved: map[string]bool{}, real: map[string]string{}}
}

// assign sets each file's location, and its source to the name that the board has or will have for it.
// It returns a note for each that gets a longer name.
func (n *namer) assign(files []file) (notes []string, err error) {
	var unnamed []*file
	for i := range files {
		f := &files[i]
		if f.location, err = filepath.Abs(filepath.FromSlash(f.source)); err != nil {
			return nil, err
		}
		if n.isAt(n.records[f.source], f.location) {
			n.taken[f.source] = true
		} else {
			unnamed = append(unnamed, f)
		}
	}
	if unnamed == nil {
		return nil, nil
	}
	byPlace := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(n.records)) {
		if location := locationOf(n.records[name]); location != "" && !n.taken[name] {
			byPlace[n.realPath(location)] = name
		}
	}
	unnamed = slices.DeleteFunc(unnamed, func(f *file) bool {
		name, known := byPlace[n.realPath(f.location)]
		return known && n.take(f, name)
	})
	n.findMoved(unnamed)
	unnamed = n.findReleased(unnamed)
	unnamed = slices.DeleteFunc(unnamed, func(f *file) bool { return n.isUnclaimed(n.records[f.source]) && n.take(f, f.source) })
	for _, f := range unnamed {
		name := f.source
		for folders := strings.TrimSuffix(filepath.ToSlash(f.location), f.source); ; {
			var nearest string
			folders, nearest = path.Split(strings.TrimSuffix(folders, "/"))
			f.source = nearest + "/" + f.source
			if _, used := n.records[f.source]; !used && n.take(f, f.source) || folders == "" {
				break
			}
		}
		notes = append(notes, fmt.Sprintf("%s is on the board as %s, because its name is that of %s", name, f.source, cmp.Or(locationOf(n.records[name]), "another file")))
	}
	return notes, nil
}

func (n *namer) take(f *file, name string) bool {
	if n.taken[name] {
		return false
	}
	f.source, n.taken[name] = name, true
	return true
}

func (n *namer) isAt(r protocol.Document, location string) bool {
	was := locationOf(r)
	return was == location || was != "" && n.realPath(was) == n.realPath(location)
}

// locationOf is empty if that is not known, as the first release did not record it.
func locationOf(r protocol.Document) string {
	if name := filepath.FromSlash(r.Name); r.Path == "" && filepath.IsAbs(name) {
		return name
	}
	return r.Path
}

// findMoved finds the folders that have been moved or checked out again, so that their files keep
// their names. Such a folder is gone, and at least half of the files that now have the names of
// its files are the same. To be gone is not enough, as it may be on another machine.
func (n *namer) findMoved(files []*file) {
	votes := map[string]int{}
	for _, f := range files {
		if base, gone := baseOf(n.records[f.source]); gone {
			votes[base] += n.vote(*f, f.source)
		}
	}
	for base, sum := range votes {
		n.moved[base] = sum >= 0
	}
}

// vote is 1 if f is the same as the file that the board has under name, and otherwise -1.
func (n *namer) vote(f file, name string) int {
	if text, err := f.load(n.encoding); err == nil && isDigestOf(n.records[name].Digest, text) {
		return 1
	}
	return -1
}

// findReleased names the files that the first release imported from another working directory, and
// returns the rest. That directory is one from which at least half of the names lead to the same files.
func (n *namer) findReleased(files []*file) []*file {
	votes, bases := map[string]int{}, map[*file][]string{}
	for _, f := range files {
		if _, known := n.records[f.source]; known {
			continue
		}
		location := filepath.ToSlash(f.location)
		for i, char := range location {
			if r, known := n.records[location[i+1:]]; char == '/' && known && locationOf(r) == "" {
				votes[location[:i+1]] += n.vote(*f, r.Name)
				bases[f] = append(bases[f], location[:i+1])
			}
		}
	}
	own := map[string]bool{} // names that files have from here
	for _, f := range files {
		own[f.source] = true
	}
	return slices.DeleteFunc(files, func(f *file) bool {
		return slices.ContainsFunc(bases[f], func(base string) bool {
			name := filepath.ToSlash(f.location)[len(base):]
			return votes[base] >= 0 && !own[name] && n.take(f, name)
		})
	})
}

// isUnclaimed reports whether a record's file is known by its name alone.
func (n *namer) isUnclaimed(r protocol.Document) bool {
	if locationOf(r) == "" {
		return true
	}
	if len(n.moved) == 0 {
		return false
	}
	base, gone := baseOf(r)
	return gone && n.moved[base]
}

// baseOf returns the folder that a record's name starts from, and whether that or the first folder
// of the name is gone.
func baseOf(r protocol.Document) (base string, gone bool) {
	base, relative := strings.CutSuffix(r.Path, filepath.FromSlash("/"+r.Name))
	first, _, _ := strings.Cut(path.Dir(r.Name), "/")
	return base, relative && !isFolder(filepath.Join(base+"/", first))
}

// realPath resolves the links in as much of a file's folder as still exists.
func (n *namer) realPath(location string) string {
	folder := filepath.Dir(location)
	if _, known := n.real[folder]; !known {
		resolved, err := filepath.EvalSymlinks(folder)
		if err != nil && folder != location {
			resolved = n.realPath(folder)
		}
		n.real[folder] = resolved
	}
	return filepath.Join(n.real[folder], filepath.Base(location))
}

// goneFrom returns the names of the files that were in one of the paths and that the walk did not meet.
// Call it after assign.
func (n *namer) goneFrom(paths []string, skipped []Skip) (gone []string, _ error) {
	met := map[string]bool{} // sources of what is there, but hidden, ignored or closed
	for _, s := range skipped {
		met[s.Path] = s.Reason != linkToNothing
	}
	for _, folder := range slices.DeleteFunc(slices.Clone(paths), func(p string) bool { return !isFolder(p) }) {
		source, err := importSource(folder)
		if err != nil {
			return nil, err
		}
		real, err := resolve(folder)
		if err != nil {
			return nil, err
		}
		for name, r := range n.records {
			if n.taken[name] {
				continue
			}
			if within, was := n.within(r, source, real); was && !beneathAny(path.Join(source, within), met) {
				gone = append(gone, name)
			}
		}
	}
	slices.Sort(gone)
	return slices.Compact(gone), nil
}

// within returns a record's path within a folder, if it was there. The folder is given as a source
// and as a real path.
func (n *namer) within(r protocol.Document, source, real string) (within string, was bool) {
	location := locationOf(r)
	switch {
	case location == "" && source == ".": // that would claim the files of every working directory
		return "", false
	case n.isUnclaimed(r):
		within, was = beneath(source, r.Name)
	default:
		within, was = beneath(real, n.realPath(location))
	}
	return filepath.ToSlash(within), was
}

// beneathAny reports whether source, or a folder above it, is in the set.
func beneathAny(source string, set map[string]bool) bool {
	above := path.Dir(source)
	return set[source] || above != source && beneathAny(above, set)
}
