package team

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A position is a place in a team file. Lines and columns count from 1.
type position struct {
	file         string
	line, column int
}

func (p position) errorf(format string, args ...any) error {
	return bb.ErrInvalid.With("%s:%d:%d: %s", p.file, p.line, p.column, fmt.Sprintf(format, args...))
}

type nodeKind int

const (
	nullNode nodeKind = iota
	scalarNode
	listNode
	mappingNode
)

// A node is one value of a team file, with aliases and merges written out.
type node struct {
	position
	kind     nodeKind
	parent   *node
	children []*node  // in the author's order
	key      string   // its key in a mapping, or its index in a list
	keyAt    position // where that key stands

	text    string // a scalar as written, without quotes
	literal string // a scalar as JSON
	lookup  string // the text before ${VAR} was expanded, if it was
}

// find returns the node that keys lead to, or nil.
func (n *node) find(keys ...string) *node {
	for _, key := range keys {
		i := slices.IndexFunc(n.children, func(child *node) bool { return child.key == key })
		if i < 0 {
			return nil
		}
		n = n.children[i]
	}
	return n
}

func (n *node) has(keys ...string) bool { return n.find(keys...) != nil }

// String names the node as its author would: "writes.kind of role planner".
func (n *node) String() string {
	var path string
	for at := n; at.parent != nil; at = at.parent {
		switch {
		case at.isRole() && at == n:
			return "role " + at.key
		case at.isRole() && at == n.parent:
			return strconv.Quote(n.key) + " of role " + at.key // or "is" and "when" would read as English
		case at.isRole():
			return path[1:] + " of role " + at.key
		case at.parent.kind == listNode:
			path = "[" + at.key + "]" + path
		default:
			path = "." + at.key + path
		}
	}
	if path == "" {
		return "the team"
	}
	return strings.TrimPrefix(path, ".")
}

func (n *node) isRole() bool { return n.parent.key == "roles" && n.parent.parent.parent == nil }

// mustBe reports that the node is not what its place calls for.
func (n *node) mustBe(want string) error {
	got := fmt.Sprintf("%.60s", n.literal)
	switch {
	case n.lookup != "":
		// What came from the environment may be a secret.
		got = "the value of " + n.lookup
	case n.kind == nullNode:
		got = "empty"
	case n.kind == listNode:
		got = "a list"
	case n.kind == mappingNode:
		got = "a mapping"
	case strings.HasPrefix(n.literal, `"`):
		got = fmt.Sprintf("%.60q", n.text)
	}
	return n.errorf("%s must be %s, not %s", n, want, got)
}

// appendJSON appends the node as compact JSON, with keys in the author's order.
func (n *node) appendJSON(out []byte) []byte {
	brackets := "[]"
	switch n.kind {
	case nullNode:
		return append(out, "null"...)
	case scalarNode:
		return append(out, n.literal...)
	case mappingNode:
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i, child := range n.children {
		if i > 0 {
			out = append(out, ',')
		}
		if n.kind == mappingNode {
			out = append(out, jsonString(child.key)+":"...)
		}
		out = child.appendJSON(out)
	}
	return append(out, brackets[1])
}

func jsonString(text string) string {
	quoted, _ := plainjson.Marshal(text) // every string encodes
	return string(quoted)
}

// DidYouMean ends a message with the choice that word is likely a slip for. It
// is empty when none is close.
func DidYouMean(word string, choices []string) string {
	word = strings.ToLower(word)
	nearest, least := "", max(2, len(word)/3)+1
	for _, choice := range choices {
		distance := levenshtein.ComputeDistance(word, choice)
		if len(word) > 2 && strings.HasPrefix(choice, word) {
			distance = 1
		}
		if distance < min(least, len(choice)) {
			nearest, least = choice, distance
		}
	}
	if nearest == "" {
		return ""
	}
	return "; did you mean " + strconv.Quote(nearest) + "?"
}
