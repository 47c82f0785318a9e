package plainjson

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
)

// Canonical is the same for all ways of writing one valid value: whatever the order of
// its keys, its spacing, or the form of its numbers.
func Canonical(data json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	_ = decoder.Decode(&value) // nothing at all is null
	return CanonicalValue(value)
}

// CanonicalValue is [Canonical] for a decoded value, whose numbers are [json.Number].
func CanonicalValue(value any) string {
	data, _ := Marshal(MapLeaves(value, func(leaf any) any { // it was read from JSON
		if n, ok := leaf.(json.Number); ok && strings.ContainsAny(string(n), ".eE") {
			if f, err := n.Float64(); err == nil {
				return json.Number(strconv.FormatFloat(f, 'f', -1, 64))
			}
		}
		return leaf
	}))
	return string(data)
}

// MapLeaves returns a decoded value with change applied to all in it that is no object or array.
func MapLeaves(value any, change func(any) any) any {
	switch v := value.(type) {
	case map[string]any:
		changed := make(map[string]any, len(v))
		for key, member := range v {
			changed[key] = MapLeaves(member, change)
		}
		return changed
	case []any:
		changed := make([]any, len(v))
		for i, item := range v {
			changed[i] = MapLeaves(item, change)
		}
		return changed
	}
	return change(value)
}

// ExceedsFloat reports whether a decimal has more significant digits than any float64 is written with.
func ExceedsFloat(decimal string) bool {
	const floatDigits = 17
	if len(decimal) <= floatDigits {
		return false
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(decimal), "e")
	return len(strings.Trim(strings.Replace(mantissa, ".", "", 1), "+-0")) > floatDigits
}
