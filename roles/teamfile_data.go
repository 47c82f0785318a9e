package roles

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"
)

// The compiler wants an address for every schema. Nothing is loaded from it.
const (
	dataSchemaBase = "chilpan:///"
	dataSchemaURL  = dataSchemaBase + "schema"
)

// A complaint goes into a repair prompt, where it takes room from sources.
const (
	maxFlaws      = 3
	maxFlawLength = 200
)

// asDataSchema reads writes.schema.
func asDataSchema(w *writes) form {
	return form{keywords{"type": "object"}, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a JSON Schema such as {type: object}")
		}
		w.schema = n.appendJSON(nil)
		schema, err := compileDataSchema(w.schema)
		if err != nil {
			return locateSchemaError(n, err)
		}
		w.checkData = func(data json.RawMessage) error { return checkAgainst(schema, data) }
		return nil
	}}
}

func compileDataSchema(source json.RawMessage, options ...func(*jsonschema.Compiler)) (*jsonschema.Schema, error) {
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source))
	if err != nil {
		return nil, err
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(jsonschema.SchemeURLLoader{}) // of no scheme; the default reads files
	compiler.AssertFormat()
	for _, option := range options {
		option(compiler)
	}
	if err := compiler.AddResource(dataSchemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(dataSchemaURL)
}

func locateSchemaError(n *node, err error) error {
	local := strings.NewReplacer(dataSchemaURL, "", dataSchemaBase, "").Replace
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return n.keyAt.errorf("%s refers to %q, but no file or URL is loaded; put that schema under $defs", n, local(outside.URL))
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return n.keyAt.errorf("%s refers to %q, which it does not define", n, local(missing.URL))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			flaw := flawsOf(cause)[0]
			at := cmp.Or(n.find(flaw.InstanceLocation...), n)
			return at.errorf("%s %s", at, describeFlaw(flaw.ErrorKind))
		}
	}
	return n.keyAt.errorf("%s is not a valid JSON Schema: %s", n, local(err.Error()))
}

// checkAgainst says in one line how data must change to satisfy schema.
func checkAgainst(schema *jsonschema.Schema, data json.RawMessage) error {
	if len(data) == 0 {
		return errors.New("data is missing")
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		return errors.New("data is not valid JSON")
	}
	return checkValue("data", value, schema)
}

// checkValue is checkAgainst for a decoded value, which its complaints call name.
func checkValue(name string, value any, schema *jsonschema.Schema) error {
	err := schema.Validate(value)
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	var complaints []string
	for _, flaw := range flawsOf(invalid) {
		path := strings.Join(append([]string{name}, flaw.InstanceLocation...), ".")
		oneLine := strings.Join(strings.Fields(path+" "+describeFlaw(flaw.ErrorKind)), " ")
		complaints = append(complaints, fmt.Sprintf("%.*s", maxFlawLength, oneLine))
	}
	if more := len(complaints) - maxFlaws; more > 0 {
		complaints = append(complaints[:maxFlaws], fmt.Sprintf("and %d more", more))
	}
	return errors.New(strings.Join(complaints, "; "))
}

// flawsOf returns the root causes of err, at least one, in a fixed order.
func flawsOf(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	if len(err.Causes) == 0 {
		return []*jsonschema.ValidationError{err}
	}
	switch err.ErrorKind.(type) {
	case *kind.AnyOf, *kind.OneOf:
		return flawsOfAlternatives(err)
	case *kind.Contains, *kind.MinContains, *kind.PropertyNames:
		return []*jsonschema.ValidationError{err} // their causes are no flaws of any one value
	}
	var flaws []*jsonschema.ValidationError
	for _, cause := range err.Causes {
		flaws = append(flaws, flawsOf(cause)...)
	}
	slices.SortStableFunc(flaws, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	return flaws
}

// flawsOfAlternatives follows the first alternative that is of the value's
// type, since mending one is enough. If none is, the type is the flaw.
func flawsOfAlternatives(err *jsonschema.ValidationError) []*jsonschema.ValidationError {
	var all kind.Type
	for _, alternative := range err.Causes {
		flaws := flawsOf(alternative)
		wrong, ok := flaws[0].ErrorKind.(*kind.Type)
		if !ok || len(flaws[0].InstanceLocation) > len(err.InstanceLocation) {
			return flaws
		}
		all.Got, all.Want = wrong.Got, append(all.Want, wrong.Want...)
	}
	return []*jsonschema.ValidationError{{InstanceLocation: err.InstanceLocation, ErrorKind: &all}}
}

// describeFlaw completes a sentence whose subject is the value.
func describeFlaw(flaw jsonschema.ErrorKind) string {
	switch f := flaw.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be of type %s, not %s", strings.Join(f.Want, " or "), f.Got)
	case *kind.Required:
		return "needs " + jsonValues(f.Missing)
	case *kind.AdditionalProperties:
		return "must not have " + jsonValues(slices.Sorted(slices.Values(f.Properties)))
	case *kind.Enum:
		return "must be one of " + jsonValues(f.Want)
	case *kind.Const:
		return "must be " + jsonValues([]any{f.Want})
	case *kind.Minimum:
		return "must be at least " + decimalOf(f.Want)
	case *kind.Maximum:
		return "must be at most " + decimalOf(f.Want)
	case *kind.ExclusiveMinimum:
		return "must be above " + decimalOf(f.Want)
	case *kind.ExclusiveMaximum:
		return "must be below " + decimalOf(f.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have %d or more characters, not %d", f.Want, f.Got)
	case *kind.MaxLength:
		return fmt.Sprintf("must have %d or fewer characters, not %d", f.Want, f.Got)
	case *kind.MinItems:
		return fmt.Sprintf("must have %d or more items, not %d", f.Want, f.Got)
	case *kind.MaxItems:
		return fmt.Sprintf("must have %d or fewer items, not %d", f.Want, f.Got)
	case *kind.Pattern:
		return "must match the pattern " + f.Want
	case *kind.Format:
		return "must be a valid " + f.Want
	}
	return "does not fit the schema: " + flaw.LocalizedString(message.NewPrinter(language.English))
}

func jsonValues[T any](values []T) string {
	texts := make([]string, len(values))
	for i, value := range values {
		text, _ := json.Marshal(value) // it was read from JSON
		texts[i] = string(text)
	}
	return strings.Join(texts, ", ")
}

func decimalOf(number *big.Rat) string {
	approximate, _ := number.Float64()
	return strconv.FormatFloat(approximate, 'f', -1, 64)
}
