package content

import (
	"archive/zip"
	"fmt"
	"path"
	"strings"
)

// MaxUnpackedBytes bounds the XML in an office file, unpacked.
const MaxUnpackedBytes = 256 << 20

// oleSignature starts the old formats of Office, and a new one that has a password.
const oleSignature = "\xd0\xcf\x11\xe0"

// OpenArchive opens a file of an Office program, such as "Word" with the extension ".docx".
// It refuses one that is past the limit before it unpacks anything, going by the sizes that
// the archive declares. Package zip fails on reading more than those.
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
		if path.Base(path.Dir(f.Name)) == "media" { // pictures and films, which are never unpacked
			continue
		}
		if size += min(f.UncompressedSize64, MaxUnpackedBytes+1); size > MaxUnpackedBytes {
			return nil, fmt.Errorf("unpacks to more than %d MiB; split it into several files", MaxUnpackedBytes>>20)
		}
	}
	return archive, nil
}
