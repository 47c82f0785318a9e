package documents

import (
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
	records map[string]protocol.Document // by name
	taken   map[string]bool              // the names of this import's files
	moved   map[string]bool              // see findMoved
	real    map[string]string            // folders, with their links resolved
}

func newNamer(records map[string]protocol.Document) *namer {
	return &namer{records: records, taken: map[string]bool{}, moved: map[string]bool{}, real: map[string]string{}}
}

// assign sets each file's location, and its source to the name that the board has or will have for it.
func (n *namer) assign(files []file, e Encoding, report *Report) (err error) {
	var unnamed []*file
	for i := range files {
		f := &files[i]
		if f.location, err = filepath.Abs(filepath.FromSlash(f.source)); err != nil {
			return err
		}
		if n.isAt(n.records[f.source], f.location) {
			n.taken[f.source] = true
		} else {
			unnamed = append(unnamed, f)
		}
	}
	if unnamed == nil {
		return nil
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
	n.findMoved(unnamed, e)
	unnamed = slices.DeleteFunc(unnamed, func(f *file) bool { return n.isUnclaimed(n.records[f.source]) && n.take(f, f.source) })
	for _, f := range unnamed {
		clash := NameClash{Name: f.source, Other: locationOf(n.records[f.source])}
		for folders := strings.TrimSuffix(filepath.ToSlash(f.location), f.source); ; {
			var nearest string
			folders, nearest = path.Split(strings.TrimSuffix(folders, "/"))
			f.source = nearest + "/" + f.source
			if _, used := n.records[f.source]; !used && n.take(f, f.source) || folders == "" {
				break
			}
		}
		clash.Source = f.source
		report.Clashes = append(report.Clashes, clash)
	}
	return nil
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
func (n *namer) findMoved(files []*file, e Encoding) {
	votes := map[string]int{}
	for _, f := range files {
		r := n.records[f.source]
		if base, gone := baseOf(r); gone {
			if text, err := f.load(e); err == nil && strings.Contains(r.Digest, hashOf(text)) {
				votes[base]++
			} else {
				votes[base]--
			}
		}
	}
	for base, sum := range votes {
		n.moved[base] = sum >= 0
	}
}

// isUnclaimed reports whether a record's file is known by its name alone.
func (n *namer) isUnclaimed(r protocol.Document) bool {
	if locationOf(r) == "" || len(n.moved) == 0 {
		return locationOf(r) == ""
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
