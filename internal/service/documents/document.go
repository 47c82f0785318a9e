package documents

import (
	"errors"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/rowtext"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// A document is a parsed file. A reader returns either chunks or records.
type document struct {
	source string // set by parse, not by the reader

	texts   []string // what the passages were cut from, without the rows
	chunks  []chunk
	records []blackboard.Entry // complete entries, with their own keys

	linesAreRows bool // the records were made of lines with no "text"

	leftOut    []string // notes on parts that were left out on purpose
	unreadable []string // notes on text that could not be read; each is a failure
}

// check fails if a file of format f gave nothing, or too much.
func (d document) check(f format) error {
	switch {
	case d.bytes() > content.MaxTextBytes:
		return content.ErrTooMuchText
	case len(d.chunks) > 0 || f.records:
		return nil
	case len(d.unreadable) > 0:
		return errors.New(strings.Join(d.unreadable, "; "))
	}
	return content.ErrEmpty
}

func (d document) bytes() (n int) {
	for _, c := range d.chunks {
		n += len(c.header) + len(c.text)
	}
	return n
}

func (d document) text() string {
	texts := make([]string, len(d.texts))
	for i, text := range d.texts {
		texts[i] = span{0, len(text)}.trim(text).in(text)
	}
	return strings.Trim(strings.Join(texts, "\n\n"), "\n")
}

func (d document) count() int { return len(d.records) + len(d.chunks) }

// entries iterates over the records or chunks. A chunk's entry is built on demand.
func (d document) entries(yield func(blackboard.Entry) bool) {
	for _, e := range d.records {
		if !yield(e) {
			return
		}
	}
	for i, c := range d.chunks {
		if c.key == "" {
			c.key = numberedKey(d.source, i+1)
		}
		var tags []string
		if c.unit == blackboard.UnitRow && !c.row {
			tags = []string{rowtext.TagOutsideTable}
		}
		if !yield(blackboard.Entry{
			Kind: blackboard.KindPassage, Text: c.content(), Title: c.title, Key: c.key, Tags: tags,
			Source: d.source, Part: c.part, Unit: c.unit, Line: c.first, EndLine: c.last, Order: i + 1,
		}) {
			return
		}
	}
}
