package search

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// version must rise whenever the same docs would give other bytes, or stored indexes will keep the old ones.
const version = 1

// format also has what the bytes depend on outside this package.
var format = fmt.Sprint(version, " ", runtime.GOARCH, " ", unicode.Version, " ", norm.Version)

const segmentSuffix = ".segment"

// A Manifest lists the files of a stored index. The caller keeps it, as JSON, and must see that it comes back unchanged.
type Manifest struct {
	Format   string
	Segments []storedSegment
}

type storedSegment struct {
	layout
	File    string
	Sum     uint32 // of the sums of its blocks
	Removed []uint32
}

// Usable reports whether this program would have made the same index.
func (m Manifest) Usable() bool { return m.Format == format }

// Files returns the names of the index's files.
func (m Manifest) Files() (names []string) {
	for _, s := range m.Segments {
		names = append(names, s.File)
	}
	return names
}

// Snapshot returns a function that stores the index as it is now, while the index may go on changing. It writes
// the segments that dir lacks, and does not sync them: what a crash spoils is found as a [Damage].
// Two such functions of one index must not run at once.
func (x *Index) Snapshot() (save func(dir string) (Manifest, error)) {
	m, segments := Manifest{Format: format}, slices.Clone(x.segments)
	for _, s := range segments {
		m.Segments = append(m.Segments, storedSegment{layout: s.layout, File: s.data.name, Removed: slices.Clone(s.removed)})
	}
	return func(dir string) (Manifest, error) {
		return m, CatchDamage(func() error {
			for i, s := range segments {
				if err := s.save(dir); err != nil {
					return err
				}
				m.Segments[i].Sum = checksum(cast[byte](s.data.sums))
			}
			return nil
		})
	}
}

func (s *segment) save(dir string) error {
	if s.data.sums == nil {
		s.data.sums = blockSums(s.data.slice(0, s.Bytes))
	}
	path, sums := filepath.Join(dir, s.data.name), cast[byte](s.data.sums)
	if info, err := os.Stat(path); err == nil && info.Size() == int64(s.Bytes+len(sums)) {
		return nil
	}
	bytes := s.data.slice(0, s.Bytes)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	if _, err = file.Write(bytes); err == nil {
		_, err = file.Write(sums)
	}
	return cmp.Or(err, file.Close())
}

// Open returns the index that a usable manifest lists in dir. It reads about a hundredth of it.
func Open(dir string, m Manifest) (*Index, error) {
	x := new(Index)
	return x, CatchDamage(func() error {
		for _, stored := range m.Segments {
			blocks := (stored.Bytes + blockBytes - 1) / blockBytes
			d := &data{name: stored.File, path: filepath.Join(dir, stored.File), size: stored.Bytes, blocks: make([]atomic.Pointer[[]byte], blocks)}
			if d.sums = cast[uint32](d.read(d.size, d.size+4*blocks)); checksum(cast[byte](d.sums)) != stored.Sum {
				return &Damage{d.path, errChecksum}
			}
			s := openSegment(stored.layout, d)
			for _, slot := range stored.Removed {
				s.remove(slot)
			}
			x.segments = append(x.segments, s)
		}
		return nil
	})
}
