package sheet

import (
	"archive/zip"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strconv"
	"strings"

	"golang.org/x/net/html/charset"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// Limits that keep a small archive from taking much memory. Real workbooks are far within the first three.
const (
	maxDepth      = 64
	maxTokenBytes = blackboard.MaxEntryBytes
	maxListed     = 1_000_000 // elements in a part that lists sheets, links or styles
	maxCells      = 5_000_000
)

var errTooManyCells = fmt.Errorf("holds more than %d cells; split it into several files", maxCells)

// parts are the XML files in a workbook's archive.
//
// They are read here as streams, and not by excelize. Its streaming reader gives no styles or
// types, and takes damaged XML for the end of the sheet. Its other reader fills in every blank
// cell before the last, and looks through all merged ranges for each cell.
type parts struct {
	files     map[string]*zip.File // by name in lower case
	bytesLeft uint64               // one part may be linked to any number of times
}

func openParts(data string) (*parts, error) {
	archive, err := content.OpenArchive(data, "Excel", ".xlsx")
	if err != nil {
		return nil, err
	}
	p := &parts{files: map[string]*zip.File{}, bytesLeft: 2 * content.MaxUnpackedBytes} // formulas read a sheet again
	for _, f := range archive.File {
		p.files[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(f.Name, `\`, "/"), "/"))] = f
	}
	return p, nil
}

// An element is an XML element that has been read to its end.
type element struct {
	name   string
	attrs  []xml.Attr
	text   []byte // after its last child; valid only during the visit
	parent *element
}

func (e *element) attr(name string) string {
	for _, a := range e.attrs {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// number returns an attribute, or zero if it is no number.
func (e *element) number(name string) int {
	text := e.attr(name)
	if text == "" {
		return 0
	}
	n, _ := strconv.Atoi(text)
	return n
}

func (e *element) flag(name string) bool { return e.attr(name) == "1" || e.attr(name) == "true" }

// on reports whether an element such as <b/> turns its property on.
func (e *element) on() bool { return e.attr("val") == "" || e.flag("val") }

// is reports whether the element has a name and stands directly in another.
func (e *element) is(parent, name string) bool { return e.name == name && e.parent.name == parent }

// scan visits each element of a part after its children.
func (p *parts) scan(ctx context.Context, name string, visit func(*element) error) error {
	damaged := fmt.Errorf("is damaged: its part %.80q cannot be read; open it in Excel and save it again", name)
	f := p.files[strings.ToLower(name)]
	if f == nil {
		return damaged
	}
	if f.UncompressedSize64 > min(p.bytesLeft, content.MaxUnpackedBytes) {
		return fmt.Errorf("unpacks to more than %d MiB; split it into several files", content.MaxUnpackedBytes>>20)
	}
	p.bytesLeft -= f.UncompressedSize64
	file, err := f.Open()
	if err != nil {
		return damaged
	}
	defer file.Close()

	limited := &io.LimitedReader{R: file}
	decoder := xml.NewDecoder(limited)
	decoder.CharsetReader = charset.NewReaderLabel
	var (
		open  [maxDepth]element
		depth int
		text  []byte
	)
	for n, closed := 0, false; ; n++ {
		if n%4096 == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		limited.N = maxTokenBytes
		token, err := decoder.RawToken()
		switch {
		case limited.N == 0 || len(text) > maxTokenBytes:
			return fmt.Errorf("has a cell or a tag that %w", content.ErrRowTooLarge)
		case errors.Is(err, io.EOF) && closed:
			return nil
		case err != nil:
			return damaged
		}
		switch token := token.(type) {
		case xml.StartElement:
			if depth++; depth == maxDepth {
				return damaged
			}
			open[depth], text, closed = element{name: token.Name.Local, attrs: token.Attr, parent: &open[depth-1]}, text[:0], false
		case xml.CharData:
			text = append(text, token...)
		case xml.EndElement:
			e := &open[depth]
			if depth == 0 || e.name != token.Name.Local {
				return damaged
			}
			e.text, text = text, text[:0]
			if err := visit(e); err != nil {
				return err
			}
			depth--
			closed = depth == 0
		}
	}
}

// scanList is scan for a part that lists things other than cells.
func (p *parts) scanList(ctx context.Context, name string, visit func(*element)) error {
	n := 0
	return p.scan(ctx, name, func(e *element) error {
		if n++; n > maxListed {
			return fmt.Errorf("lists too much in its part %.80q; copy the sheets into a new workbook", name)
		}
		visit(e)
		return nil
	})
}

// A link leads from one part to another.
type link struct{ id, kind, target string }

// links returns a part's links. Those of "" lead to the workbook.
func (p *parts) links(ctx context.Context, from string) (links []link, err error) {
	dir, base := path.Split(from)
	name := dir + "_rels/" + base + ".rels"
	if p.files[strings.ToLower(name)] == nil {
		return nil, nil
	}
	err = p.scanList(ctx, name, func(e *element) {
		if e.name == "Relationship" {
			target, absolute := strings.CutPrefix(e.attr("Target"), "/")
			if !absolute {
				target = path.Join(dir, target)
			}
			links = append(links, link{e.attr("Id"), path.Base(e.attr("Type")), target})
		}
	})
	return links, err
}

// targetOf returns the part that the first link of a kind leads to, or "".
func targetOf(links []link, kind string) string {
	for _, l := range links {
		if l.kind == kind {
			return l.target
		}
	}
	return ""
}
