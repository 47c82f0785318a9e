package sheet

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadXLSX reads the visible sheets of a workbook: a segment for each table, and one for the
// rest of a sheet's text. Hidden rows are read, since a filter hides them too.
func ReadXLSX(ctx context.Context, data string) (content.Document, error) {
	b, err := openWorkbook(ctx, data)
	if err != nil {
		return content.Document{}, err
	}
	var out content.Builder
	for _, s := range b.sheets {
		switch {
		case s.hidden:
			out.LeftOut = append(out.LeftOut, fmt.Sprintf("the hidden sheet %q", s.name))
		case s.kind == "chartsheet":
			out.LeftOut = append(out.LeftOut, fmt.Sprintf("the sheet %q, which is a chart", s.name))
		default:
			if err := b.readSheet(ctx, s, &out); err != nil {
				return content.Document{}, fmt.Errorf("sheet %q: %w", s.name, err)
			}
		}
	}
	out.Segments = slices.DeleteFunc(out.Segments, func(s content.Segment) bool { return len(s.Blocks) == 0 })
	if len(out.Segments) == 0 {
		return out.Document, fmt.Errorf("%w: no rows on a visible sheet", content.ErrEmpty)
	}
	return out.Document, nil
}

// A workbook is what the sheets of a file share.
type workbook struct {
	*parts
	sheets  []sheetInfo
	strings []richText
	styles  []style
	numbers numberPrinter
	stale   bool // whatever wrote it asks for formulas to be computed on opening

	calculator *calculator // made when it is first needed
	cells      int         // read so far
	textBytes  int         // in them
}

type sheetInfo struct {
	link
	name   string
	hidden bool
}

func openWorkbook(ctx context.Context, data string) (*workbook, error) {
	p, err := openParts(data)
	if err != nil {
		return nil, err
	}
	links, err := p.links(ctx, "")
	if err != nil {
		return nil, err
	}
	main := cmp.Or(targetOf(links, "officeDocument"), "xl/workbook.xml")
	if strings.HasSuffix(main, ".bin") {
		return nil, errors.New("is a binary workbook (.xlsb); save it as .xlsx")
	}
	errNoWorkbook := errors.New("is no Excel workbook; open it in the program that made it, and save it as .xlsx")
	if p.files[strings.ToLower(main)] == nil {
		return nil, errNoWorkbook
	}
	if links, err = p.links(ctx, main); err != nil {
		return nil, err
	}
	b := &workbook{parts: p}
	if err := b.readSheetList(ctx, main, links); err != nil {
		return nil, err
	}
	if len(b.sheets) == 0 {
		return nil, errNoWorkbook
	}
	if part := targetOf(links, "styles"); part != "" {
		err = b.readStyles(ctx, part)
	}
	if part := targetOf(links, "sharedStrings"); err == nil && p.files[strings.ToLower(part)] != nil {
		err = b.readStrings(ctx, part)
	}
	return b, err
}

func (b *workbook) readSheetList(ctx context.Context, part string, links []link) error {
	byID := map[string]link{}
	for _, l := range links {
		byID[l.id] = l
	}
	return b.scanList(ctx, part, func(e *element) {
		switch {
		case e.is("sheets", "sheet"):
			name := strings.Join(strings.Fields(unescape(e.attr("name"))), " ")
			b.sheets = append(b.sheets, sheetInfo{byID[e.attr("id")], name, cmp.Or(e.attr("state"), "visible") != "visible"})
		case e.is("workbook", "workbookPr"):
			b.numbers.from1904 = e.flag("date1904")
		case e.is("workbook", "calcPr"):
			b.stale = e.flag("fullCalcOnLoad")
		}
	})
}

// count charges cells and their text against the limits. It comes before any work on the
// text, since one shared string can stand in any number of cells.
func (b *workbook) count(cells, textBytes int) error {
	if b.cells += cells; b.cells > maxCells {
		return errTooManyCells
	}
	if b.textBytes += textBytes; b.textBytes > content.MaxTextBytes {
		return content.ErrTooMuchText
	}
	return nil
}

func (b *workbook) readSheet(ctx context.Context, info sheetInfo, out *content.Builder) error {
	s := worksheet{book: b, sheetInfo: info}
	if err := s.read(ctx); err != nil {
		return err
	}
	links, err := b.links(ctx, info.target)
	if err != nil {
		return err
	}
	if err := s.merge(); err != nil {
		return err
	}
	if letters := s.hideColumns(); len(letters) > 0 {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the hidden columns of sheet %q: %s", s.name, someOf(letters)))
	}
	if targetOf(links, "comments") != "" {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the comments on sheet %q", s.name))
	}
	if targetOf(links, "drawing") != "" {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the charts, pictures and text boxes on sheet %q", s.name))
	}
	if len(s.uncomputed) > 0 {
		out.Unreadable = append(out.Unreadable, fmt.Sprintf("sheet %q has formulas with no saved value, in %s; open the file in Excel or LibreOffice and save it",
			s.name, someOf(s.uncomputed)))
	}
	defined, err := s.takeDefinedTables(ctx, links)
	if err != nil {
		return err
	}
	newPage(s.name, s.rows, defined).write(out)
	return out.Err
}

// someOf lists the first few of some names.
func someOf(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
