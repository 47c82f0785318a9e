package sheet

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strconv"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// Limits that keep a small file from taking much memory.
const (
	maxDepth      = 64
	maxTokenBytes = blackboard.MaxEntryBytes // also for the whole XML of a cell's text
	maxListMarkup = 4_000_000                // attributes in a list of sheets, links or styles
	tagCost       = 4                        // how many of those an element counts for, since it becomes a struct
)

// A part is an XML file in a workbook's archive, read as a stream and within the limits.
type part struct {
	ctx     context.Context
	name    string
	input   io.LimitedReader
	raw     *xml.Decoder // of input
	decoder *xml.Decoder // of the tokens that Token lets through

	isList                bool // it is decoded whole
	depth, tokens, markup int
	damaged               error // what to report if its XML cannot be read
	stopped               error // or else this, if a limit or the context ended the reading
}

func errInPart(name string) error { return errDamaged(fmt.Sprintf("its part %.80q", name)) }

// read gives visit the root element of a part. It goes on to the end, where the checksum is checked.
func (a archive) read(ctx context.Context, name string, damaged error, visit func(*part, element) error) error {
	if !a.has(name) {
		return damaged
	}
	file, err := a[name].Open()
	if err != nil {
		return damaged
	}
	defer file.Close()
	p := &part{ctx: ctx, name: name, input: io.LimitedReader{R: file}, damaged: damaged}
	p.raw, p.decoder = xml.NewDecoder(&p.input), xml.NewTokenDecoder(p)
	p.raw.CharsetReader = charset.NewReaderLabel
	found := false
	err = p.eachChild(func(root element) error {
		if found {
			return damaged
		}
		found = true
		return visit(p, root)
	})
	if err == nil && !found {
		return damaged
	}
	return err
}

// decode reads a whole part into a struct. Excelize's structs insist on one namespace, which
// hand-made files lack and strict ones name differently, so every part is given it.
func (a archive) decode(ctx context.Context, name string, damaged error, into any) error {
	return a.read(ctx, name, damaged, func(p *part, root element) error {
		p.isList, root.Name.Space = true, excelize.NameSpaceSpreadSheet.Value
		return p.decode(root, into)
	})
}

// Token implements [xml.TokenReader], so that the limits also hold while a struct is decoded.
func (p *part) Token() (xml.Token, error) {
	if p.isList {
		p.input.N = maxTokenBytes
	}
	token, err := p.raw.RawToken()
	switch token := token.(type) {
	case xml.StartElement:
		p.depth, p.markup = p.depth+1, p.markup+tagCost+len(token.Attr)
		for i, a := range token.Attr {
			if a.Name.Local == "id" { // of a sheet's link, whose namespace varies as the part's does
				token.Attr[i].Name.Space = excelize.SourceRelationship.Value
			}
		}
	case xml.EndElement:
		p.depth--
	}
	switch p.tokens++; {
	case errors.Is(err, content.ErrUnpacksTooFar):
		p.stopped = content.ErrUnpacksTooFar
	case p.input.N == 0:
		p.stopped = fmt.Errorf("has a cell or a tag that %w", content.ErrRowTooLarge)
	case p.isList && p.markup > maxListMarkup:
		p.stopped = p.errListsTooMuch()
	case p.depth > maxDepth:
		p.stopped = p.damaged
	case p.tokens%4096 == 1:
		p.stopped = p.ctx.Err()
	}
	if p.stopped != nil {
		return nil, p.stopped
	}
	return token, err
}

func (p *part) errListsTooMuch() error {
	return fmt.Errorf("lists too much in its part %.80q; copy the sheets into new workbooks", p.name)
}

// eachChild visits the elements directly within the one that has just started.
// It skips whatever visit leaves unread.
func (p *part) eachChild(visit func(element) error) error {
	for depth := p.depth; p.depth >= depth; {
		p.input.N = maxTokenBytes
		token, err := p.decoder.Token()
		if errors.Is(err, io.EOF) && depth == 0 {
			break
		}
		if err != nil {
			return cmp.Or(p.stopped, p.damaged)
		}
		if start, ok := token.(xml.StartElement); ok && p.depth == depth+1 {
			if err := visit(element(start)); err != nil {
				return err
			}
		}
	}
	return nil
}

// each is eachChild for the elements of one name.
func (p *part) each(name string, visit func(element) error) error {
	return p.eachChild(func(e element) error {
		if e.Name.Local != name {
			return nil
		}
		return visit(e)
	})
}

// decode reads the element that has just started.
func (p *part) decode(e element, into any) error {
	if p.decoder.DecodeElement(into, (*xml.StartElement)(&e)) != nil {
		return cmp.Or(p.stopped, p.damaged)
	}
	return nil
}

// An element is the start tag of an XML element.
type element xml.StartElement

func (e element) attr(name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

// number returns an attribute, or zero if it is no number.
func (e element) number(name string) int {
	n, _ := strconv.Atoi(cmp.Or(e.attr(name), "0"))
	return n
}
