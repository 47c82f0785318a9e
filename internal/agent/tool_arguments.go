package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// resolve finds the function that a model asked for, and validates the arguments.
// Its errors are for the model to act on.
func resolve(call llm.ToolCall, functions []function) (function, tools.Arguments, error) {
	for _, f := range functions {
		if f.Name != call.Name {
			continue
		}
		arguments, err := tools.ParseArguments(call.Arguments)
		if err == nil {
			value := map[string]any(arguments)
			err = cmp.Or(f.checkUnknownKeys("arguments", value, f.input), contract.CheckValue("arguments", value, f.input))
		}
		return f, arguments, err
	}
	return function{}, nil, fmt.Errorf("there is no tool %.64q; the tools are %s", call.Name, strings.Join(namesOf(offered(functions)), ", "))
}

// checkUnknownKeys refuses a key that is not among those listed for its object.
// JSON Schema lets it pass, and the tool would then ignore what the model meant.
// A schema that says anything about further keys is taken at its word. So is a
// server's that lists no keys, since that is how MCP libraries write a free-form object.
func (f function) checkUnknownKeys(path string, value any, schemas ...*jsonschema.Schema) error {
	schemas = withBranches(schemas)
	switch v := value.(type) {
	case []any:
		var items []*jsonschema.Schema
		for _, s := range schemas {
			if old, _ := s.Items.(*jsonschema.Schema); s.PrefixItems == nil {
				items = append(items, s.Items2020, old)
			}
		}
		for i, item := range v {
			if err := f.checkUnknownKeys(fmt.Sprint(path, ".", i), item, items...); err != nil {
				return err
			}
		}
	case map[string]any:
		listed, lists, open := map[string][]*jsonschema.Schema{}, false, false
		for _, s := range schemas {
			for key, property := range s.Properties {
				listed[key] = append(listed[key], property)
			}
			lists = lists || len(s.Properties) > 0 || s.Properties != nil && !f.ofServer()
			open = open || s.AdditionalProperties != nil && s.AdditionalProperties != false || s.PatternProperties != nil || s.UnevaluatedProperties != nil
		}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			if listed[key] == nil && lists && !open {
				return fmt.Errorf("%s must not have %.64q; it takes %s", path, key, cmp.Or(contract.Values(slices.Sorted(maps.Keys(listed))), "nothing"))
			}
			if err := f.checkUnknownKeys(path+"."+key, v[key], listed[key]...); err != nil {
				return err
			}
		}
	}
	return nil
}

// withBranches returns the schemas and all that they apply to the same value.
func withBranches(schemas []*jsonschema.Schema) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for len(schemas) > 0 {
		s := schemas[0]
		if schemas = schemas[1:]; s != nil && !slices.Contains(all, s) {
			all = append(all, s)
			schemas = slices.Concat(schemas, s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Ref, s.If, s.Then, s.Else},
				slices.Collect(maps.Values(s.DependentSchemas)))
		}
	}
	return all
}
