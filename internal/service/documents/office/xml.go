package office

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
)

const (
	maxXMLDepth = 1000
	// maxNodes bounds the elements and attributes in memory at once.
	maxNodes = 3_000_000
	// maxAttributes and maxValueBytes are far beyond any element that is read. They keep short
	// the work on one that many others inherit from.
	maxAttributes = 1000
	maxValueBytes = 1000
)

var (
	errTooDeep  = fmt.Errorf("is nested more than %d deep", maxXMLDepth)
	errTooDense = errors.New("has too much markup in one place; split its largest table or slide")
)

// damage is an error in the bytes of a part, rather than a limit.
type damage struct{ error }

// textElements are the only ones whose text is read.
var textElements = []string{"t", "instrText", "v", "formatCode"}

// A taker is offered each element as it ends, with those that are open around it, outermost
// first. One that it takes stays out of the tree, so that a long text is never in memory whole.
type taker func(n *node, around []*node) (taken bool, err error)

// parse returns the root of some XML. take may be nil.
func parse(r io.Reader, take taker) (*node, error) {
	var (
		top        node
		open       = []*node{&top}
		text       []byte
		held       int   // nodes in memory
		heldBefore []int // at the start of each open element
	)
	guard := &tagGuard{Reader: r}
	for decoder := xml.NewDecoder(guard); ; guard.signs = 0 {
		token, err := decoder.Token()
		switch {
		case errors.Is(err, io.EOF):
			return top.firstChild(), nil
		case errors.Is(err, errTooDense):
			return nil, err
		case err != nil:
			return nil, damage{err}
		}
		switch t := token.(type) {
		case xml.StartElement:
			open, heldBefore, text = append(open, newNode(t)), append(heldBefore, held), text[:0]
			if held += 1 + len(t.Attr); held > maxNodes || len(t.Attr) > maxAttributes {
				return nil, errTooDense
			} else if len(open) > maxXMLDepth {
				return nil, errTooDeep
			}
		case xml.CharData:
			if slices.Contains(textElements, open[len(open)-1].name) {
				text = append(text, t...)
			}
		case xml.EndElement:
			n, before := open[len(open)-1], heldBefore[len(heldBefore)-1]
			n.text, text, open, heldBefore = string(text), text[:0], open[:len(open)-1], heldBefore[:len(heldBefore)-1]
			if taken, err := open[len(open)-1].adopt(n, open[1:], take); err != nil {
				return nil, err
			} else if taken {
				held = before
			}
		}
	}
}

// adopt adds what stands for child to the children of n, apart from what take takes.
func (n *node) adopt(child *node, around []*node, take taker) (tookAll bool, err error) {
	count := len(n.children)
	for _, c := range child.chosen() {
		taken := false
		if take != nil {
			if taken, err = take(c, around); err != nil {
				return false, err
			}
		}
		if !taken {
			n.children = append(n.children, c)
		}
	}
	return len(n.children) == count, nil
}

func newNode(start xml.StartElement) *node {
	n := &node{name: start.Name.Local, attrs: make([]attribute, len(start.Attr))}
	for i, a := range start.Attr {
		if strings.HasSuffix(a.Name.Space, "/relationships") {
			a.Name.Local = "r:" + a.Name.Local
		}
		if len(a.Value) > maxValueBytes {
			a.Value = strings.Clone(strings.ToValidUTF8(a.Value[:maxValueBytes], ""))
		}
		n.attrs[i] = attribute{a.Name.Local, a.Value}
	}
	return n
}

// chosen returns what stands for an element: itself, or one of the copies that it holds for
// newer and older programs.
func (n *node) chosen() []*node {
	if n.name != "AlternateContent" {
		return []*node{n}
	}
	if choice := n.child("Choice"); choice != nil && choice.child("symEx") == nil { // an emoji is plain text in the older copy
		return choice.children
	}
	return n.child("Fallback").elements()
}

// A tagGuard stops a tag with millions of attributes, which package xml would hold whole before
// it could be refused.
type tagGuard struct {
	io.Reader
	signs int // of equality, since the last token
}

func (g *tagGuard) Read(p []byte) (int, error) {
	const maxSigns = 200_000
	n, err := g.Reader.Read(p)
	if g.signs += bytes.Count(p[:n], []byte("=")); g.signs > maxSigns {
		return 0, errTooDense
	}
	return n, err
}
