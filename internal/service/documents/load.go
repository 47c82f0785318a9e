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

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A file is held in memory while it is split, so its bytes and lines are limited.
const (
	maxFileBytes = 64 << 20
	maxFileLines = 1_000_000
)

// sniffBytes is how much of a file is read to tell whether it is binary.
const sniffBytes = 8 << 10

var (
	errBinary       = errors.New("binary")
	errTooLarge     = fmt.Errorf("larger than %d MiB; split it into several files", maxFileBytes>>20)
	errTooManyLines = fmt.Errorf("has more than %d lines; split it into several files", maxFileLines)
)

// A contentType says whether a format's files are decoded as text.
type contentType int

const (
	textFile contentType = iota
	htmlFile             // text that may declare its charset
	utf8File             // text whose format allows no other encoding
	binaryFile
	textOrBinary // text, or else errBinary
)

// ReadText returns the text of any file that a person names, as documents are
// read. Its error is an ErrInvalid that names the file.
func ReadText(path string, e Encoding) (string, error) {
	text, err := readText(path, textOrBinary, e)
	if err != nil {
		return "", blackboard.ErrInvalid.With("cannot read %s: %v", path, err)
	}
	return text, nil
}

// load returns what f's reader parses.
func (f file) load(e Encoding) (string, error) {
	format := formatOf(f.source)
	return format.load(f.path, e, func() ([]byte, error) { return readBytes(f.path, format.content, e) })
}

// load returns what the format's reader parses, given a file's name and how to get its bytes. It
// refuses secrets.
func (f format) load(name string, e Encoding, get func() ([]byte, error)) (string, error) {
	if err := cmp.Or(checkSecretName(name), f.refusal); err != nil {
		return "", err
	}
	raw, err := get()
	switch {
	case err != nil:
		return "", err
	case bytes.HasPrefix(raw, []byte(`{\rtf1`)): // whatever it is called
		return "", errRTF
	case f.content == binaryFile:
		return string(raw), nil
	}
	text, err := textOf(raw, f.content, e)
	return text, cmp.Or(err, checkSecretText(text))
}

func readText(path string, kind contentType, e Encoding) (string, error) {
	raw, err := readBytes(path, kind, e)
	if err != nil {
		return "", err
	}
	return textOf(raw, kind, e)
}

// textOf decodes a whole file, and checks that there is some text and not too much.
func textOf(raw []byte, kind contentType, e Encoding) (text string, err error) {
	if kind == utf8File {
		e = UTF8
	} else if kind == htmlFile && !e.stated {
		if e, err = e.orStated(charsetOfHTML(raw)); err != nil {
			return "", err
		}
	}
	switch text, err = e.decode(raw); {
	case kind == textOrBinary && isBinary(raw, err):
		return "", errBinary
	case err != nil:
		return "", err
	case strings.Count(text, "\n") > maxFileLines:
		return "", errTooManyLines
	case strings.TrimSpace(text) == "":
		return "", content.ErrEmpty
	}
	return text, nil
}

// readBytes reads a whole file. It rejects a textOrBinary file that starts as
// binary without reading the rest, however large that is.
func readBytes(path string, kind contentType, e Encoding) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()

	var raw bytes.Buffer
	if kind == textOrBinary {
		if _, err := raw.ReadFrom(io.LimitReader(file, sniffBytes)); err != nil {
			return nil, err
		}
		if _, err := e.decode(raw.Bytes()); isBinary(raw.Bytes(), err) {
			return nil, errBinary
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
		return nil, content.ErrEmpty
	}
	return raw.Bytes(), nil
}

// isBinary is given the error of decoding raw. It also detects formats whose start
// may have no NUL. A few invalid bytes prove nothing, since raw may end inside a rune.
func isBinary(raw []byte, decoding error) bool {
	return errors.Is(decoding, errNUL) || bytes.HasPrefix(raw, []byte("%PDF-")) ||
		!strings.HasPrefix(http.DetectContentType(raw), "text/") && len(raw)-len(bytes.ToValidUTF8(raw, nil)) >= utf8.UTFMax
}
