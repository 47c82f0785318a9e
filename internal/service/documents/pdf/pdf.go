// Package pdf reads the text of a PDF, page by page.
//
// A PDF says only where to draw each glyph. A reader asks PDFium what a page draws (reader.go,
// glyphs.go, drawings.go and annotations.go), and the rest of the package, which does no I/O,
// works out from the positions what it means. That starts in layout.go.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/klippa-app/go-pdfium"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var (
	errScanned   = errors.New("has no text, as a scanned PDF has none; run OCR on it first")
	errUnmapped  = errors.New("its fonts do not say which characters they draw, so the text would be garbled; export it again or run OCR on it")
	errEncrypted = errors.New("is encrypted; save a copy with no password")
	errDamaged   = errors.New("is damaged, or is no PDF")
	errXFA       = errors.New("is a dynamic XFA form, whose pages hold only a placeholder; print it to a new PDF from Adobe Reader")
	errTooSlow   = errors.New("reading it takes more than 5 minutes; split it into several files")
)

// Read returns a segment for each page that has text, so that a passage has one page to cite.
func Read(ctx context.Context, data string) (content.Document, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, errTooSlow)
	defer cancel()

	var d document
	for file, done := []byte(data), false; !done; {
		err := withPDFium(ctx, func(engine pdfium.Pdfium) (err error) {
			done, err = d.readPages(engine, file, maxHandles)
			return err
		})
		if err != nil {
			return content.Document{}, err
		}
	}
	return d.finish()
}

// A document collects the pages of a file.
type document struct {
	content.Builder
	pages                   int   // read so far
	blank, garbled, partial []int // page numbers, for the notes
	misspelled              []int
	open                    *openTable // the table with which the last page ended, if any
}

// readPages reads on until the file ends, or the engine has given out that many handles.
func (d *document) readPages(engine pdfium.Pdfium, file []byte, handles int) (done bool, err error) {
	r, err := openFile(engine, file)
	if err != nil {
		return false, err
	}
	for d.pages < r.pages && r.handles < handles && d.Err == nil {
		p := r.readPage(d.pages)
		switch {
		case r.err != nil: // PDFium's message is a stack trace
			return false, fmt.Errorf("page %d is damaged, or needs more than %d MiB to read", d.pages+1, maxMemory>>20)
		case d.pages == 0 && r.xfa && p.isPlaceholder():
			return false, errXFA
		}
		d.add(p)
	}
	return d.pages >= r.pages, d.Err
}

func (d *document) add(p page) {
	d.pages++
	number, open := d.pages, d.open
	d.open = nil
	glyphs, unknown := p.count()
	switch {
	case glyphs == 0:
		d.blank = append(d.blank, number)
		return
	case unknown*5 > glyphs: // a font with no Unicode map, and not just a few symbols in a formula
		d.garbled = append(d.garbled, number)
		return
	}

	l := layOut(p, open)
	if unknown > 0 || l.uncertain {
		d.partial = append(d.partial, number)
	}
	if p.misspelled {
		d.misspelled = append(d.misspelled, number)
	}
	d.open = l.open
	d.Start(content.Segment{Unit: blackboard.UnitPage})
	for _, part := range l.parts {
		if part.rows == nil {
			d.Add(content.Block{Text: part.text, First: number, Last: number})
			continue
		}
		for i := range part.rows {
			part.rows[i].First, part.rows[i].Last = number, number
		}
		d.AddTable(part.rows)
	}
}

func (d *document) finish() (content.Document, error) {
	switch {
	case len(d.blank) == d.pages:
		return content.Document{}, errScanned
	case len(d.Segments) == 0:
		return content.Document{}, errUnmapped
	}
	d.LeftOut = slices.Concat(
		pageNote(d.blank, "%s: no text, so blank or scanned"),
		pageNote(d.partial, "symbols on %s that cannot be read for certain, marked "+unknownMark),
		pageNote(d.misspelled, "the true spelling on %s, whose fonts name Arabic letters wrongly; import the original or run OCR on it"))
	d.Unreadable = pageNote(d.garbled, "%s: the fonts do not say which characters they draw")
	return d.Document, nil
}

// pageNote formats one note that lists the pages, or none if there are none.
func pageNote(pages []int, format string) []string {
	if len(pages) == 0 {
		return nil
	}
	noun := "page "
	if len(pages) > 1 {
		noun = "pages "
	}
	return []string{fmt.Sprintf(format, noun+prose.ListFew(pages))}
}
