package sheet

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// maxCells bounds the memory that a workbook takes, which is about 200 bytes a cell.
const maxCells = 5_000_000

var errTooManyCells = fmt.Errorf("holds more than %d cells; split it into several files", maxCells)

// ReadXLSX reads the visible sheets of a workbook: a segment for each table, and one for the
// rest of a sheet's text. Hidden rows are read, since a filter hides them too.
func ReadXLSX(ctx context.Context, data string, onRow content.RowFunc) (content.Document, error) {
	b, err := openWorkbook(ctx, data)
	if err != nil {
		return content.Document{}, err
	}
	out := content.Builder{OnRow: onRow}
	for _, s := range b.sheets {
		switch {
		case s.hidden:
			out.LeftOut = append(out.LeftOut, fmt.Sprintf("the hidden sheet %q", s.name))
		case s.Kind == "chartsheet":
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
	archive archive
	sheets  []sheetInfo
	styles  []style
	texts   textReader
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

// catchPanic is deferred around the calls of excelize, which panics on some damaged files.
func catchPanic(err *error) {
	if recover() != nil {
		*err = errDamaged("a part of it")
	}
}

func openWorkbook(ctx context.Context, data string) (_ *workbook, err error) {
	defer catchPanic(&err)
	archive, err := openArchive(data)
	if err != nil {
		return nil, err
	}
	name, err := archive.findWorkbook(ctx)
	if err != nil {
		return nil, err
	}
	links, err := archive.links(ctx, name)
	if err != nil {
		return nil, err
	}

	// The lists are decoded straight into excelize's structs. Its OpenReader would unpack every
	// sheet and picture, pass over a wrong checksum, and miss styles under an unusual name.
	var file excelize.File
	damaged := errDamaged("its list of sheets or styles")
	if err := archive.decode(ctx, name, damaged, &file.WorkBook); err != nil {
		return nil, err
	}
	b := &workbook{archive: archive, sheets: sheetsOf(&file, links), texts: newTextReader(targetOf(links, "sharedStrings"))}
	if len(b.sheets) == 0 {
		return nil, errNoWorkbook
	}
	b.numbers.from1904 = orZero(file.WorkBook.WorkbookPr).Date1904
	b.stale = orZero(orZero(file.WorkBook.CalcPr).FullCalcOnLoad)
	if styles := targetOf(links, "styles"); archive.has(styles) {
		if err := archive.decode(ctx, styles, damaged, &file.Styles); err != nil {
			return nil, err
		}
		b.styles = stylesOf(&file)
	}
	return b, nil
}

func sheetsOf(file *excelize.File, links []link) (sheets []sheetInfo) {
	byID := map[string]link{}
	for _, l := range links {
		byID[l.ID] = l
	}
	for _, s := range file.WorkBook.Sheets.Sheet {
		name := strings.Join(strings.Fields(unescape(s.Name)), " ")
		sheets = append(sheets, sheetInfo{byID[s.ID], name, cmp.Or(s.State, "visible") != "visible"})
	}
	return sheets
}

// count charges cells and their text against the limits.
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
	s := worksheet{book: b, sheetInfo: info, forItems: out.OnRow != nil}
	if err := s.read(ctx); err != nil {
		return err
	}
	links, err := b.archive.links(ctx, info.Target)
	if err != nil {
		return err
	}
	if err := s.merge(); err != nil {
		return err
	}
	if letters := s.hideColumns(); len(letters) > 0 {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the hidden columns of sheet %q: %s", s.name, prose.ListFew(letters)))
	}
	if targetOf(links, "comments") != "" {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the comments on sheet %q", s.name))
	}
	if targetOf(links, "drawing") != "" {
		out.LeftOut = append(out.LeftOut, fmt.Sprintf("the charts, pictures and text boxes on sheet %q", s.name))
	}
	if len(s.uncomputed) > 0 {
		out.Unreadable = append(out.Unreadable, fmt.Sprintf("sheet %q has formulas with no saved value, in %s; open the file in Excel or LibreOffice and save it",
			s.name, prose.ListFew(s.uncomputed)))
	}
	defined, err := s.takeDefinedTables(ctx, links)
	if err != nil {
		return err
	}
	newPage(s.name, s.rows, defined).write(out)
	return out.Err
}
