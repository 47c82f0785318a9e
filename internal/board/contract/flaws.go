package contract

import (
	"encoding/json"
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

// FirstFlaw returns the path of a value that is wrong, and what it must be instead.
func FirstFlaw(err *jsonschema.ValidationError) (path []string, flaw string) {
	first := flawsOf(err)[0]
	return first.InstanceLocation, describeFlaw(first.ErrorKind)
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
		return "needs " + Values(f.Missing)
	case *kind.AdditionalProperties:
		return "must not have " + Values(slices.Sorted(slices.Values(f.Properties)))
	case *kind.Enum:
		return "must be one of " + Values(f.Want)
	case *kind.Const:
		return "must be " + Values([]any{f.Want})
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

// Values lists values as JSON, for a complaint.
func Values[T any](values []T) string {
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
