package documents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
)

// A file is held in memory while it is split, so its bytes and lines are limited.
const (
	maxFileBytes = 64 << 20
	maxFileLines = 1_000_000
)

// sniffBytes is how much of a file is read to tell whether it is binary.
const sniffBytes = 8 << 10

var (
	errBinary   = errors.New("binary")
	errEmpty    = errors.New("empty")
	errTooLarge = fmt.Errorf("larger than %d MiB or %d lines; split it into several files", maxFileBytes>>20, maxFileLines)
)

// A contentType says whether a format's files are decoded as text.
type contentType int

const (
	textFile contentType = iota
	binaryFile
	textOrBinary // text, or else errBinary
)

// ReadText returns the text of any file that a person names, as documents are
// read. Its error is an ErrInvalid that names the file.
func ReadText(path string) (string, error) {
	text, err := readText(path, textOrBinary)
	if err != nil {
		return "", blackboard.ErrInvalid.With("cannot read %s: %v", path, err)
	}
	return text, nil
}

// loadContent returns what a format's reader parses, and refuses secrets.
func loadContent(path string, content contentType) (string, error) {
	if err := checkSecretName(path); err != nil {
		return "", err
	}
	if content == binaryFile {
		raw, err := readBytes(path, content)
		return string(raw), err
	}
	text, err := readText(path, content)
	return text, cmp.Or(err, checkSecretText(text))
}

// readText returns the text of a regular file, as UTF-8 with "\n" line ends.
func readText(path string, content contentType) (string, error) {
	raw, err := readBytes(path, content)
	if err != nil {
		return "", err
	}
	text, err := decode(raw, content)
	switch {
	case err != nil:
		return "", err
	case strings.Count(text, "\n") > maxFileLines:
		return "", errTooLarge
	case strings.TrimSpace(text) == "":
		return "", errEmpty
	}
	return text, nil
}

// readBytes reads a whole file. It rejects a textOrBinary file that starts as
// binary without reading the rest, however large that is.
func readBytes(path string, content contentType) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	var raw bytes.Buffer
	if content == textOrBinary {
		if _, err := raw.ReadFrom(io.LimitReader(file, sniffBytes)); err != nil {
			return nil, err
		}
		if _, err := decode(raw.Bytes(), content); errors.Is(err, errBinary) {
			return nil, err
		}
	}
	if info, err := file.Stat(); err == nil {
		if info.Size() > maxFileBytes {
			return nil, errTooLarge
		}
		raw.Grow(int(info.Size()) + bytes.MinRead)
	}
	switch _, err := raw.ReadFrom(io.LimitReader(file, maxFileBytes+1)); {
	case raw.Len() > maxFileBytes:
		return nil, errTooLarge
	case err != nil:
		return nil, err
	case raw.Len() == 0:
		return nil, errEmpty
	}
	return raw.Bytes(), nil
}

func toUTF8(raw []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	return normalize(string(decoded)), err
}

// decode reads UTF-8, or UTF-16 with a byte-order mark. It guesses at no other
// encoding, because a wrong guess would silently store garbled text.
func decode(raw []byte, content contentType) (string, error) {
	text, err := toUTF8(raw)
	if err != nil {
		return "", err
	}
	hasNUL, valid := strings.ContainsRune(text, 0), utf8.ValidString(text)

	switch {
	case content == textOrBinary && (hasNUL || !valid && looksBinary(raw)):
		return "", errBinary
	case hasNUL:
		return "", fmt.Errorf("line %d holds NUL bytes, as UTF-16 with no byte-order mark does; save it as UTF-8, with none",
			strings.Count(text[:strings.IndexByte(text, 0)], "\n")+1)
	case !valid:
		return "", fmt.Errorf("line %d is not UTF-8; save the file as UTF-8", firstInvalidLine(text))
	case strings.Contains(text, "\ufffd") && !utf8.Valid(raw): // the UTF-16 decoder put it there
		return "", errors.New("holds damaged UTF-16; save it as UTF-8")
	}
	return text, nil
}

// looksBinary detects formats, such as PDF, whose start may have no NUL. A few invalid
// bytes prove nothing, since raw may end inside a rune.
func looksBinary(raw []byte) bool {
	invalid := len(raw) - len(bytes.ToValidUTF8(raw, nil))
	return invalid >= utf8.UTFMax && !strings.HasPrefix(http.DetectContentType(raw), "text/")
}

func firstInvalidLine(text string) int {
	n := 0
	for line := range strings.Lines(text) {
		if n++; !utf8.ValidString(line) {
			break
		}
	}
	return n
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// normalize removes a byte-order mark and converts line ends to "\n".
func normalize(text string) string {
	if text = strings.TrimPrefix(text, "\ufeff"); !strings.Contains(text, "\r") {
		return text // with no copy
	}
	return lineEnds.Replace(text)
}
