package teamtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// maxFlowBytes is the most text that a list or mapping of plain values may have to stand on one line.
const maxFlowBytes = 70

// encodeFile writes a file that decodeFile reads back the same, in the shortest of its forms.
func encodeFile(f caseFile) ([]byte, error) {
	return yaml.Dump(encode(reflect.ValueOf(f)), yaml.WithIndent(2), yaml.WithCompactSeqIndent(false), yaml.WithLineWidth(-1))
}

func encode(v reflect.Value) *yaml.Node {
	switch value := v.Interface().(type) {
	case json.RawMessage:
		return fromJSON(value)
	case time.Time:
		return literal(value.Format(time.RFC3339))
	}
	var content []*yaml.Node
	switch v.Kind() {
	case reflect.Pointer:
		return encode(v.Elem())
	case reflect.String:
		return textNode(v.String())
	case reflect.Slice:
		for _, item := range v.Seq2() {
			content = append(content, encode(item))
		}
		return collection(yaml.SequenceNode, content)
	case reflect.Map:
		for _, key := range slices.SortedFunc(v.Seq(), func(a, b reflect.Value) int { return cmp.Compare(a.String(), b.String()) }) {
			content = append(content, encode(key), encode(v.MapIndex(key)))
		}
		return collection(yaml.MappingNode, content)
	case reflect.Struct:
		set := slices.DeleteFunc(fieldsOf(v), func(f field) bool { return f.value.IsZero() })
		if len(set) == 1 && set[0].short {
			return encode(set[0].value)
		}
		for _, f := range set {
			content = append(content, literal(f.key), encode(f.value))
		}
		return collection(yaml.MappingNode, content)
	}
	return literal(fmt.Sprint(v))
}

func fromJSON(value json.RawMessage) *yaml.Node {
	value = bytes.TrimSpace(value)
	if text, ok := stringIn(value); ok {
		return textNode(text)
	}
	var content []*yaml.Node
	switch value[0] {
	case '{':
		for key, member := range plainjson.Members(value) {
			content = append(content, textNode(key), fromJSON(member))
		}
		return collection(yaml.MappingNode, content)
	case '[':
		var items []json.RawMessage
		_ = json.Unmarshal(value, &items) // it is valid
		for _, item := range items {
			content = append(content, fromJSON(item))
		}
		return collection(yaml.SequenceNode, content)
	}
	return literal(string(value))
}

func literal(value string) *yaml.Node { return &yaml.Node{Kind: yaml.ScalarNode, Value: value} }

// textNode puts text in double quotes if it has a character that needs an escape, there or on a terminal.
func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if text == "<<" || text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

func collection(kind yaml.Kind, content []*yaml.Node) *yaml.Node {
	n, size := &yaml.Node{Kind: kind, Content: content}, 0
	for _, child := range content {
		if size += len(child.Value) + 2; child.Kind != yaml.ScalarNode || strings.Contains(child.Value, "\n") || size > maxFlowBytes {
			return n
		}
	}
	n.Style = yaml.FlowStyle
	return n
}
