package office

import (
	"iter"
	"slices"
	"strconv"
	"strings"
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

func (n *node) firstChild() *node {
	if len(n.elements()) == 0 {
		return nil
	}
	return n.children[0]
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
