package pdf

import (
	"slices"

	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

const (
	// maxPageHandles is how many objects and path segments of a page are searched for lines.
	// A page with more is a map or a plot, and takes seconds to search.
	maxPageHandles = 50_000
	maxNesting     = 16
	maxThickness   = 3.5 // of a line, in points
)

// A strokeFinder collects the horizontal and vertical lines that a page draws.
type strokeFinder struct {
	*reader
	limit int // of handles
	found []box
}

func (r *reader) strokes() []box {
	f := strokeFinder{reader: r, limit: r.handles + maxPageHandles}
	objects := ask(r.engine.FPDFPage_CountObjects, requests.FPDFPage_CountObjects{Page: r.page}).Count
	for i := 0; i < objects && f.spend(); i++ {
		f.object(ask(r.engine.FPDFPage_GetObject, requests.FPDFPage_GetObject{Page: r.page, Index: i}).PageObject, r.upright, 0)
	}
	return f.found
}

func (f *strokeFinder) spend() bool {
	f.handles++
	return f.handles <= f.limit
}

func (f *strokeFinder) object(object references.FPDF_PAGEOBJECT, outer matrix, depth int) {
	switch ask(f.engine.FPDFPageObj_GetType, requests.FPDFPageObj_GetType{PageObject: object}).Type {
	case enums.FPDF_PAGEOBJ_PATH:
		b := ask(f.engine.FPDFPageObj_GetBounds, requests.FPDFPageObj_GetBounds{PageObject: object})
		if !f.keep(outer.box(rectangle(b.Left, b.Bottom, b.Right, b.Top))) {
			f.path(object, f.matrixOf(object).then(outer))
		}
	case enums.FPDF_PAGEOBJ_FORM:
		inner := f.matrixOf(object).then(outer)
		objects := ask(f.engine.FPDFFormObj_CountObjects, requests.FPDFFormObj_CountObjects{PageObject: object}).Count
		for i := 0; i < objects && depth < maxNesting && f.spend(); i++ {
			f.object(ask(f.engine.FPDFFormObj_GetObject, requests.FPDFFormObj_GetObject{PageObject: object, Index: uint64(i)}).PageObject, inner, depth+1)
		}
	}
}

func (f *strokeFinder) matrixOf(object references.FPDF_PAGEOBJECT) matrix {
	return matrixOf(ask(f.engine.FPDFPageObj_GetMatrix, requests.FPDFPageObj_GetMatrix{PageObject: object}).Matrix)
}

// A figure is a part of a path that is drawn without lifting the pen.
type figure struct {
	box
	edges  []box // the straight ones
	curved bool
}

// path finds the straight edges of a path that is outlined, or the thin parts of one that is filled.
func (f *strokeFinder) path(path references.FPDF_PAGEOBJECT, m matrix) {
	outlined := ask(f.engine.FPDFPath_GetDrawMode, requests.FPDFPath_GetDrawMode{PageObject: path}).Stroke
	segments := ask(f.engine.FPDFPath_CountSegments, requests.FPDFPath_CountSegments{PageObject: path}).Count
	var current figure
	var previous box
	for i := 0; i < segments && f.spend(); i++ {
		segment := ask(f.engine.FPDFPath_GetPathSegment, requests.FPDFPath_GetPathSegment{PageObject: path, Index: i}).PathSegment
		kind := ask(f.engine.FPDFPathSegment_GetType, requests.FPDFPathSegment_GetType{PathSegment: segment}).Type
		if kind == enums.FPDF_SEGMENT_BEZIERTO && !outlined {
			return
		}
		at := ask(f.engine.FPDFPathSegment_GetPoint, requests.FPDFPathSegment_GetPoint{PathSegment: segment})
		point := m.box(rectangle(at.X, at.Y, at.X, at.Y))
		switch kind {
		case enums.FPDF_SEGMENT_MOVETO:
			f.figure(current, outlined)
			current = figure{box: point}
		case enums.FPDF_SEGMENT_LINETO:
			current.edges = append(current.edges, previous.union(point))
		default:
			current.curved = true
		}
		current.box, previous = current.union(point), point
	}
	f.figure(current, outlined)
}

func (f *strokeFinder) figure(g figure, outlined bool) {
	// Some programs trace letters over their text, and the bar of an "e" would strike it out.
	const letterSize = 40
	isLetter := max(g.x.length(), g.y.length()) < letterSize &&
		(g.curved || len(g.edges) > 5 || slices.ContainsFunc(g.edges, func(e box) bool { return min(e.x.length(), e.y.length()) > 0.5 }))
	if isLetter || f.keep(g.box) || !outlined {
		return
	}
	for _, edge := range g.edges {
		f.keep(edge)
	}
}

// keep adds a box if it is thin enough to be a line.
func (f *strokeFinder) keep(b box) bool {
	size := between(b.x.length(), b.y.length())
	thin := size.lo <= maxThickness && size.hi > 2*size.lo
	if thin {
		f.found = append(f.found, b)
	}
	return thin
}
