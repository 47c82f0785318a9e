// Package office reads Word and PowerPoint files.
package office

import (
	"archive/zip"
	"cmp"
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
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

const maxFileBytes = 64 << 20

const maxXMLDepth = 1000

// ReadWord cites text by paragraph, because a Word file does not fix its page breaks.
func ReadWord(data string) (content.Document, error) {
	archive, err := content.OpenArchive(data, "Word", ".docx")
	if err != nil {
		return content.Document{}, err
	}
	main, w := "", docxReader{levels: map[string]int{}, notes: map[string]string{}}
	err = readPart(archive, "_rels/.rels", func(e xmlEvent) {
		if e.starts && strings.HasSuffix(e.attr("Type"), "/officeDocument") {
			main = strings.TrimPrefix(e.attr("Target"), "/")
		}
	})
	for _, part := range []struct {
		name  string
		visit func(xmlEvent)
	}{{"styles.xml", w.styles()}, {"footnotes.xml", w.note()}, {"endnotes.xml", w.note()}, {path.Base(main), w.body}} {
		if err == nil {
			err = readPart(archive, path.Join(path.Dir(main), part.name), part.visit)
		}
	}
	d, tooLarge := w.finish(blackboard.UnitParagraph)
	switch err = cmp.Or(err, tooLarge); {
	case err == nil && !w.hasBody:
		err = errors.New("is a zip archive, but no Word file")
	case err == nil && len(d.Segments[0].Blocks) == 0 && w.hasPictures:
		err = errors.New("has no text, only pictures; run OCR on it first")
	}
	return d, err
}

// An xmlEvent is the start or end of an XML element, or text within one.
type xmlEvent struct {
	name, parent string
	starts, ends bool
	attrs        []xml.Attr
	text         string
}

func (e xmlEvent) attr(name string) string {
	if i := slices.IndexFunc(e.attrs, func(a xml.Attr) bool { return a.Name.Local == name }); i >= 0 {
		return e.attrs[i].Value
	}
	return ""
}

// skippedElements hold what tracked changes deleted or moved away, copies for older
// programs, and ruby annotations.
var skippedElements = []string{"del", "moveFrom", "pPrChange", "Fallback", "rt"}

// readPart visits the XML of one file in the archive. A missing file is no error.
func readPart(archive *zip.Reader, name string, visit func(xmlEvent)) error {
	part, err := archive.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("is damaged: %w", err)
	}
	defer func() { _ = part.Close() }()
	if info, err := part.Stat(); err != nil || uint64(info.Size()) > maxFileBytes { // zip enforces the declared size
		return fmt.Errorf("unpacks to more than %d MiB; split it into several files", maxFileBytes>>20)
	}

	open, skipDepth := []string{""}, 0
	for decoder := xml.NewDecoder(part); len(open) <= maxXMLDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("is damaged: %s: %w", name, err)
		}
		e := xmlEvent{name: open[len(open)-1]}
		switch t := token.(type) {
		case xml.StartElement:
			e = xmlEvent{name: t.Name.Local, parent: e.name, starts: true, attrs: t.Attr}
			if open = append(open, e.name); skipDepth > 0 || slices.Contains(skippedElements, e.name) {
				skipDepth++
			}
		case xml.EndElement:
			e.ends, open = true, open[:len(open)-1]
		case xml.CharData:
			e.text = string(t)
		}
		if skipDepth == 0 {
			visit(e)
		} else if e.ends {
			skipDepth--
		}
	}
	return fmt.Errorf("is nested more than %d deep", maxXMLDepth)
}

// A docxReader collects a Word file's text. Styles and notes must be read first.
type docxReader struct {
	textWriter
	levels map[string]int    // of heading styles, by id
	notes  map[string]string // by "footnote" or "endnote", and id

	paragraph            int  // counts those with text, as Word does
	counted              bool // the current paragraph has been counted
	hasBody, hasPictures bool
}

// runChars are the elements that stand for a character.
var runChars = map[string]string{"tab": "\t", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}

func (e xmlEvent) runText() string {
	switch {
	case e.name == "t":
		return e.text
	case e.starts && e.parent == "r":
		return runChars[e.name]
	}
	return ""
}

// outlineLevel is the heading level that an outlineLvl element gives, or zero.
func (e xmlEvent) outlineLevel() int {
	const bodyText = 9
	if n, err := strconv.Atoi(e.attr("val")); err == nil && n >= 0 && n < bodyText {
		return n + 1
	}
	return 0
}

// styles records the heading styles. It goes by name, since Word translates the ids.
func (w *docxReader) styles() func(xmlEvent) {
	id := ""
	return func(e xmlEvent) {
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

func (w *docxReader) note() func(xmlEvent) {
	var id string
	var text strings.Builder
	return func(e xmlEvent) {
		switch isNote := e.name == "footnote" || e.name == "endnote"; {
		case isNote && e.starts:
			id = e.name + e.attr("id")
			text.Reset()
		case isNote && e.ends:
			w.notes[id] = strings.Join(strings.Fields(text.String()), " ")
		case e.name == "p":
			text.WriteString(" ")
		default:
			text.WriteString(e.runText())
		}
	}
}

func (w *docxReader) body(e xmlEvent) {
	w.addText(e.runText())
	if e.name == "p" && (e.starts || e.ends) {
		w.endBlock()
		w.nextLevel, w.counted, w.separator = 0, false, ""
	}
	if (e.name == "tr" || e.name == "tbl") && (e.starts || e.ends) {
		w.startRow()
	}
	if !e.starts {
		return
	}
	switch e.name {
	case "body":
		w.hasBody = true
	case "drawing", "pict":
		w.hasPictures = true
	case "r":
		w.superscript = false
	case "vertAlign":
		w.superscript = e.attr("val") == "superscript"
	case "tc":
		w.startCell()
	case "pStyle":
		w.nextLevel = max(w.levels[e.attr("val")], 0)
	case "outlineLvl":
		w.nextLevel = e.outlineLevel()
	case "numId":
		if e.attr("val") != "0" && w.nextLevel == 0 {
			w.separator = "- "
		}
	case "footnoteReference", "endnoteReference":
		if note := w.notes[strings.TrimSuffix(e.name, "Reference")+e.attr("id")]; note != "" && w.err == nil {
			w.addText(" (" + note + ")")
		}
	}
}

func (w *docxReader) addText(text string) {
	if text == "" || !w.counted && strings.TrimSpace(text) == "" {
		return
	}
	if !w.counted {
		w.paragraph, w.counted = w.paragraph+1, true
	}
	w.write(text, w.paragraph, w.paragraph)
}

// ReadSlides reads a PowerPoint file.
func ReadSlides(string) (content.Document, error) {
	return content.Document{}, errors.New("is a PowerPoint file, which cannot be read yet")
}
