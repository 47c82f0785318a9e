package documents

import (
	"archive/zip"
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// oleSignature opens a .doc file, and a .docx file that has a password.
const oleSignature = "\xd0\xcf\x11\xe0"

const maxXMLDepth = 1000

// readDOCX gives the text of a Word file, placed by its paragraphs: where pages
// break is up to the program that shows it.
func readDOCX(_ context.Context, in input) (document, error) {
	if strings.HasPrefix(in.content, oleSignature) {
		return document{}, errors.New("is encrypted, or in Word's old format; save it as .docx with no password")
	}
	archive, err := zip.NewReader(strings.NewReader(in.content), int64(len(in.content)))
	if err != nil {
		return document{}, errors.New("is damaged, or is no Word file")
	}
	main, w := "", wordText{levels: map[string]int{}, notes: map[string]string{}}
	err = readPart(archive, "_rels/.rels", func(e element) {
		if e.starts && strings.HasSuffix(e.attr("Type"), "/officeDocument") {
			main = strings.TrimPrefix(e.attr("Target"), "/")
		}
	})
	for _, part := range []struct {
		name  string
		visit func(element)
	}{{"styles.xml", w.styles()}, {"footnotes.xml", w.note()}, {"endnotes.xml", w.note()}, {path.Base(main), w.body}} {
		if err == nil {
			err = readPart(archive, path.Join(path.Dir(main), part.name), part.visit)
		}
	}
	d, tooLarge := w.finish(blackboard.UnitParagraph)
	switch err = cmp.Or(err, tooLarge); {
	case err == nil && !w.begun:
		err = errors.New("is a zip archive, but no Word file")
	case err == nil && len(d.chunks) == 0 && w.pictures:
		err = errors.New("has no text, only pictures; run OCR on it first")
	}
	return d, err
}

// An element is the start or the end of an XML element, or text within one.
type element struct {
	name, parent string
	starts, ends bool
	attrs        []xml.Attr
	text         string
}

func (e element) attr(name string) string {
	if i := slices.IndexFunc(e.attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.attrs[i].Value
	}
	return ""
}

// unreadElements hold what was deleted or moved away under tracked changes, and
// second copies for older programs.
var unreadElements = []string{"del", "moveFrom", "pPrChange", "Fallback", "rt"}

// readPart visits the XML of one file in the archive, if it is there.
func readPart(archive *zip.Reader, name string, visit func(element)) error {
	part, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	defer func() { _ = part.Close() }()
	if info, err := part.Stat(); err != nil || uint64(info.Size()) > maxFileBytes { // the reader holds it to that size
		return fmt.Errorf("unpacks to more than %d MiB; split it into several files", maxFileBytes>>20)
	}

	open, unread := []string{""}, 0
	for decoder := xml.NewDecoder(part); len(open) <= maxXMLDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("is damaged: %s: %w", name, err)
		}
		e := element{name: open[len(open)-1]}
		switch t := token.(type) {
		case xml.StartElement:
			e = element{name: t.Name.Local, parent: e.name, starts: true, attrs: t.Attr}
			if open = append(open, e.name); unread > 0 || slices.Contains(unreadElements, e.name) {
				unread++
			}
		case xml.EndElement:
			e.ends, open = true, open[:len(open)-1]
		case xml.CharData:
			e.text = string(t)
		}
		if unread == 0 {
			visit(e)
		} else if e.ends {
			unread--
		}
	}
	return fmt.Errorf("is nested more than %d deep", maxXMLDepth)
}

// A wordText is a Word file while it is read.
type wordText struct {
	flow
	levels map[string]int    // of heading styles, by id
	notes  map[string]string // by "footnote" or "endnote", and id

	paragraph       int  // counts those with text, as Word does
	counted         bool // the open paragraph has its number
	begun, pictures bool
}

// runSigns are the elements that stand for a character.
var runSigns = map[string]string{"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

func (e element) written() string {
	switch {
	case e.name == "t":
		return e.text
	case e.starts && e.parent == "r":
		return runSigns[e.name]
	}
	return ""
}

// outlineLevel is the heading level that an outlineLvl element gives, or zero.
func (e element) outlineLevel() int {
	const bodyText = 9
	if n, err := strconv.Atoi(e.attr("val")); err == nil && n >= 0 && n < bodyText {
		return n + 1
	}
	return 0
}

// styles learns which are headings. Their ids are translated, but not their names.
func (w *wordText) styles() func(element) {
	id := ""
	return func(e element) {
		switch {
		case !e.starts:
		case e.name == "style":
			id = e.attr("styleId")
		case e.name == "name":
			if level, ok := strings.CutPrefix(strings.ToLower(e.attr("val")), "heading "); ok {
				w.levels[id], _ = strconv.Atoi(level)
			}
		case e.name == "outlineLvl":
			w.levels[id] = e.outlineLevel()
		}
	}
}

func (w *wordText) note() func(element) {
	var id string
	var text strings.Builder
	return func(e element) {
		switch isNote := e.name == "footnote" || e.name == "endnote"; {
		case isNote && e.starts:
			id = e.name + e.attr("id")
			text.Reset()
		case isNote && e.ends:
			w.notes[id] = strings.Join(strings.Fields(text.String()), " ")
		case e.name == "p":
			text.WriteString(" ")
		default:
			text.WriteString(e.written())
		}
	}
}

func (w *wordText) body(e element) {
	w.say(e.written())
	if e.name == "p" && (e.starts || e.ends) {
		w.end()
		w.rising, w.counted, w.joint = 0, false, ""
	}
	if (e.name == "tr" || e.name == "tbl") && (e.starts || e.ends) {
		w.row()
	}
	if !e.starts {
		return
	}
	switch e.name {
	case "body":
		w.begun = true
	case "drawing", "pict":
		w.pictures = true
	case "r":
		w.raised = false
	case "vertAlign":
		w.raised = e.attr("val") == "superscript"
	case "tc":
		w.cell()
	case "pStyle":
		w.rising = max(w.levels[e.attr("val")], 0)
	case "outlineLvl":
		w.rising = e.outlineLevel()
	case "numId":
		if e.attr("val") != "0" && w.rising == 0 {
			w.joint = "- "
		}
	case "footnoteReference", "endnoteReference":
		if note := w.notes[strings.TrimSuffix(e.name, "Reference")+e.attr("id")]; note != "" && w.err == nil {
			w.say(" (" + note + ")")
		}
	}
}

func (w *wordText) say(text string) {
	if text == "" || !w.counted && strings.TrimSpace(text) == "" {
		return
	}
	if !w.counted {
		w.paragraph, w.counted = w.paragraph+1, true
	}
	w.write(text, w.paragraph, w.paragraph)
}
