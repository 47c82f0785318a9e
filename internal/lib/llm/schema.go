package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// askForJSON is added to a prompt without the word "JSON", which JSON mode requires.
const askForJSON = "\n\nReply in JSON."

// schemaName is for the APIs that want one.
const schemaName = "reply"

// applyFormat settles how p asks for its schema. The caller validates the reply
// whether or not the server enforces it.
func (c *Client) applyFormat(p *prepared) {
	format, refuses, strictOnly := c.form[paramFormat], []string(nil), false
	if format == formatSchema {
		format = cmp.Or(c.form[paramSchema], format)
	}
	if c.form[paramAPI] == apiMessages || c.provider.api == apiMessages {
		refuses, strictOnly = anthropicRefuses, true
	}
	switch {
	case absent(p.Schema), format == formatPrompt, len(p.Tools) > 0 && !c.provider.formatWithTools:
	case format == formatJSON:
		if p.Messages = mentionJSON(p.Messages); c.form[paramAPI] != apiMessages { // which has no such mode
			p.format = formatJSON
		}
	default:
		p.Schema = withoutKeywords(refuses, p.Schema)
		if p.strict = isStrict(p.Schema); p.strict || !strictOnly {
			p.format = formatSchema
		}
	}
}

// anthropicRefuses are the schema keywords that fail a request to Anthropic.
var anthropicRefuses = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength",
	"minItems", "maxItems", "uniqueItems", "minProperties", "maxProperties",
}

func mentionJSON(messages []Message) []Message {
	mentions := func(m Message) bool { return strings.Contains(strings.ToLower(m.Content), "json") }
	if len(messages) == 0 || slices.ContainsFunc(messages, mentions) {
		return messages
	}
	messages = slices.Clone(messages)
	messages[0].Content += askForJSON
	return messages
}

// withoutKeywords removes keywords from a schema, keeping its order. It also removes a pattern
// with lookaround or a backreference, which no server's grammar can express.
func withoutKeywords(keywords []string, schema json.RawMessage) json.RawMessage {
	if len(keywords) == 0 && !bytes.Contains(schema, []byte(`"pattern"`)) || !json.Valid(schema) {
		return schema
	}
	inner := func(_ string, schema json.RawMessage) json.RawMessage { return withoutKeywords(keywords, schema) }
	return plainjson.Rewrite(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch keyword {
		case "items", "additionalProperties", "propertyNames":
			return withoutKeywords(keywords, value)
		case "properties", "$defs", "definitions", "anyOf", "allOf", "oneOf", "prefixItems":
			return plainjson.Rewrite(value, inner) // so a property named "minimum" stays
		}
		if slices.Contains(keywords, keyword) || keyword == "pattern" && irregular.Match(value) {
			return nil
		}
		return value
	})
}

// irregular matches lookaround and backreferences, in a pattern that is written as JSON.
var irregular = lazyregexp.New(`\(\?(<|\\u003c)?[=!]|\\\\[1-9k]`)

// OpenAI's limits on a strict schema.
const (
	strictDepth      = 10
	strictProperties = 5000
	strictEnumValues = 1000
	// Above this, a further limit applies to the length of an enum's values.
	strictLongEnum = 250
	// The limit is on names and values alone, so the schema's size bounds it.
	strictBytes = 120_000
)

var strictFormats = []string{"", "date-time", "time", "date", "duration", "email", "hostname", "ipv4", "ipv6", "uuid"}

// strictSchema has a field for each keyword that strict mode is known to
// accept, so a schema with any other keyword fails to decode.
type strictSchema struct {
	Type                 any                     `json:"type"`
	Properties           map[string]strictSchema `json:"properties"`
	Required             []string                `json:"required"`
	AdditionalProperties *bool                   `json:"additionalProperties"`
	Items                *strictSchema           `json:"items"`
	AnyOf                []strictSchema          `json:"anyOf"`
	Defs                 map[string]strictSchema `json:"$defs"`
	Ref                  string                  `json:"$ref"`
	Enum                 []any                   `json:"enum"`
	Format               string                  `json:"format"`
	Title                string                  `json:"title"`
	Description          string                  `json:"description"`

	Const, Pattern, MultipleOf, MinItems, MaxItems       any
	Minimum, Maximum, ExclusiveMinimum, ExclusiveMaximum any
}

// isStrict reports whether OpenAI accepts schema in strict mode. In doubt it
// says no: a wrong yes fails the request, while a wrong no only leaves the
// schema unenforced, and replies are validated anyway.
func isStrict(schema json.RawMessage) bool {
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.DisallowUnknownFields()
	var root strictSchema
	if len(schema) > strictBytes || decoder.Decode(&root) != nil {
		return false
	}
	var total schemaSize
	return root.Type == "object" && root.AnyOf == nil && root.valid(1, &total) &&
		total.properties <= strictProperties && total.enumValues <= strictEnumValues
}

type schemaSize struct{ properties, enumValues int }

// valid checks s and the schemas within it, and adds their size to total.
func (s strictSchema) valid(depth int, total *schemaSize) bool {
	total.properties += len(s.Properties)
	total.enumValues += len(s.Enum)
	switch {
	case s.Ref != "":
		local := s.Ref == "#" || strings.HasPrefix(s.Ref, "#/$defs/")
		return local && s.Type == nil && s.Title == "" && s.Description == ""
	case depth > strictDepth,
		s.Type == nil && s.AnyOf == nil,
		s.allows("object") && !s.closed(),
		s.allows("array") && s.Items == nil,
		len(s.Enum) > strictLongEnum,
		!slices.Contains(strictFormats, s.Format):
		return false
	}

	within := slices.Concat(s.AnyOf, slices.Collect(maps.Values(s.Properties)), slices.Collect(maps.Values(s.Defs)))
	if s.Items != nil {
		within = append(within, *s.Items)
	}
	return !slices.ContainsFunc(within, func(inner strictSchema) bool { return !inner.valid(depth+1, total) })
}

func (s strictSchema) allows(kind string) bool {
	union, _ := s.Type.([]any)
	return s.Type == kind || slices.Contains(union, any(kind))
}

// closed reports whether an object must have its properties and no others.
func (s strictSchema) closed() bool {
	return s.AdditionalProperties != nil && !*s.AdditionalProperties && s.Properties != nil &&
		slices.Equal(slices.Sorted(maps.Keys(s.Properties)), slices.Sorted(slices.Values(s.Required)))
}
