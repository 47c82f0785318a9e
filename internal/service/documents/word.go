package documents

import (
	"strconv"
	"strings"
)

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
