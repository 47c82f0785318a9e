// Package pdf reads the text of a PDF, page by page.
package pdf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/klippa-app/go-pdfium"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/text/unicode/norm"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var (
	errScanned   = errors.New("has no text, as a scanned PDF has none; run OCR on it first")
	errUnmapped  = errors.New("its fonts do not say which characters they draw, so the text would be garbled; export it again or run OCR on it")
	errArabic    = errors.New("is in Arabic script, which can come out of a PDF backwards; import it as Word, HTML or text")
	errEncrypted = errors.New("is encrypted; save a copy with no password")
)

// Read returns a segment for each page, so that a passage has one page to cite.
func Read(ctx context.Context, data string) (content.Document, error) {
	var pages []pageText
	err := withPDFium(ctx, func(engine pdfium.Pdfium) (err error) {
		pages, err = readPages(engine, []byte(data))
		return err
	})
	if err != nil {
		return content.Document{}, err
	}

	var b content.Builder
	var blank, arabic, garbled, partial []int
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
			partial = append(partial, i+1)
		}
		b.Start(content.Segment{Unit: blackboard.UnitPage})
		b.Add(content.Block{Text: page.text, First: i + 1, Last: i + 1})
	}
	switch {
	case len(blank) == len(pages):
		return content.Document{}, errScanned
	case len(b.Segments) == 0 && len(arabic) > 0:
		return content.Document{}, errArabic
	case len(b.Segments) == 0:
		return content.Document{}, errUnmapped
	}
	b.LeftOut = slices.Concat(
		pageNote(blank, "%s: no text, so blank or scanned"),
		pageNote(partial, "symbols on %s that cannot be read for certain, marked "+unknownMark))
	b.Unreadable = slices.Concat(
		pageNote(arabic, "%s: Arabic script, which can come out of a PDF backwards"),
		pageNote(garbled, "%s: the fonts do not say which characters they draw"))
	return b.Document, b.Err
}

func readPages(engine pdfium.Pdfium, data []byte) ([]pageText, error) {
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &data})
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return nil, errEncrypted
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
		if err != nil { // PDFium's message is a stack trace
			return nil, fmt.Errorf("page %d is damaged, or needs more than %d MiB to read", i+1, maxPDFMemory>>20)
		}
		if size += len(page.text); size > content.MaxTextBytes {
			return nil, content.ErrTooMuchText
		}
		pages = append(pages, page)
	}
	return pages, nil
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

// unknownMark replaces a run of glyphs whose characters are not known.
const unknownMark = "[?]"

type pageText struct {
	text            string
	glyphs, unknown int
	arabic          bool // it has Arabic letters, which count as unknown
}

// garbled distinguishes a font with no Unicode map from a few symbols in a formula.
func (p pageText) garbled() bool { return p.unknown*5 > p.glyphs }

// A pageReader queries PDFium about one page. It keeps the first error, after which
// queries return zero values.
type pageReader struct {
	engine pdfium.Pdfium
	page   references.FPDF_TEXTPAGE
	err    error
}

// readPage goes glyph by glyph, because PDFium's whole-page text returns the number of
// an unknown glyph as if it were a character.
func readPage(engine pdfium.Pdfium, page requests.Page) (pageText, error) {
	loaded, err := engine.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: page})
	if err != nil {
		return pageText{}, err
	}
	r := pageReader{engine: engine, page: loaded.TextPage}
	defer func() { _, _ = engine.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: r.page}) }()
	count := query(&r, engine.FPDFText_CountChars, requests.FPDFText_CountChars{TextPage: r.page}).Count

	var p pageText
	var text strings.Builder
	for i := 0; i < count && r.err == nil; i++ {
		char := r.char(i)
		if utf16.IsSurrogate(char) && i+1 < count {
			i++
			char = utf16.DecodeRune(char, r.char(i))
		}
		if !unicode.IsSpace(char) {
			p.glyphs++
		}
		if unicode.Is(unicode.Arabic, char) { // PDFium may reverse it, undetectably
			char, p.arabic = unicode.ReplacementChar, true
		}
		switch mark := accents[char]; {
		case char == breakHyphen, char == '\u00ad':
		case char == symbolBullet:
			text.WriteRune('•')
		case char == unicode.ReplacementChar, unicode.In(char, unicode.Cc, unicode.Co) && !unicode.IsSpace(char):
			if p.unknown++; !strings.HasSuffix(text.String(), unknownMark) {
				text.WriteString(unknownMark)
			}
		case mark != 0 && i+1 < count && r.overlaps(i, i+1):
			i++
			text.WriteString(strings.Replace(string(r.char(i)), "ı", "i", 1) + string(mark))
		default:
			text.WriteRune(char)
		}
	}
	p.text = norm.NFC.String(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text.String(), "\ufeff")))
	return p, r.err
}

