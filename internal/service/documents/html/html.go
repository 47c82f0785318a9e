// Package html reads the text of a web page.
package html

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/html"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// Read returns the text that a browser would show, as one segment whose positions are lines.
func Read(text string) (content.Document, error) {
	r := read(text, sheet{}, nil)
	if r.needsSecondPass && r.err == nil {
		r = read(text, r.sheet, r.listLengths)
	}
	if err := cmp.Or(r.err, r.out.Err); err != nil {
		return content.Document{}, err
	}
	return r.out.Document, nil
}

// A reader works on tokens, because a parsed tree has no line numbers.
type reader struct {
	out content.Builder
	err error
	elements
	writer

	invisible  int // how many such elements are open
	inStyle    bool
	tableParts int  // in the tables that are open
	afterMath  bool // nothing has been shown since an equation

	// What a page says only after the text that it bears on is kept for a second pass.
	sheet           sheet
	listLengths     []int // of the lists that count down
	countdowns      int   // how many of those have begun
	needsSecondPass bool
}

func read(text string, s sheet, listLengths []int) *reader {
	r := &reader{elements: newElements(), sheet: s, listLengths: listLengths}
	r.out.Start(content.Segment{})
	tokens := html.NewTokenizer(strings.NewReader(text))
	for offset, line := 0, 1; r.err == nil && r.out.Err == nil; {
		kind := tokens.Next()
		raw := text[offset : offset+len(tokens.Raw())]
		switch kind {
		case html.ErrorToken: // can only be the end of the input
			r.closeFrom(1)
			r.flush()
			return r
		case html.TextToken:
			r.text(string(tokens.Text()), raw, line)
		case html.StartTagToken:
			r.start(tagOf(tokens, line))
		case html.SelfClosingTagToken:
			t := tagOf(tokens, line)
			tokens.NextIsNotRawText()
			r.start(t)
			r.end(t.name, line)
		case html.EndTagToken:
			r.end(tagOf(tokens, line).name, line)
		}
		offset, line = offset+len(raw), line+strings.Count(raw, "\n")
	}
	return r
}

// A tag is a start tag.
type tag struct {
	name  string
	attrs []html.Attribute
	line  int
}

func tagOf(tokens *html.Tokenizer, line int) tag {
	t := tokens.Token()
	name := strings.TrimPrefix(strings.TrimPrefix(t.Data, "mml:"), "m:") // as MathML is written in XHTML
	return tag{name, t.Attr, line}
}

func (t tag) lookUp(name string) (value string, ok bool) {
	if i := slices.IndexFunc(t.attrs, func(a html.Attribute) bool { return a.Key == name }); i >= 0 {
		return t.attrs[i].Val, true
	}
	return "", false
}

func (t tag) attr(name string) string {
	value, _ := t.lookUp(name)
	return value
}

func (t tag) has(name string) bool {
	_, ok := t.lookUp(name)
	return ok
}

// number returns the number that an attribute starts with, as in "2" and "100%".
func (t tag) number(name string, otherwise int) int {
	var n int32
	if value := t.attr(name); value != "" {
		if _, err := fmt.Sscanf(strings.TrimSpace(value), "%d", &n); err == nil {
			return int(n)
		}
	}
	return otherwise
}

func set(names string) map[string]bool {
	s := map[string]bool{}
	for name := range strings.FieldsSeq(names) {
		s[name] = true
	}
	return s
}

var (
	invisibleTags = set("script style template noscript iframe noembed noframes")
	blockTags     = set(`address article aside blockquote body button caption dd details div dl dt fieldset figcaption
		figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary text textarea title ul`)
)

func (r *reader) isInvisible(name string) bool {
	return invisibleTags[name] || name == "title" && r.isOpen("svg")
}

func (r *reader) start(t tag) {
	if r.isInvisible(t.name) {
		r.inStyle = t.name == "style" && r.invisible == 0 && t.attr("media") != "print"
		r.invisible++
	}
	if r.invisible > 0 {
		return
	}
	for r.top().math != nil && (blockTags[t.name] || tableTags[t.name]) { // the equation was left open
		r.closeFrom(r.innermost["math"])
	}
	if blockTags[t.name] {
		r.flush()
	}
	r.closeImplied(t)
	e := element{name: t.name, context: r.top().context}
	if r.sheet.rules != nil {
		e.selectors = t.selectors()
	}
	declared := r.sheet.declarations(t, e.selectors, &r.elements)
	e.applyStyle(declared)
	e.isCopy = e.isCopy || r.afterMath && t.attr("aria-hidden") == "true"
	switch {
	case e.math != nil || t.name == "math":
		r.startMath(&e, t)
	case tableTags[t.name]:
		r.startTablePart(&e, t)
	case t.name == "ol" || t.name == "ul" || t.name == "menu":
		e.list = r.newList(t, declared[listType].value)
	case t.name == "li":
		r.startItem(e.list, t, declared[listType].value)
	case t.name == "br":
		r.separator = "\n"
	case t.name == "img":
		e.cell.alt = cmp.Or(e.cell.alt, t.attr("alt"))
	case t.name == "input":
		r.text(" "+inputValue(t)+" ", "", t.line)
	case t.name == "option" && t.has("selected"):
		r.marker = content.CheckBox(true) + " "
	case headingLevel(t.name) > 0:
		r.nextLevel = headingLevel(t.name)
	}
	r.push(e)
}

var unreadInputs = set("hidden password submit reset button image file")

// inputValue returns what a field of a form shows.
func inputValue(t tag) string {
	switch kind := strings.ToLower(t.attr("type")); {
	case unreadInputs[kind] || t.has("hidden"):
		return ""
	case kind == "checkbox" || kind == "radio":
		return content.CheckBox(t.has("checked"))
	}
	return t.attr("value")
}

func (r *reader) end(name string, line int) {
	if r.isInvisible(name) {
		r.invisible, r.inStyle = max(r.invisible-1, 0), false
		return
	}
	if r.invisible > 0 {
		return
	}
	if m := r.top().math; m != nil {
		m.last = line
	}
	r.close(name)
	if blockTags[name] || tableTags[name] {
		r.flush()
	}
	switch {
	case name == "br":
		r.separator = "\n"
	case name == "li" || name == "option":
		r.marker = ""
	case headingLevel(name) > 0:
		r.nextLevel = 0
	}
}

func headingLevel(name string) int {
	if name == "title" {
		return 1
	}
	if len(name) == 2 && name[0] == 'h' && name[1] >= '1' && name[1] <= '6' {
		return int(name[1] - '0')
	}
	return 0
}

// text adds some text. raw is its markup, which starts at line.
func (r *reader) text(text, raw string, line int) {
	switch e := r.top(); {
	case r.inStyle:
		r.sheet.add(text)
		r.needsSecondPass = r.needsSecondPass || r.hasWritten
	case r.invisible > 0 || e.isCopy:
	case e.math != nil:
		e.math.addText(text)
	case r.isOpen("pre"):
		r.write(text, line, line+strings.Count(raw, "\n"))
	default:
		r.words(text, raw, line)
	}
}
