package team

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

const (
	maxTeamBytes = 1 << 20 // both as written and with aliases written out
	maxTeamDepth = 64
)

// A yamlFile turns the text of a team file into nodes.
type yamlFile struct {
	name string
	text []byte
	size int // of what measure has seen
}

func parseYAML(name string, source []byte) (*node, error) {
	f := yamlFile{name: name}
	if len(source) > maxTeamBytes {
		return nil, f.offset(0).errorf("the file is over 1 MiB, too large for a team file")
	}
	var err error
	toUTF8 := transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator)
	if f.text, _, err = transform.Bytes(toUTF8, source); err != nil {
		return nil, f.offset(len(f.text)).errorf("this is not valid UTF-8; save the file as UTF-8")
	}
	document, err := f.document()
	if err != nil {
		return nil, err
	}
	if err := f.measure(document, document, 0); err != nil {
		return nil, err
	}
	root := &node{keyAt: f.at(document)}
	return root, f.fill(root, document)
}

// document returns the file's one document. Empty ones, such as a closing
// "---" leaves, do not count.
func (f *yamlFile) document() (*yaml.Node, error) {
	var found *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(f.text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && found == nil:
			return nil, f.offset(0).errorf(`the file is empty; a team needs "name" and "roles"`)
		case errors.Is(err, io.EOF):
			return found, nil
		case err != nil:
			return nil, f.syntaxError(err)
		case len(next.Content) == 0 || next.Content[0].ShortTag() == "!!null":
		case found != nil:
			return nil, f.at(&next).errorf("a second YAML document starts here; a team file holds one team")
		default:
			found = next.Content[0]
		}
	}
}

