// Package office reads Word and PowerPoint files.
package office

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

const (
	maxPartBytes = 64 << 20
	// maxRepeatedBytes bounds the parts and footnotes that are read again. Office gives each slide,
	// chart and footnote mark its own, so only a file that was made otherwise repeats any.
	maxRepeatedBytes = 8 << 20
	// openingBytes is what opening a part costs, counted as bytes of it.
	openingBytes = 1 << 10
)

var (
	errPartTooLarge = fmt.Errorf("unpacks to more than %d MiB; split it into several files", maxPartBytes>>20)
	errRepeats      = fmt.Errorf("unpacks to more than %d MiB of parts that it repeats; open it and save it again", maxRepeatedBytes>>20)
	errOnlyPictures = errors.New("has no text, only pictures; run OCR on it first")
)

// An archive is the parts of an office file. It keeps its first error, and reads nothing after it.
type archive struct {
	err                error
	parts              map[string]*zip.File // by their names in lower case, since case does not count
	seen               map[*zip.File]bool
	unpacked, repeated uint64
}

func openArchive(data, program, extension string) (*archive, error) {
	files, err := content.OpenArchive(data, program, extension)
	if err != nil {
		return nil, err
	}
	a := &archive{parts: map[string]*zip.File{}, seen: map[*zip.File]bool{}}
	for _, f := range files.File {
		a.parts[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(f.Name, "\\", "/"), "/"))] = f
	}
	return a, nil
}

func (a *archive) fail(err error) {
	if a.err == nil {
		a.err = err
	}
}

// read returns the XML of a part, or nil if there is no such part.
func (a *archive) read(name string) *node { return a.stream(name, nil) }

// stream is read, but offers the elements to take as they come.
func (a *archive) stream(name string, take taker) *node {
	f := a.parts[strings.ToLower(name)]
	if f == nil || !a.admit(f) {
		return nil
	}
	part, err := f.Open()
	if err != nil {
		a.fail(fmt.Errorf("is damaged: %w", err))
		return nil
	}
	defer func() { _ = part.Close() }()
	root, err := parse(part, take)
	if d := (damage{}); errors.As(err, &d) {
		err = fmt.Errorf("is damaged: %s: %w", name, d.error)
	}
	a.fail(err)
	return root
}

// admit counts a part against the limits, by its declared size, which package zip enforces.
func (a *archive) admit(f *zip.File) bool {
	if a.unpacked += f.UncompressedSize64; a.seen[f] {
		a.repeat(f.UncompressedSize64 + openingBytes)
	}
	switch a.seen[f] = true; {
	case f.UncompressedSize64 > maxPartBytes:
		a.fail(errPartTooLarge)
	case a.unpacked > content.MaxUnpackedBytes:
		a.fail(content.ErrUnpacksTooFar)
	}
	return a.err == nil
}

// repeat counts bytes that are read again.
func (a *archive) repeat(bytes uint64) {
	if a.repeated += bytes; a.repeated > maxRepeatedBytes {
		a.fail(errRepeats)
	}
}

// links are the names of the parts that one part refers to.
type links struct {
	byID    map[string]string
	byKind  map[string]string // by the last word of the relationship's type, such as "styles"
	running []string          // Word's headers and footers
}

// links reads the relationships of a part, or of the archive itself if name is empty.
func (a *archive) links(name string) links {
	folder, file := path.Split(name)
	l := links{byID: map[string]string{}, byKind: map[string]string{}}
	for _, r := range a.read(folder + "_rels/" + file + ".rels").elements() {
		target := r.attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = folder + target
		}
		target = path.Clean("/" + target)[1:]
		if plain, err := url.PathUnescape(target); err == nil && a.parts[strings.ToLower(target)] == nil {
			target = plain
		}
		kind := path.Base(r.attr("Type"))
		if l.byID[r.attr("Id")], l.byKind[kind] = target, target; kind == "header" || kind == "footer" {
			l.running = append(l.running, target)
		}
	}
	return l
}

// mainPart returns the name of the part that holds the document, or the usual one if the archive does not say.
func (a *archive) mainPart(usual string) string {
	return cmp.Or(a.links("").byKind["officeDocument"], usual)
}
