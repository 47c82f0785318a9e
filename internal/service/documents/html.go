package documents

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

var (
	unseenTags = strings.Fields("script style template noscript iframe noembed noframes")
	blockTags  = strings.Fields(`address article aside blockquote body button caption dd details div dl dt fieldset figcaption
		figure footer form h1 h2 h3 h4 h5 h6 header hr legend li main nav ol option p pre section summary text textarea title ul`)
)

// A htmlText is an HTML file while it is read. It is read as tokens, since a
// tree would not know its lines.
type htmlText struct {
	flow
	unseen, pre, svg int // how many such elements are open
}

// readHTML gives the text that a browser would show, placed by its lines.
func readHTML(_ context.Context, in input) (document, error) {
	var p htmlText
	lines := lineCounter{text: in.content}
	tokens := html.NewTokenizer(strings.NewReader(in.content))
	for offset := 0; p.err == nil; {
		kind := tokens.Next()
		raw := in.content[offset : offset+len(tokens.Raw())]
		switch kind {
		case html.ErrorToken: // from a string, only its end
			return p.finish("")
		case html.TextToken:
			if p.pre == 0 {
				p.words(string(tokens.Text()), raw, lines.at(offset))
			} else if p.unseen == 0 {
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
	return document{}, p.err
}

// words adds text with its white space collapsed. In the file it is raw, which
// starts at line.
func (p *htmlText) words(text, raw string, line int) {
	if p.unseen > 0 {
		return
	}
	if strings.IndexFunc(text, isInk) != 0 {
		p.joint = cmp.Or(p.joint, " ")
	}
	if words := strings.Join(strings.Fields(text), " "); words != "" {
		ink := span{0, len(raw)}.trim(raw)
		p.write(words, line+strings.Count(raw[:ink.start], "\n"), line+strings.Count(raw[:ink.end], "\n"))
		if !strings.HasSuffix(text, words[len(words)-1:]) {
			p.joint = " "
		}
	}
}

// tag takes the start of an element, with a step of 1, or its end, with -1.
func (p *htmlText) tag(name string, step int) {
	if slices.Contains(unseenTags, name) || name == "title" && p.svg > 0 {
		p.unseen = max(p.unseen+step, 0)
		return
	}
	if p.unseen > 0 {
		return
	}
	if slices.Contains(blockTags, name) {
		p.end()
		p.joint = cmp.Or(strings.TrimLeft(p.joint, "\n"), " ")
	}
	switch starts := step > 0; name {
	case "pre":
		p.pre = max(p.pre+step, 0)
	case "svg":
		p.svg = max(p.svg+step, 0)
	case "sup":
		p.raised = starts
	case "del", "s", "strike": // an old price, and then the new one
		p.joint = cmp.Or(p.joint, " ")
	case "br":
		p.joint = "\n"
	case "li":
		if p.joint = ""; starts {
			p.joint = "- "
		}
	case "tr", "table":
		p.row()
	case "td", "th":
		if starts {
			p.cell()
		}
	case "title":
		p.rising = max(step, 0)
	case "h1", "h2", "h3", "h4", "h5", "h6":
		p.rising = max(step, 0) * int(name[1]-'0')
	}
}
