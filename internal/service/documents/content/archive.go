package content

import (
	"archive/zip"
	"compress/flate"
	"fmt"
	"io"
	"path"
	"strings"
	"sync/atomic"
)

// MaxUnpackedBytes bounds the XML in an office file, unpacked.
const MaxUnpackedBytes = 256 << 20

// ErrUnpacksTooFar means that a file is past MaxUnpackedBytes.
var ErrUnpacksTooFar = fmt.Errorf("unpacks to more than %d MiB; split it into several files", MaxUnpackedBytes>>20)

// oleSignature starts the old formats of Office, and a new one that has a password.
const oleSignature = "\xd0\xcf\x11\xe0"

// OpenArchive opens a file of an Office program, such as "Word" with the extension ".docx".
// It refuses one that is past the limit before it unpacks anything, going by the sizes that
// the archive declares. Package zip fails on reading more than those.
//
// A file can still lead its reader to one part again and again, or to XML that is named like a
// picture. So reading fails with ErrUnpacksTooFar once it has taken enough for two passes.
func OpenArchive(data, program, extension string) (*zip.Reader, error) {
	if strings.HasPrefix(data, oleSignature) {
		return nil, fmt.Errorf("is encrypted, or in %s's old format; save it as %s with no password", program, extension)
	}
	archive, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, fmt.Errorf("is damaged, or is no %s file", program)
	}
	var size uint64
	for _, f := range archive.File {
		if isMedia(f.Name) {
			continue
		}
		if size += min(f.UncompressedSize64, MaxUnpackedBytes+1); size > MaxUnpackedBytes {
			return nil, ErrUnpacksTooFar
		}
	}
	total := new(atomic.Int64)
	archive.RegisterDecompressor(zip.Store, func(r io.Reader) io.ReadCloser { return meter{io.NopCloser(r), total} })
	archive.RegisterDecompressor(zip.Deflate, func(r io.Reader) io.ReadCloser { return meter{flate.NewReader(r), total} })
	return archive, nil
}

// isMedia reports whether a part is a picture or a film, which is never unpacked.
func isMedia(name string) bool {
	extension := strings.ToLower(path.Ext(name))
	return path.Base(path.Dir(name)) == "media" && extension != ".xml" && extension != ".rels"
}

// A meter adds what is read of a part to its archive's total.
type meter struct {
	io.ReadCloser
	total *atomic.Int64
}

func (m meter) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	if m.total.Add(int64(n)) > 2*MaxUnpackedBytes {
		return 0, ErrUnpacksTooFar
	}
	return n, err
}
