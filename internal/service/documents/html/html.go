// Package html reads the text of a web page.
package html

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/html"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

var (
	invisibleTags = strings.Fields("script style template noscript iframe noembed noframes")
	blockTags     = strings.Fields(`address article aside blockquote body button caption dd details div dl dt fieldset figcaption
		figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary text textarea title ul`)
)

// An htmlReader works on tokens, because a parsed tree has no line numbers.
type htmlReader struct {
	textWriter
	invisible, pre, svg int // how many such elements are open
}

// Read returns the text that a browser would show, cited by line.
func Read(text string) (content.Document, error) {
	var p htmlReader
	lines := lineCounter{text: text}
	tokens := html.NewTokenizer(strings.NewReader(text))
	for offset := 0; p.err == nil; {
		kind := tokens.Next()
		raw := text[offset : offset+len(tokens.Raw())]
		switch kind {
		case html.ErrorToken: // can only be the end of the input
			return p.finish("")
		case html.TextToken:
			if p.pre == 0 {
				p.words(string(tokens.Text()), raw, lines.at(offset))
			} else if p.invisible == 0 {
				p.write(string(tokens.Text()), lines.at(offset), lines.at(offset+len(raw)))
			}
		case html.StartTagToken, html.SelfClosingTagToken, html.EndTagToken:
			name, _ := tokens.TagName()
			if kind == html.SelfClosingTagToken {
				tokens.NextIsNotRawText()
			}
			if kind != html.EndTagToken {
				p.tag(string(name), 1)
			}
			if kind != html.StartTagToken {
				p.tag(string(name), -1)
			}
		}
		offset += len(raw)
	}
	return content.Document{}, p.err
}

// words adds text with its white space collapsed. raw is its markup, which starts at
// line.
func (p *htmlReader) words(text, raw string, line int) {
	if p.invisible > 0 {
		return
	}
	if strings.IndexFunc(text, func(r rune) bool { return !unicode.IsSpace(r) }) != 0 {
		p.separator = cmp.Or(p.separator, " ")
	}
	if words := strings.Join(strings.Fields(text), " "); words != "" {
		start, end := len(raw)-len(strings.TrimLeftFunc(raw, unicode.IsSpace)), len(strings.TrimRightFunc(raw, unicode.IsSpace))
		p.write(words, line+strings.Count(raw[:start], "\n"), line+strings.Count(raw[:end], "\n"))
		if !strings.HasSuffix(text, words[len(words)-1:]) {
			p.separator = " "
		}
	}
}

// tag handles a start tag (step 1) or an end tag (step -1).
func (p *htmlReader) tag(name string, step int) {
	if slices.Contains(invisibleTags, name) || name == "title" && p.svg > 0 {
		p.invisible = max(p.invisible+step, 0)
		return
	}
	if p.invisible > 0 {
		return
	}
	if slices.Contains(blockTags, name) {
		p.endBlock()
		p.separator = cmp.Or(strings.TrimLeft(p.separator, "\n"), " ")
	}
	switch starts := step > 0; name {
	case "pre":
		p.pre = max(p.pre+step, 0)
	case "svg":
		p.svg = max(p.svg+step, 0)
	case "sup":
		p.superscript = starts
	case "del", "s", "strike": // keeps an old price apart from the new one
		p.separator = cmp.Or(p.separator, " ")
	case "br":
		p.separator = "\n"
	case "li":
		if p.separator = ""; starts {
			p.separator = "- "
		}
	case "tr", "table":
		p.startRow()
	case "td", "th":
		if starts {
			p.startCell()
		}
	case "title":
		p.nextLevel = max(step, 0)
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.nextLevel = max(step, 0) * int(name[1]-'0')
	}
}