// syntaxHints name the usual causes of a syntax error, by the look of its line.
var syntaxHints = []struct {
	line *regexp.Regexp
	hint string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^```"), "remove the Markdown fence"},
	// A negated where, a ${VAR} between braces, or a colon within a sentence.
	{regexp.MustCompile(`:\s+!|\{.*[:,]\s+\$\{|^\s*\w+:\s+[^\s"'{[].*:\s`), "try putting the value in quotes"},
}

// noBreakSpace comes with text pasted from a web page, and fails on a later line.
var noBreakSpace = lazyregexp.New(`(?m)^ *(\w+:)?\x{a0}`)

func (f *yamlFile) syntaxError(err error) error {
	problem, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		return f.offset(0).errorf("this is not valid YAML: %v", err)
	}
	at := position{f.name, problem.Mark.Line, max(problem.Mark.Column, 1)}
	if at.line == 0 {
		at = f.offset(problem.Mark.Index)
	}
	message := problem.Message
	if start := problem.ContextMark.Line; problem.ContextMsg != "" && start > 0 && start != at.line {
		message += " " + problem.ContextMsg + " that starts on line " + strconv.Itoa(start)
	}
	if space := noBreakSpace.FindIndex(f.text); space != nil {
		message += fmt.Sprintf("; line %d has a no-break space where YAML needs a plain one", f.offset(space[0]).line)
	}
	lines := bytes.Split(f.text, []byte("\n"))
	for _, cause := range syntaxHints {
		if at.line <= len(lines) && cause.line.Match(lines[at.line-1]) {
			message += "; " + cause.hint
			break
		}
	}
	return at.errorf("this is not valid YAML: %s", message)
}

// measure refuses a document that is too large or deep with its aliases
// written out, before any memory is spent on that. It blames the outermost
// alias on the way to from, if there is one.
func (f *yamlFile) measure(from, blame *yaml.Node, depth int) error {
	if blame.Alias == nil {
		blame = from
	}
	if depth > maxTeamDepth {
		return f.at(blame).errorf("this is nested more than %d levels deep, or contains an alias of itself", maxTeamDepth)
	}
	value := cmp.Or(from.Alias, from)
	if f.size += len(value.Value) + 1; f.size > maxTeamBytes {
		return f.at(blame).errorf("the file is over 1 MiB with its aliases written out")
	}
	for _, child := range value.Content {
		if err := f.measure(child, blame, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// fill gives n, which already has its place in the tree, the value of from.
func (f *yamlFile) fill(n *node, from *yaml.Node) error {
	n.position = f.at(from)
	from = cmp.Or(from.Alias, from)
	if strings.HasPrefix(from.Tag, "!") && !strings.HasPrefix(from.Tag, "!!") {
		return n.errorf(`%s starts with "!", which YAML reads as a tag; put the value in quotes`, n)
	}
	switch {
	case from.Kind == yaml.MappingNode:
		n.kind = mappingNode
		return f.fillMapping(n, from, map[string]bool{})
	case from.Kind == yaml.SequenceNode:
		n.kind = listNode
		for i, item := range from.Content {
			if err := f.addChild(n, strconv.Itoa(i), f.at(item), item); err != nil {
				return err
			}
		}
	case from.ShortTag() != "!!null":
		n.kind, n.text, n.literal = scalarNode, from.Value, scalarJSON(from)
	}
	return nil
}

func (f *yamlFile) addChild(parent *node, key string, keyAt position, from *yaml.Node) error {
	child := &node{parent: parent, key: key, keyAt: keyAt}
	parent.children = append(parent.children, child)
	return f.fill(child, from)
}

// fillMapping adds the keys of from that are not taken, and takes them. So a
// mapping's own keys win over merged ones, and an earlier merge over a later.
func (f *yamlFile) fillMapping(n *node, from *yaml.Node, taken map[string]bool) error {
	lines := map[string]int{}
	wins := map[string]bool{}
	for i := 0; i < len(from.Content); i += 2 {
		key := from.Content[i]
		if key.Kind != yaml.ScalarNode {
			return f.at(key).errorf("a key in %s must be plain text", n)
		}
		if line, ok := lines[key.Value]; ok {
			return f.at(key).errorf("duplicate key %.60q in %s; the first is on line %d", key.Value, n, line)
		}
		lines[key.Value], wins[key.Value] = key.Line, !taken[key.Value]
		taken[key.Value] = true
	}
	for i := 0; i < len(from.Content); i += 2 {
		var err error
		if key, value := from.Content[i], from.Content[i+1]; key.ShortTag() == "!!merge" {
			err = f.merge(n, value, taken)
		} else if wins[key.Value] {
			err = f.addChild(n, key.Value, f.at(key), value)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *yamlFile) merge(n *node, from *yaml.Node, taken map[string]bool) error {
	sources := []*yaml.Node{from}
	if from.Kind == yaml.SequenceNode {
		sources = from.Content
	}
	for _, source := range sources {
		mapping := cmp.Or(source.Alias, source)
		if mapping.Kind != yaml.MappingNode {
			return f.at(source).errorf(`"<<" in %s must merge a mapping or a list of mappings`, n)
		}
		if err := f.fillMapping(n, mapping, taken); err != nil {
			return err
		}
	}
	return nil
}

// scalarJSON returns a scalar as JSON. What JSON has no type for, such as a
// date or infinity, is text.
func scalarJSON(from *yaml.Node) string {
	if from.ShortTag() == "!!float" && json.Valid([]byte(from.Value)) && plainjson.ExceedsFloat(from.Value) {
		return from.Value
	}
	var value any
	if tag := from.ShortTag(); (tag == "!!int" || tag == "!!float" || tag == "!!bool") && from.Decode(&value) == nil {
		if literal, err := json.Marshal(value); err == nil {
			return string(literal)
		}
	}
	return jsonString(from.Value)
}

func (f *yamlFile) at(n *yaml.Node) position { return position{f.name, n.Line, n.Column} }

// offset returns the position of a byte of the text.
func (f *yamlFile) offset(i int) position {
	before := f.text[:min(i, len(f.text))]
	line := before[bytes.LastIndexByte(before, '\n')+1:]
	return position{f.name, bytes.Count(before, []byte("\n")) + 1, utf8.RuneCount(line) + 1}
}
