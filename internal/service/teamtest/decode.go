package teamtest

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"reflect"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A position is a place in a case file. The decoder fills in that of any struct which embeds one.
type position struct {
	file         string
	line, column int
}

func (p *position) setPosition(to position) { *p = to }

func (p position) errorf(format string, args ...any) error {
	return bb.ErrInvalid.With("%s:%d:%d: %s", p.file, p.line, p.column, fmt.Sprintf(format, args...))
}

// A field is one key of a mapping, and the part of a struct that holds its value.
type field struct {
	key   string
	short bool
	value reflect.Value
}

func fieldsOf(v reflect.Value) (fields []field) {
	for _, f := range reflect.VisibleFields(v.Type()) {
		if key, option, _ := strings.Cut(f.Tag.Get("yaml"), ","); key != "" {
			fields = append(fields, field{key, option == "short", v.FieldByIndex(f.Index)})
		}
	}
	return fields
}

// A decoder reads YAML into the types of a case file. Unlike the library's own, it says where each
// mistake is in the user's terms, takes the short forms, and keeps the order of keys in JSON.
type decoder struct{ file string }

func decodeFile(name string, source []byte) (f caseFile, _ error) {
	d, start := decoder{name}, position{name, 1, 1}
	stream := yaml.NewDecoder(bytes.NewReader(source))
	var document, second yaml.Node
	err := stream.Decode(&document)
	if errors.Is(err, io.EOF) {
		return f, start.errorf(`the file is empty; it needs "team" and "cases"`)
	}
	if err == nil { // which finds duplicate keys, and aliases that would never end
		err = document.Decode(new(any))
	}
	if problem, ok := errors.AsType[*yaml.LoadError](err); ok {
		return f, position{name, max(problem.Mark.Line, 1), max(problem.Mark.Column, 1)}.errorf("this is not valid YAML: %s", problem.Message)
	} else if err != nil {
		return f, start.errorf("this is not valid YAML: %v", err)
	}
	if err := stream.Decode(&second); !errors.Is(err, io.EOF) && (err != nil || second.Content[0].ShortTag() != "!!null") {
		return f, position{name, max(second.Line, 1), 1}.errorf(`a second YAML document follows the first; list every case under "cases"`)
	}
	err = d.decode(document.Content[0], reflect.ValueOf(&f).Elem(), "a case file")
	return f, err
}

func (d decoder) at(n *yaml.Node) position { return position{d.file, n.Line, n.Column} }

// decode stores n in v. Messages call it what.
func (d decoder) decode(n *yaml.Node, v reflect.Value, what string) error {
	n = cmp.Or(n.Alias, n)
	switch into := v.Addr().Interface().(type) {
	case *json.RawMessage:
		*into = toJSON(n)
		return nil
	case *time.Time:
		return d.decodeScalar(n, v, what)
	case *tally:
		if n.Kind != yaml.MappingNode {
			var names []string
			err := d.decode(n, reflect.ValueOf(&names).Elem(), what)
			*into = tally{}
			for _, name := range names {
				(*into)[name] = anyCount
			}
			return err
		}
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return d.decode(n, v.Elem(), what)
	case reflect.Struct:
		return d.decodeStruct(n, v, what)
	case reflect.Map:
		return d.decodeMap(n, v, what)
	case reflect.Slice:
		items := n.Content
		if n.Kind != yaml.SequenceNode { // one value stands for a list of it
			items = []*yaml.Node{n}
		}
		v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
		for i, item := range items {
			if err := d.decode(item, v.Index(i), what); err != nil {
				return err
			}
		}
		return nil
	}
	return d.decodeScalar(n, v, what)
}

var scalarForms = map[reflect.Kind]string{
	reflect.String: "text", reflect.Bool: "true or false", reflect.Int: "a whole number of at least 0",
	reflect.Float64: "a number", reflect.Struct: "a date such as 2026-03-01",
}

