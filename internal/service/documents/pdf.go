package documents

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"

	"github.com/chilpan/chilpan/blackboard"
)

var (
	errScanned  = errors.New("has no text, as a scanned PDF has none; run OCR on it first")
	errUnmapped = errors.New("its fonts do not say which characters they draw, so the text would be garbled; export it again or run OCR on it")
	errArabic   = errors.New("is in Arabic script, which can come out of a PDF backwards; import it as Word, HTML or text")
	errLocked   = errors.New("is encrypted; save a copy with no password")
)

// cutPDF cuts each page by itself, so that a passage has one page to cite.
func cutPDF(ctx context.Context, content string) (cutting, error) {
	var pages []pageText
	err := withPDFium(ctx, func(engine pdfium.Pdfium) (err error) {
		pages, err = readPages(engine, []byte(content))
		return err
	})
	if err != nil {
		return cutting{}, err
	}

	c := cutting{unit: blackboard.UnitPage}
	var blank, arabic, garbled, gapped []int
	for i, page := range pages {
		switch {
		case page.glyphs == 0:
			blank = append(blank, i+1)
			continue
		case page.garbled() && page.arabic:
			arabic = append(arabic, i+1)
			continue
		case page.garbled():
			garbled = append(garbled, i+1)
			continue
		case page.unknown > 0:
			gapped = append(gapped, i+1)
		}
		for _, p := range plain.passages(page.text, defaultSize) {
			c.pieces = append(c.pieces, piece{text: p.text, first: i + 1, last: i + 1})
		}
	}
	switch {
	case len(blank) == len(pages):
		return c, errScanned
	case len(c.pieces) == 0 && len(arabic) > 0:
		return c, errArabic
	case len(c.pieces) == 0:
		return c, errUnmapped
	}
	c.leftOut = slices.Concat(
		aboutPages(blank, "%s: no text, so blank or scanned"),
		aboutPages(gapped, "symbols on %s that cannot be read for certain, marked "+gap))
	c.lost = slices.Concat(
		aboutPages(arabic, "%s: Arabic script, which can come out of a PDF backwards"),
		aboutPages(garbled, "%s: the fonts do not say which characters they draw"))
	return c, nil
}

func readPages(engine pdfium.Pdfium, content []byte) ([]pageText, error) {
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &content})
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return nil, errLocked
	case err != nil:
		return nil, errors.New("is damaged, or is no PDF")
	}
	count, err := engine.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil {
		return nil, err
	}
	var pages []pageText
	size := 0
	for i := range count.PageCount {
		page, err := readPage(engine, requests.Page{ByIndex: &requests.PageByIndex{Document: opened.Document, Index: i}})
		if err != nil { // the engine's own words are a stack trace
			return nil, fmt.Errorf("page %d is damaged, or needs more than %d MiB to read", i+1, maxPDFMemory>>20)
		}
		if size += len(page.text); size > maxTextBytes {
			return nil, errTooMuchText
		}
		pages = append(pages, page)
	}
	return pages, nil
}

// aboutPages returns one note on the pages, or none if there are none.
func aboutPages(pages []int, format string) []string {
	const named = 8
	if len(pages) == 0 {
		return nil
	}
	list := strings.ReplaceAll(strings.Trim(fmt.Sprint(pages[:min(len(pages), named)]), "[]"), " ", ", ")
	if len(pages) > named {
		list += fmt.Sprintf(" and %d more", len(pages)-named)
	}
	noun := "page "
	if len(pages) > 1 {
		noun = "pages "
	}
	return []string{fmt.Sprintf(format, noun+list)}
}
