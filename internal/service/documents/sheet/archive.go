package sheet

import (
	"archive/zip"
	"bytes"
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/xuri/excelize/v2"
	"golang.org/x/net/html/charset"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// Limits on the tags and attributes of a part that is loaded whole, since each takes some
// hundred bytes of memory.
const (
	maxListMarkup    = 4_000_000 // in a list of sheets, links or styles
	maxStringsMarkup = 5 * maxCells
)

var errNoWorkbook = errors.New("is no Excel workbook; open it in the program that made it, and save it as .xlsx")

func errDamaged(what string) error {
	return fmt.Errorf("is damaged: %s cannot be read; open it in Excel and save it again", what)
}

// errInPart explains a failure to unpack or parse a part.
func errInPart(name string, err error) error {
	if errors.Is(err, content.ErrUnpacksTooFar) {
		return content.ErrUnpacksTooFar
	}
	return errDamaged(fmt.Sprintf("its part %.80q", name))
}

// An archive is the parts of a workbook's file, by name in lower case.
type archive map[string]*zip.File

func openArchive(data string) (archive, error) {
	zipped, err := content.OpenArchive(data, "Excel", ".xlsx")
	if err != nil {
		return nil, err
	}
	a := archive{}
	for _, f := range zipped.File {
		a[strings.ToLower(strings.TrimPrefix(strings.ReplaceAll(f.Name, `\`, "/"), "/"))] = f
	}
	return a, nil
}

// openWorkbook has excelize open what the sheets share, and returns it with the workbook's links.
//
// Excelize gets a new archive of only those parts. Given the original, it would unpack every
// picture, pass over a wrong checksum, and miss styles and strings under unusual names.
func (a archive) openWorkbook() (*excelize.File, []link, error) {
	links, err := a.links("")
	main := cmp.Or(targetOf(links, "officeDocument"), "xl/workbook.xml")
	switch {
	case err != nil:
		return nil, nil, err
	case strings.HasSuffix(main, ".bin"):
		return nil, nil, errors.New("is a binary workbook (.xlsb); save it as .xlsx")
	case a[main] == nil || strings.HasPrefix(main, "word/") || strings.HasPrefix(main, "ppt/"):
		return nil, nil, errNoWorkbook
	}
	if links, err = a.links(main); err != nil {
		return nil, nil, err
	}

	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	add := func(name string, data []byte) {
		part, _ := w.CreateHeader(&zip.FileHeader{Name: name}) // writing to memory cannot fail
		_, _ = part.Write(data)
	}
	add("_rels/.rels", []byte(linkToWorkbook))
	for _, part := range []struct {
		from, to  string
		maxMarkup int
	}{
		{main, "xl/workbook.xml", maxListMarkup},
		{targetOf(links, "styles"), "xl/styles.xml", maxListMarkup},
		{targetOf(links, "sharedStrings"), "xl/sharedStrings.xml", maxStringsMarkup},
	} {
		if part.from == "" || a[part.from] == nil && part.to == "xl/sharedStrings.xml" {
			continue // some programs link to strings that they have no need to write
		}
		data, err := a.read(part.from, part.maxMarkup)
		if err != nil {
			return nil, nil, err
		}
		add(part.to, data)
	}
	_ = w.Close()

	// With both limits the same, nothing is unpacked to a temporary file.
	file, err := excelize.OpenReader(&packed, excelize.Options{
		UnzipSizeLimit: content.MaxUnpackedBytes, UnzipXMLSizeLimit: content.MaxUnpackedBytes, RawCellValue: true,
	})
	if err != nil {
		return nil, nil, errDamaged("its list of sheets or styles")
	}
	return file, links, nil
}

const linkToWorkbook = `<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">` +
	`<Relationship Type="` + excelize.SourceRelationshipOfficeDocument + `" Target="xl/workbook.xml"/></Relationships>`

func (a archive) open(name string) (io.ReadCloser, error) {
	if a[name] == nil {
		return nil, errInPart(name, nil)
	}
	part, err := a[name].Open()
	if err != nil {
		return nil, errInPart(name, err)
	}
	return part, nil
}

func (a archive) read(name string, maxMarkup int) ([]byte, error) {
	part, err := a.open(name)
	if err != nil {
		return nil, err
	}
	defer part.Close()
	data, err := io.ReadAll(part)
	if err != nil {
		return nil, errInPart(name, err)
	}
	if bytes.Count(data, []byte("<"))+bytes.Count(data, []byte("=")) > maxMarkup {
		return nil, fmt.Errorf("lists too much in its part %.80q; copy the sheets into new workbooks", name)
	}
	return data, nil
}

// decode reads a small part for which excelize has no getter.
func (a archive) decode(name string, into any) error {
	data, err := a.read(name, maxListMarkup)
	if err != nil {
		return err
	}
	if err := newDecoder(bytes.NewReader(data)).Decode(into); err != nil {
		return errInPart(name, err)
	}
	return nil
}

func newDecoder(r io.Reader) *xml.Decoder {
	decoder := xml.NewDecoder(r)
	decoder.CharsetReader = charset.NewReaderLabel
	return decoder
}

// A link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Kind   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// links returns a part's links. Those of "" lead to the workbook.
func (a archive) links(from string) ([]link, error) {
	dir, base := path.Split(from)
	name := dir + "_rels/" + base + ".rels"
	if a[name] == nil {
		return nil, nil
	}
	var list struct {
		Links []link `xml:"Relationship"`
	}
	err := a.decode(name, &list)
	for i, l := range list.Links {
		target, absolute := strings.CutPrefix(strings.ToLower(l.Target), "/")
		if !absolute {
			target = path.Join(dir, target)
		}
		list.Links[i] = link{l.ID, path.Base(l.Kind), target}
	}
	return list.Links, err
}

// targetOf returns the part that the first link of a kind leads to, or "".
func targetOf(links []link, kind string) string {
	for _, l := range links {
		if l.Kind == kind {
			return l.Target
		}
	}
	return ""
}
