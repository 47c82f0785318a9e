package content

import (
	"archive/zip"
	"errors"
	"hash/crc32"
	"io"
	"strings"
	"testing"
)

// declaring returns an archive of one part, which claims a size.
func declaring(t *testing.T, name, text string, size uint64) string {
	t.Helper()
	var packed strings.Builder
	archive := zip.NewWriter(&packed)
	part, err := archive.CreateRaw(&zip.FileHeader{
		Name: name, CRC32: crc32.ChecksumIEEE([]byte(text)), CompressedSize64: uint64(len(text)), UncompressedSize64: size,
	})
	if err != nil {
		t.Fatal(err)
	}
	if _, err := io.WriteString(part, text); errors.Join(err, archive.Close()) != nil {
		t.Fatal("cannot write the archive")
	}
	return packed.String()
}

func TestAnArchivePastTheLimitIsRefusedUnread(t *testing.T) {
	for name, want := range map[string]error{"a/sheet.xml": ErrUnpacksTooFar, "a/media/sheet.xml": ErrUnpacksTooFar, "a/media/film.mp4": nil} {
		if _, err := OpenArchive(declaring(t, name, "x", 1<<40), "Word", ".docx"); !errors.Is(err, want) {
			t.Errorf("%s gave %v, want %v", name, err, want)
		}
	}
}

func TestReadingOnePartOverAndOverFails(t *testing.T) {
	const size = 1 << 20
	archive, err := OpenArchive(declaring(t, "media/a.png", strings.Repeat("x", size), size), "Word", ".docx")
	for reads := 0; err == nil && reads <= 2*MaxUnpackedBytes/size; reads++ {
		var part io.ReadCloser
		if part, err = archive.File[0].Open(); err == nil {
			_, err = io.Copy(io.Discard, part)
		}
	}
	if !errors.Is(err, ErrUnpacksTooFar) {
		t.Errorf("got %v", err)
	}
}