func (d decoder) decodeScalar(n *yaml.Node, v reflect.Value, what string) error {
	switch {
	case n.Kind != yaml.ScalarNode, n.ShortTag() == "!!null":
	case v.Kind() == reflect.String:
		v.SetString(n.Value)
		return nil
	case v.Kind() == reflect.Int && (n.ShortTag() != "!!int" || strings.HasPrefix(n.Value, "-")):
	case n.Decode(v.Addr().Interface()) == nil:
		return nil
	}
	return d.at(n).errorf("%s must be %s", what, scalarForms[v.Kind()])
}

func (d decoder) decodeMap(n *yaml.Node, v reflect.Value, what string) error {
	if n.Kind != yaml.MappingNode {
		return d.at(n).errorf("%s must be a mapping by name", what)
	}
	v.Set(reflect.MakeMap(v.Type()))
	for key, value := range members(n) {
		member := reflect.New(v.Type().Elem()).Elem()
		if err := d.decode(value, member, what+" of "+key.Value); err != nil {
			return err
		}
		v.SetMapIndex(reflect.ValueOf(key.Value), member)
	}
	return nil
}

func (d decoder) decodeStruct(n *yaml.Node, v reflect.Value, what string) error {
	if placed, ok := v.Addr().Interface().(interface{ setPosition(position) }); ok {
		placed.setPosition(d.at(n))
	}
	fields := fieldsOf(v)
	var keys []string
	for _, f := range fields {
		if keys = append(keys, f.key); f.short && n.Kind == yaml.ScalarNode {
			return d.decode(n, f.value, what)
		}
	}
	if n.Kind != yaml.MappingNode {
		return d.at(n).errorf("%s must be a mapping; its keys are %s", what, strings.Join(keys, ", "))
	}
	for key, value := range members(n) {
		i := slices.Index(keys, key.Value)
		if i < 0 {
			hint := cmp.Or(team.DidYouMean(key.Value, keys), "; its keys are "+strings.Join(keys, ", "))
			return d.at(key).errorf("unknown key %.60q in %s%s", key.Value, what, hint)
		}
		if err := d.decode(value, fields[i].value, key.Value); err != nil {
			return err
		}
	}
	return nil
}

// members yields the keys and values of a mapping: its own, and then those that "<<" adds.
func members(n *yaml.Node) iter.Seq2[*yaml.Node, *yaml.Node] {
	return func(yield func(key, value *yaml.Node) bool) {
		seen := map[string]bool{}
		for queue := []*yaml.Node{n}; len(queue) > 0; queue = queue[1:] {
			next := cmp.Or(queue[0].Alias, queue[0])
			if next.Kind == yaml.SequenceNode {
				queue = append(queue, next.Content...)
				continue
			}
			for pair := range slices.Chunk(next.Content, 2) {
				if key := pair[0]; key.ShortTag() == "!!merge" {
					queue = append(queue, pair[1])
				} else if !seen[key.Value] {
					if seen[key.Value] = true; !yield(key, pair[1]) {
						return
					}
				}
			}
		}
	}
}

// toJSON keeps numbers as they are written. What JSON has no type for, such as a date, is text.
func toJSON(n *yaml.Node) json.RawMessage {
	var parts [][]byte
	switch n = cmp.Or(n.Alias, n); n.ShortTag() {
	case "!!map":
		for key, value := range members(n) {
			parts = append(parts, fmt.Appendf(nil, "%s:%s", asJSON(key.Value), toJSON(value)))
		}
		return fmt.Appendf(nil, "{%s}", bytes.Join(parts, []byte(",")))
	case "!!seq":
		for _, item := range n.Content {
			parts = append(parts, toJSON(item))
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(parts, []byte(",")))
	case "!!null":
		return []byte("null")
	case "!!int", "!!float", "!!bool":
		if literal := []byte(strings.ToLower(n.Value)); json.Valid(literal) {
			return literal
		}
	}
	return asJSON(n.Value)
}

func asJSON(value any) json.RawMessage {
	data, _ := plainjson.Marshal(value) // it is given only what was read from YAML or JSON
	return data
}

// stringIn returns the text of a JSON string, and whether value is one.
func stringIn(value json.RawMessage) (text string, ok bool) {
	ok = bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil
	return text, ok
}
