package documents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/ianaindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// An Encoding is that of the text files which do not state theirs, by a byte-order mark or
// a declaration. The zero value is UTF-8. It is the value of the flag --encoding.
type Encoding struct {
	label   string
	charset encoding.Encoding // nil for UTF-8
	stated  bool              // by the file, not by the flag
}

// UTF8 is the encoding of a file to which --encoding does not apply.
var UTF8 = Encoding{stated: true}

// codePages are the names by which Windows knows some encodings.
var codePages = map[string]string{"cp932": "shift_jis", "cp936": "gbk", "cp949": "euc-kr", "cp950": "big5", "cp874": "windows-874"}

// Set takes a label that browsers know, or one of IANA's, which has the code pages of MS-DOS.
func (e *Encoding) Set(label string) error {
	label = strings.ToLower(strings.TrimSpace(label))
	name := cmp.Or(codePages[label], label)
	web, _ := htmlindex.Get(name)
	iana, _ := ianaindex.IANA.Encoding(name)
	switch charset := cmp.Or(web, iana); charset {
	case nil, encoding.Replacement:
		return fmt.Errorf("%.40q is no encoding that Chilpan knows; it takes labels such as windows-1252, euc-kr, shift_jis, gbk, macintosh and cp850", label)
	case unicode.UTF8:
		*e = Encoding{}
	default:
		*e = Encoding{label: label, charset: charset}
	}
	return nil
}

func (e Encoding) String() string { return e.label }

// Type names the flag's value in help.
func (Encoding) Type() string { return "label" }

// orStated returns the encoding that a file states, if any. ASCII says nothing of the other bytes.
func (e Encoding) orStated(label string) (Encoding, error) {
	if slices.Contains([]string{"", "us-ascii", "unknown-8bit", "binary"}, strings.ToLower(label)) {
		return e, nil
	}
	var stated Encoding
	if err := stated.Set(label); err != nil {
		return e, fmt.Errorf("declares the charset %.40q, which Chilpan does not know; save it as UTF-8", label)
	}
	stated.stated = true
	return stated, nil
}

var xmlDeclaration = regexp.MustCompile(`^<\?xml[^>]* encoding=["']([\w-]+)`)

// charsetOfHTML returns the charset that a page declares in its first 1,024 bytes, if any.
func charsetOfHTML(raw []byte) string {
	if m := xmlDeclaration.FindSubmatch(raw[:min(len(raw), 1024)]); m != nil {
		return string(m[1])
	}
	// The library does not say when it guesses, but only a guess depends on bytes outside ASCII.
	head := slices.DeleteFunc(bytes.Clone(raw[:min(len(raw), 1024)]), func(b byte) bool { return b >= utf8.RuneSelf })
	_, name, _ := charset.DetermineEncoding(head, "")
	if _, again, _ := charset.DetermineEncoding(append([]byte("é "), head...), ""); again != name {
		return ""
	}
	return name
}

// withoutBOM converts text that has a byte-order mark to UTF-8, and any other by otherwise.
// It replaces what it cannot convert.
func withoutBOM(raw []byte, otherwise transform.Transformer) []byte {
	if otherwise == transform.Nop && !hasBOM(raw) {
		return raw // with no copy
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(otherwise), raw)
	return text
}

func (e Encoding) decoder() transform.Transformer {
	if e.charset == nil {
		return transform.Nop
	}
	return e.charset.NewDecoder()
}

func hasBOM(raw []byte) bool {
	return bytes.HasPrefix(raw, []byte("\ufeff")) || bytes.HasPrefix(raw, []byte("\xff\xfe")) || bytes.HasPrefix(raw, []byte("\xfe\xff"))
}

// decode returns text as UTF-8 with "\n" line ends. It never guesses an encoding, because a wrong
// guess would silently store garbled text. So it fails where the bytes contradict e.
func (e Encoding) decode(raw []byte) (string, error) {
	if hasBOM(raw) {
		e = UTF8
	}
	text := normalize(string(withoutBOM(raw, e.decoder())))
	lineOf := func(mark string) int { return strings.Count(text[:strings.Index(text, mark)], "\n") + 1 }

	isUTF8 := utf8.Valid(raw)
	hasUTF8Letters := e.charset != nil && isUTF8 && utf8.RuneCount(raw) < len(raw)
	_, isSingleByte := e.charset.(*charmap.Charmap)

	switch replaced := strings.Contains(text, "\ufffd"); {
	case strings.Contains(text, "\x00"):
		return "", fmt.Errorf("line %d %w, as UTF-16 with no byte-order mark does; save it as UTF-8, or give --encoding utf-16le", lineOf("\x00"), errNUL)
	case !utf8.ValidString(text) && e.stated:
		return "", fmt.Errorf("line %d is not UTF-8, as this file must be whatever --encoding says; save it as UTF-8", firstInvalidLine(text))
	case !utf8.ValidString(text):
		return "", fmt.Errorf("line %d is not UTF-8; give the file's encoding, as in --encoding windows-1252, or save it as UTF-8", firstInvalidLine(text))
	case e.charset == nil && replaced && !isUTF8: // the decoder put it there
		return "", errors.New("holds damaged UTF-16; save it as UTF-8")
	case e.charset == nil:
		return text, nil
	case hasUTF8Letters && e.stated && isSingleByte: // a few letters of any other can be valid UTF-8 by chance
		return "", fmt.Errorf("declares the charset %s, but is UTF-8; correct the declaration", e.label)
	case hasUTF8Letters && !e.stated:
		return "", fmt.Errorf("is UTF-8, not %s; read it without --encoding, or save it with a byte-order mark", e.label)
	case replaced:
		return "", fmt.Errorf("line %d is not %s; give the right --encoding, or save it as UTF-8", lineOf("\ufffd"), e.label)
	}
	return text, nil
}

var errNUL = errors.New("holds NUL bytes")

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
