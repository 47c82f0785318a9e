package sheet

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var errNoWorkbook = errors.New("is no Excel workbook; open it in the program that made it, and save it as .xlsx")

func errDamaged(what string) error {
	return fmt.Errorf("is damaged: %s cannot be read; open it in Excel and save it again", what)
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

// has reports whether a part exists and is not empty.
func (a archive) has(name string) bool { return a[name] != nil && a[name].UncompressedSize64 > 0 }

// findWorkbook returns the name of the part that lists the sheets.
func (a archive) findWorkbook(ctx context.Context) (string, error) {
	links, err := a.links(ctx, "")
	name := cmp.Or(targetOf(links, "officeDocument"), "xl/workbook.xml")
	switch {
	case err != nil:
		return "", err
	case strings.HasSuffix(name, ".bin"):
		return "", errors.New("is a binary workbook (.xlsb); save it as .xlsx")
	case !a.has(name) || strings.HasPrefix(name, "word/") || strings.HasPrefix(name, "ppt/"):
		return "", errNoWorkbook
	}
	return name, nil
}

// A link leads from one part to another.
type link struct {
	ID     string `xml:"Id,attr"`
	Kind   string `xml:"Type,attr"`
	Target string `xml:"Target,attr"`
}

// links returns a part's links. Those of "" lead to the workbook.
func (a archive) links(ctx context.Context, from string) ([]link, error) {
	dir, base := path.Split(from)
	name := dir + "_rels/" + base + ".rels"
	if !a.has(name) {
		return nil, nil
	}
	var list struct {
		Links []link `xml:"Relationship"`
	}
	err := a.decode(ctx, name, errInPart(name), &list)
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