const (
	breakHyphen  = '\x02'   // PDFium's code for a hyphen that ends a line
	symbolBullet = '\uf0b7' // Word's bullet, from the Symbol font
)

// accents maps those that TeX draws as separate glyphs to their combining marks.
var accents = map[rune]rune{
	'`': '\u0300', '´': '\u0301', 'ˆ': '\u0302', '˜': '\u0303', '¯': '\u0304', '˘': '\u0306',
	'˙': '\u0307', '¨': '\u0308', '˚': '\u030a', '˝': '\u030b', 'ˇ': '\u030c', '¸': '\u0327',
}

// char returns U+FFFD for a glyph with no Unicode mapping.
func (r *pageReader) char(i int) rune {
	if query(r, r.engine.FPDFText_HasUnicodeMapError, requests.FPDFText_HasUnicodeMapError{TextPage: r.page, Index: i}).HasUnicodeMapError {
		return unicode.ReplacementChar
	}
	return rune(query(r, r.engine.FPDFText_GetUnicode, requests.FPDFText_GetUnicode{TextPage: r.page, Index: i}).Unicode)
}

func (r *pageReader) overlaps(accent, letter int) bool {
	a := query(r, r.engine.FPDFText_GetCharBox, requests.FPDFText_GetCharBox{TextPage: r.page, Index: accent})
	b := query(r, r.engine.FPDFText_GetCharBox, requests.FPDFText_GetCharBox{TextPage: r.page, Index: letter})
	middle := (a.Left + a.Right) / 2
	return b.Left < middle && middle < b.Right
}

func query[Req, Resp any](r *pageReader, call func(*Req) (*Resp, error), request Req) (response Resp) {
	if r.err != nil {
		return response
	}
	var got *Resp
	if got, r.err = call(&request); r.err != nil {
		return response
	}
	return *got
}

// Limits for one PDF.
const (
	maxPDFMemory = 512 << 20
	maxPDFTime   = 5 * time.Minute
)

// pdfiumPool runs PDFium, Chromium's PDF engine, as WebAssembly: it needs no cgo,
// reaches no file, and can be stopped. Compiling it takes seconds, so that is done at
// the first PDF and cached on disk.
var pdfiumPool = sync.OnceValues(func() (pdfium.Pool, error) {
	const wasmPage = 64 << 10
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxPDFMemory / wasmPage).
		WithCloseOnContextDone(true)
	start := func(config wazero.RuntimeConfig) (pdfium.Pool, error) {
		return webassembly.Init(webassembly.Config{
			Context:  experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0)),
			MaxTotal: runtime.GOMAXPROCS(0), RuntimeConfig: config,
			FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
		})
	}
	if dir, err := os.UserCacheDir(); err == nil {
		if cache, err := wazero.NewCompilationCacheWithDir(filepath.Join(dir, "chilpan")); err == nil {
			if pool, err := start(config.WithCompilationCache(cache)); err == nil {
				return pool, nil
			}
		}
	}
	return start(config) // a cache that is read-only or damaged only costs time
})

// withPDFium calls use with a fresh engine, so that one file cannot affect the next.
func withPDFium(ctx context.Context, use func(pdfium.Pdfium) error) error {
	pool, err := pdfiumPool()
	if err != nil {
		return fmt.Errorf("cannot start the PDF engine: %w", err)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxPDFTime, errors.New("reading it takes more than 5 minutes; split it into several files"))
	defer cancel()
	engine, err := pool.GetInstanceWithContext(ctx)
	if err != nil {
		return err
	}
	stop := context.AfterFunc(ctx, func() { _ = engine.Kill() })
	err = use(engine)
	if !stop() {
		return context.Cause(ctx)
	}
	_ = engine.Close() // it is discarded, whatever state the file left it in
	return err
}
