package roles

import (
	"cmp"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/internal/board/contract"
)

// asDataSchema reads writes.schema.
func asDataSchema(w *writes) form {
	return form{keywords{"type": "object"}, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a JSON Schema such as {type: object}")
		}
		w.schema = n.appendJSON(nil)
		var err error
		if w.compiled, err = contract.Compile(w.schema); err != nil {
			return locateSchemaError(n, err)
		}
		return nil
	}}
}

func locateSchemaError(n *node, err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return n.keyAt.errorf("%s refers to %q, but no file or URL is loaded; put that schema under $defs", n, contract.Local(outside.URL))
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return n.keyAt.errorf("%s refers to %q, which it does not define", n, contract.Local(missing.URL))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			path, flaw := contract.FirstFlaw(cause)
			at := cmp.Or(n.find(path...), n)
			return at.errorf("%s %s", at, flaw)
		}
	}
	return n.keyAt.errorf("%s is not a valid JSON Schema: %s", n, contract.Local(err.Error()))
}
