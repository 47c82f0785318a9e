package plainjson

import (
	"bytes"
	"cmp"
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
			return canonicalDecimal(n)
		}
		return leaf
	}))
	return string(data)
}

// canonicalDecimal writes a number with all its digits, no exponent and no needless zeros. Idempotency keys
// are made from this form, so it must not change.
func canonicalDecimal(n json.Number) json.Number {
	const maxZeros = 400 // more than any float64 has; past it the exponent stays, so that 1e999999999 is not written out
	text, negative := strings.CutPrefix(strings.ToLower(string(n)), "-")
	mantissa, exponent, _ := strings.Cut(text, "e")
	shift, err := strconv.ParseInt(cmp.Or(exponent, "0"), 10, 32)
	if err != nil {
		return n
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	digits := strings.TrimLeft(whole+fraction, "0")
	point := len(digits) - len(fraction) + int(shift) // how many of the digits stand before it
	switch digits = strings.TrimRight(digits, "0"); {
	case digits == "":
		text = "0"
	case point < -maxZeros || point > len(digits)+maxZeros:
		text = "0." + digits + "e" + strconv.Itoa(point)
	case point <= 0:
		text = "0." + strings.Repeat("0", -point) + digits
	case point < len(digits):
		text = digits[:point] + "." + digits[point:]
	default:
		text = digits + strings.Repeat("0", point-len(digits))
	}
	if negative {
		text = "-" + text
	}
	return json.Number(text)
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
