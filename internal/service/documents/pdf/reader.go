package pdf

import (
	"errors"
	"slices"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
	"github.com/klippa-app/go-pdfium/structs"
)

// maxHandles is how many drawn objects one engine looks at before the next takes over.
// go-pdfium keeps some 200 bytes for each until its engine is closed.
const maxHandles = 200_000

// A reader queries PDFium about one file. It keeps the first error, after which queries
// return zero values.
type reader struct {
	engine  pdfium.Pdfium
	file    references.FPDF_DOCUMENT
	form    references.FPDF_FORMHANDLE // empty until a page has a field
	pages   int
	xfa     bool // the file has an XFA form, which PDFium does not read, beside its pages
	handles int
	err     error

	// The page being read.
	page    requests.Page
	text    references.FPDF_TEXTPAGE
	upright matrix // from its coordinates to those of a box
}

func openFile(engine pdfium.Pdfium, file []byte) (*reader, error) {
	opened, err := engine.OpenDocument(&requests.OpenDocument{File: &file})
	switch {
	case errors.Is(err, pdferrors.ErrPassword), errors.Is(err, pdferrors.ErrSecurity):
		return nil, errEncrypted
	case err != nil:
		return nil, errDamaged
	}
	r := &reader{engine: engine, file: opened.Document}
	r.pages = query(r, engine.FPDF_GetPageCount, requests.FPDF_GetPageCount{Document: r.file}).PageCount
	switch query(r, engine.FPDF_GetFormType, requests.FPDF_GetFormType{Document: r.file}).FormType {
	case enums.FPDF_FORMTYPE_XFA_FULL:
		return nil, errXFA
	case enums.FPDF_FORMTYPE_XFA_FOREGROUND:
		r.xfa = true
	}
	return r, r.err
}

func (r *reader) readPage(index int) (p page) {
	loaded := query(r, r.engine.FPDF_LoadPage, requests.FPDF_LoadPage{Document: r.file, Index: index}).Page
	r.page = requests.Page{ByReference: &loaded}
	r.text = query(r, r.engine.FPDFText_LoadPage, requests.FPDFText_LoadPage{Page: r.page}).TextPage

	glyphs := r.glyphs()
	p.misspelled = slices.ContainsFunc(glyphs, func(g glyph) bool { return g.misnamed })
	r.upright = uprightFor(glyphs)
	p.height = r.boxOf(ask(r.engine.FPDF_GetPageBoundingBox, requests.FPDF_GetPageBoundingBox{Page: r.page}).Rect).y
	if len(glyphs) > 0 {
		p.horizontal, p.vertical = rulesOf(r.strokes())
	}
	p.fields, p.strikeOuts = r.annotations()
	p.pieces = r.pieces(glyphs, p)

	query(r, r.engine.FPDFText_ClosePage, requests.FPDFText_ClosePage{TextPage: r.text})
	query(r, r.engine.FPDF_ClosePage, requests.FPDF_ClosePage{Page: loaded})
	return p
}

func (r *reader) boxOf(rect structs.FPDF_FS_RECTF) box {
	return r.upright.box(rectangle(rect.Left, rect.Bottom, rect.Right, rect.Top))
}

func rectangle(x0, y0, x1, y1 float32) box {
	return box{between(float64(x0), float64(x1)), between(float64(y0), float64(y1))}
}

func matrixOf(m structs.FPDF_FS_MATRIX) matrix {
	return matrix{float64(m.A), float64(m.B), float64(m.C), float64(m.D), float64(m.E), float64(m.F)}
}

// query makes a call whose failure is the page's.
func query[Req, Resp any](r *reader, call func(*Req) (*Resp, error), request Req) (response Resp) {
	if r.err != nil {
		return response
	}
	var got *Resp
	if got, r.err = call(&request); r.err != nil {
		return response
	}
	return *got
}

// ask makes a call that also fails if the file merely has no answer, and then returns the zero
// value. An engine that has broken down fails the next query too.
func ask[Req, Resp any](call func(*Req) (*Resp, error), request Req) (response Resp) {
	if got, err := call(&request); err == nil {
		return *got
	}
	return response
}
