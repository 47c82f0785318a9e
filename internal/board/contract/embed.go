package contract

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Embed returns the schema that wrap builds around source, in which source means what
// it meant alone. Source must compile, and wrap must return an object with no $defs.
//
// Whatever source refers to, by pointer, anchor or id, is put in the new root's $defs,
// which is the only kind of reference that every provider follows. Keys keep their order.
func Embed(source json.RawMessage, wrap func(inner string) string) json.RawMessage {
	e := embedding{source: source, names: map[string]string{}, taken: map[string]bool{}}
	inner := e.schema("", source)
	if name, recursive := e.names[""]; recursive {
		inner = fmt.Appendf(nil, `{"$ref":"#/$defs/%s"}`, name)
	}
	var definitions []string
	for i := 0; i < len(e.targets); i++ { // a definition may add further targets
		pointer := e.targets[i]
		definitions = append(definitions, fmt.Sprintf("%q:%s", e.names[pointer], e.schema(pointer, valueAt(source, pointer))))
	}

	root := strings.TrimSuffix(wrap(string(inner)), "}")
	if definitions != nil {
		root += `,"$defs":{` + strings.Join(definitions, ",") + "}"
	}
	// Keywords differ between drafts. The default goes unsaid, since strict mode refuses $schema.
	if draft := valueAt(source, "/$schema"); draft != nil && !bytes.Contains(draft, []byte("2020-12")) {
		root += `,"$schema":` + string(draft)
	}
	return json.RawMessage(root + "}")
}

// An embedding collects what a schema refers to. Its pointers are JSON pointers into source.
type embedding struct {
	source   json.RawMessage
	compiler *jsonschema.Compiler // made at the first reference
	targets  []string             // pointers, in the order that they were met
	names    map[string]string    // of the definitions, by pointer
	taken    map[string]bool      // those names
}

// schema rewrites a schema, or a list of them, so that it can stand anywhere.
func (e *embedding) schema(pointer string, schema json.RawMessage) json.RawMessage {
	return eachMember(schema, func(keyword, step string, value json.RawMessage) json.RawMessage {
		switch keyword {
		case "$defs", "definitions", "$schema", "$id", "id", "$anchor", "$dynamicAnchor", "$recursiveAnchor":
			return nil
		case "$ref", "$dynamicRef", "$recursiveRef":
			return e.reference(pointer, keyword, value)
		case "const", "enum", "default", "example", "examples":
			return value // data
		case "properties", "patternProperties", "dependentSchemas", "dependentRequired", "dependencies":
			return eachMember(value, func(_, name string, named json.RawMessage) json.RawMessage {
				return e.schema(pointer+step+name, named)
			})
		}
		return e.schema(pointer+step, value)
	})
}

// reference points a reference at a definition. The compiler says what it refers to.
func (e *embedding) reference(pointer, keyword string, value json.RawMessage) json.RawMessage {
	if e.compiler == nil {
		e.compiler, _ = newCompiler(e.source, new(patterns).compile) // it compiled before
	}
	holder, err := e.compiler.Compile(schemaURL + "#" + (&url.URL{Fragment: pointer}).EscapedFragment())
	if err != nil {
		return value // in an annotation, or ignored by its draft
	}
	target := map[string]*jsonschema.Schema{"$ref": holder.Ref, "$recursiveRef": holder.RecursiveRef}[keyword]
	if keyword == "$dynamicRef" && holder.DynamicRef != nil {
		target = holder.DynamicRef.Ref
	}
	if target == nil {
		return value
	}
	fragment, local := strings.CutPrefix(target.Location, schemaURL+"#")
	if !local {
		return value // to a draft's own schema
	}
	pointer, _ = url.PathUnescape(fragment) // the compiler escaped it
	return fmt.Appendf(nil, `"#/$defs/%s"`, e.define(pointer))
}

var unsafeInName = regexp.MustCompile(`[^\w.-]`)

// define returns the name of the definition for a pointer: its last key, if that is free.
func (e *embedding) define(pointer string) string {
	if e.names[pointer] == "" {
		stem := cmp.Or(unsafeInName.ReplaceAllString(pointer[strings.LastIndexByte(pointer, '/')+1:], "_"), "data")
		name := stem
		for n := 2; e.taken[name]; n++ {
			name = stem + strconv.Itoa(n)
		}
		e.names[pointer], e.taken[name], e.targets = name, true, append(e.targets, pointer)
	}
	return e.names[pointer]
}

var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

// eachMember is [plainjson.Rewrite] that also gives what each member adds to a pointer.
func eachMember(value json.RawMessage, edit func(key, step string, member json.RawMessage) json.RawMessage) json.RawMessage {
	index, list := -1, bytes.HasPrefix(value, []byte("["))
	return plainjson.Rewrite(value, func(key string, member json.RawMessage) json.RawMessage {
		if index++; list {
			return edit(key, "/"+strconv.Itoa(index), member)
		}
		return edit(key, "/"+escapeKey.Replace(key), member)
	})
}

// valueAt returns what a pointer names in value, or nil.
func valueAt(value json.RawMessage, pointer string) (found json.RawMessage) {
	if pointer == "" {
		return value
	}
	eachMember(value, func(_, step string, member json.RawMessage) json.RawMessage {
		if strings.HasPrefix(pointer+"/", step+"/") {
			found = valueAt(member, pointer[len(step):])
		}
		return nil
	})
	return found
}
