package office

import (
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strconv"
	"strings"
)

const (
	maxXMLDepth = 1000
	// maxNodes bounds the elements and attributes in memory at once. A part that is as large as
	// it may be, and is one table as Word writes it, has fewer.
	maxNodes = 5_000_000
)

var (
	errTooDeep  = fmt.Errorf("is nested more than %d deep", maxXMLDepth)
	errTooDense = fmt.Errorf("has a table or a part of more than %d XML nodes; split it", maxNodes)
)

// A node is an XML element. Names have no namespace, since strict and transitional files differ
// in little else. A nil node is an empty one, so that look-ups can be chained.
type node struct {
	name, text string
	attrs      []attribute
	children   []*node
}

type attribute struct{ name, value string }

// holding returns a nameless element around others.
func holding(children ...*node) *node { return &node{children: children} }

// child follows a path of names, taking the first child that has each.
func (n *node) child(path ...string) *node {
	for _, name := range path {
		children := n.elements()
		i := slices.IndexFunc(children, func(c *node) bool { return c.name == name })
		if i < 0 {
			return nil
		}
		n = children[i]
	}
	return n
}

func (n *node) elements() []*node {
	if n == nil {
		return nil
	}
	return n.children
}

// all yields the elements with a name at any depth, but none that is within another.
func (n *node) all(name string) iter.Seq[*node] {
	return func(yield func(*node) bool) { n.search(name, yield) }
}

func (n *node) search(name string, yield func(*node) bool) bool {
	for _, c := range n.elements() {
		if c.name == name && !yield(c) || c.name != name && !c.search(name, yield) {
			return false
		}
	}
	return true
}

// find returns the first element with a name at any depth.
func (n *node) find(name string) *node {
	for found := range n.all(name) {
		return found
	}
	return nil
}

// attr returns an attribute. One that refers to another part is named like "r:id".
func (n *node) attr(name string) string {
	if n != nil {
		for _, a := range n.attrs {
			if a.name == name {
				return a.value
			}
		}
	}
	return ""
}

// val returns the value of the property at a path.
func (n *node) val(path ...string) string { return n.child(path...).attr("val") }

// on reports whether the switch at a path is there, and is not turned off.
func (n *node) on(path ...string) bool {
	found := n.child(path...)
	return found != nil && !isOff(found.attr("val"))
}

func (n *node) innerText() string {
	if n == nil {
		return ""
	}
	return n.text
}

func isOff(value string) bool { return value == "0" || value == "false" || value == "off" }
func isOn(value string) bool  { return value == "1" || value == "true" || value == "on" }

// integer parses text, which need not be a number.
func integer(text string, otherwise int) int {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 32); err == nil {
		return int(n)
	}
	return otherwise
}

// textElements are the only ones whose text is read.
var textElements = []string{"t", "instrText", "v", "formatCode"}

// parse returns the root of some XML. If take is not nil, it is given each child of the element
// "body" in place of the tree, so that a long text is never in memory whole.
func parse(r io.Reader, take func(*node) error) (*node, error) {
	open := []*node{{}}
	var text []byte
	var held, heldOutside int // nodes in memory, and those of them that are not within the body
	for decoder := xml.NewDecoder(r); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return open[0].firstChild(), nil
		} else if err != nil {
			return nil, damage{err}
		}
		switch t := token.(type) {
		case xml.StartElement:
			open, text = append(open, newNode(t)), text[:0]
			if held += 1 + len(t.Attr); t.Name.Local == "body" {
				heldOutside = held
			}
			if held > maxNodes {
				return nil, errTooDense
			} else if len(open) > maxXMLDepth {
				return nil, errTooDeep
			}
		case xml.CharData:
			if slices.Contains(textElements, open[len(open)-1].name) {
				text = append(text, t...)
			}
		case xml.EndElement:
			n, parent := open[len(open)-1], open[len(open)-2]
			n.text, text, open = string(text), text[:0], open[:len(open)-1]
			if take == nil || parent.name != "body" {
				parent.children = append(parent.children, n.chosen()...)
			} else if err := take(holding(n.chosen()...)); err != nil {
				return nil, err
			} else {
				held = heldOutside
			}
		}
	}
}

// damage is an error in the bytes of a part, rather than a limit.
type damage struct{ error }

func newNode(start xml.StartElement) *node {
	n := &node{name: start.Name.Local, attrs: make([]attribute, len(start.Attr))}
	for i, a := range start.Attr {
		if n.attrs[i] = (attribute{a.Name.Local, a.Value}); strings.HasSuffix(a.Name.Space, "/relationships") {
			n.attrs[i].name = "r:" + a.Name.Local
		}
	}
	return n
}

func (n *node) firstChild() *node {
	if len(n.elements()) == 0 {
		return nil
	}
	return n.children[0]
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
