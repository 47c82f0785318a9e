package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// askForJSON is added to a prompt without the word "JSON", which JSON mode requires.
const askForJSON = "\n\nReply in JSON."

// applyFormat returns the messages and response format to send for r. The caller
// validates the reply whether or not the server enforces the schema.
func (c *Client) applyFormat(r Request) ([]Message, *openai.ChatCompletionResponseFormat) {
	switch {
	case absent(r.Schema), c.config.Format == formatPrompt, len(r.Tools) > 0 && !c.provider.formatWithTools:
		return r.Messages, nil
	case c.config.Format == formatJSON:
		return mentionJSON(r.Messages), &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	}
	schema := r.Schema
	if len(c.provider.refuses) > 0 && json.Valid(schema) {
		schema = dropKeywords(c.provider.refuses, schema)
	}
	strict := isStrict(schema)
	if c.provider.strictOnly && !strict {
		return r.Messages, nil
	}
	return r.Messages, &openai.ChatCompletionResponseFormat{
		Type:       openai.ChatCompletionResponseFormatTypeJSONSchema,
		JSONSchema: &openai.ChatCompletionResponseFormatJSONSchema{Name: "reply", Schema: schema, Strict: strict},
	}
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

// dropKeywords removes keywords from a schema, keeping its order. It descends only
// into a strict schema's subschemas, so a property named "minimum" stays.
func dropKeywords(keywords []string, schema json.RawMessage) json.RawMessage {
	inner := func(_ string, schema json.RawMessage) json.RawMessage { return dropKeywords(keywords, schema) }
	return rewrite(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch {
		case slices.Contains(keywords, keyword):
			return nil
		case keyword == "items":
			return dropKeywords(keywords, value)
		case keyword == "properties", keyword == "$defs", keyword == "anyOf":
			return rewrite(value, inner)
		}
		return value
	})
}

// rewrite replaces each member of a valid object or array, in order, by what
// edit returns for it. Nil drops the member.
func rewrite(value json.RawMessage, edit func(key string, member json.RawMessage) json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(value))
	open, _ := decoder.Token()
	object := open == json.Delim('{')
	if !object && open != json.Delim('[') {
		return value
	}
	var members []string
	for decoder.More() {
		var key, label string
		if object {
			token, _ := decoder.Token()
			key, _ = token.(string)
			quoted, _ := json.Marshal(key)
			label = string(quoted) + ":"
		}
		var member json.RawMessage
		if decoder.Decode(&member) != nil {
			return value
		}
		if member = edit(key, member); member != nil {
			members = append(members, label+string(member))
		}
	}
	if object {
		return json.RawMessage("{" + strings.Join(members, ",") + "}")
	}
	return json.RawMessage("[" + strings.Join(members, ",") + "]")
}
