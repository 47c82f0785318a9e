package team

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/timing"
)

// A form is what one place in a team file accepts, said twice side by side: to
// an editor as JSON Schema, and as the code that reads it. Reading stores the
// value in a variable, so whatever that held before is the default.
type form struct {
	schema keywords
	read   func(*node) error
}

// keywords are those of one JSON Schema.
type keywords = map[string]any

// and adds a check of a value that has been read.
func (f form) and(check func(*node) error) form {
	return form{f.schema, func(n *node) error {
		if err := f.read(n); err != nil {
			return err
		}
		return check(n)
	}}
}

// with tells editors more about the form.
func (f form) with(more keywords) form {
	f.schema = maps.Clone(f.schema)
	maps.Copy(f.schema, more)
	return f
}

// A teamKey is one key of a mapping.
type teamKey struct {
	name     string
	required bool
	form
}

func requiredKey(name string, f form, help string) teamKey {
	return teamKey{name, true, f.with(keywords{"description": help})}
}

func optionalKey(name string, f form, help string) teamKey {
	return teamKey{name, false, f.with(keywords{"description": help})}
}

// asMapping accepts these keys and no others. It reads them in the order given
// here, so a key may build on those before it wherever the author put it.
func asMapping(keys ...teamKey) form {
	var names, needed []string
	properties := keywords{}
	for _, key := range keys {
		names = append(names, key.name)
		properties[key.name] = key.schema
		if key.required {
			needed = append(needed, key.name)
		}
	}
	schema := keywords{"type": "object", "properties": properties, "additionalProperties": false}
	if needed != nil {
		schema["required"] = needed
	}
	return form{schema, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a mapping such as {" + names[0] + ": ...}")
		}
		for _, child := range n.children {
			if !slices.Contains(names, child.key) {
				hint := cmp.Or(DidYouMean(child.key, names), "; its keys are "+strings.Join(names, ", "))
				return child.keyAt.errorf("unknown key %.60q in %s%s", child.key, n, hint)
			}
		}
		for _, key := range keys {
			if child := n.find(key.name); child != nil {
				if err := key.read(child); err != nil {
					return err
				}
			} else if key.required {
				return n.keyAt.errorf("%s needs the key %q", n, key.name)
			}
		}
		return nil
	}}
}

func asList[T any](into *[]T, item func(*T) form) form {
	return form{keywords{"type": "array", "items": item(new(T)).schema}, func(n *node) error {
		if n.kind != listNode {
			return n.mustBe("a list")
		}
		for _, child := range n.children {
			var value T
			if err := item(&value).read(child); err != nil {
				return err
			}
			*into = append(*into, value)
		}
		return nil
	}}
}

// notEmpty refuses a list with nothing in it.
func (f form) notEmpty() form {
	return f.with(keywords{"minItems": 1}).and(func(n *node) error {
		if len(n.children) == 0 {
			return n.errorf("%s must not be an empty list", n)
		}
		return nil
	})
}

func asOneOrMore[T any](into *[]T, item func(*T) form) form {
	list := asList(into, item).notEmpty()
	return form{keywords{"anyOf": []keywords{item(new(T)).schema, list.schema}}, func(n *node) error {
		if n.kind == listNode {
			return list.read(n)
		}
		*into = make([]T, 1)
		return item(&(*into)[0]).read(n)
	}}
}

// asPointer is for a value whose absence is not the same as zero.
func asPointer[T any](into **T, value func(*T) form) form {
	return form{value(new(T)).schema, func(n *node) error {
		*into = new(T)
		return value(*into).read(n)
	}}
}

// asVerbatim takes any scalar as written, so the 5 in [sleep, 5] needs no quotes.
func asVerbatim(into *string) form {
	return form{keywords{"type": []string{"string", "number", "boolean"}}, func(n *node) error {
		if n.kind != scalarNode {
			return n.mustBe("text")
		}
		*into = n.text
		return nil
	}}
}

// asText takes text that is not blank, without the space around it.
func asText(into *string) form {
	return asVerbatim(into).and(func(n *node) error {
		if *into = strings.TrimSpace(*into); *into == "" {
			return n.errorf("%s must not be blank", n)
		}
		return nil
	})
}

// asName takes the name of a team, board, kind or role.
func asName(into *string) form {
	return asVerbatim(into).and(func(n *node) error {
		if bb.CheckName("name", n.text) != nil {
			return n.mustBe(`1 to 64 letters, digits, "-" or "_", starting with a letter or digit`)
		}
		return nil
	})
}

func asChoice(into *string, choices ...string) form {
	return form{keywords{"enum": choices}, func(n *node) error {
		if !slices.Contains(choices, n.text) {
			return n.mustBe(strings.Join(choices, " or "))
		}
		*into = n.text
		return nil
	}}
}

func asBool(into *bool) form {
	return form{keywords{"type": "boolean"}, func(n *node) error {
		if n.literal != "true" && n.literal != "false" {
			return n.mustBe("true or false")
		}
		*into = n.literal == "true"
		return nil
	}}
}

// maxCount keeps sums and percentages of counts far from overflow.
const maxCount = math.MaxInt32

func asCount(into *int, least int) form {
	return form{keywords{"type": "integer", "minimum": least, "maximum": maxCount}, func(n *node) error {
		count, err := strconv.Atoi(n.literal)
		if count > maxCount {
			return n.mustBe(fmt.Sprintf("at most %d", maxCount))
		}
		if err != nil || count < least {
			return n.mustBe(fmt.Sprintf("a whole number of at least %d", least))
		}
		*into = count
		return nil
	}}
}

// asAmount takes a number that is not negative.
func asAmount(into *float64) form {
	return form{keywords{"type": "number", "minimum": 0}, func(n *node) error {
		amount, err := strconv.ParseFloat(n.literal, 64)
		if err != nil || amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
			return n.mustBe("a number of at least 0")
		}
		*into = amount
		return nil
	}}
}

func asDuration(into *time.Duration) form {
	return form{keywords{"type": "string", "pattern": `^(\+?([0-9.]+(ns|us|µs|ms|s|m|h))+|[0-9.]+d)$`}, func(n *node) error {
		duration, err := timing.ParseDuration(n.text)
		if err != nil || duration <= 0 {
			return n.mustBe("a duration above zero, such as 90s, 1h30m or 7d")
		}
		*into = duration
		return nil
	}}
}
