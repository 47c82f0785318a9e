package llm

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"
)

// askForJSON is added to a prompt that lacks the word, as JSON mode requires it.
const askForJSON = "\n\nReply in JSON."

// shape returns r's messages and response format as the provider is to get
// them. Whatever the server is not asked to enforce, the caller still validates.
func (c *Client) shape(r Request) ([]Message, *openai.ChatCompletionResponseFormat) {
	switch {
	case absent(r.Schema), c.config.Format == formatPrompt, len(r.Tools) > 0 && !c.provider.formatWithTools:
		return r.Messages, nil
	case c.config.Format == formatJSON:
		return mentioningJSON(r.Messages), &openai.ChatCompletionResponseFormat{Type: openai.ChatCompletionResponseFormatTypeJSONObject}
	}
	schema := r.Schema
	if len(c.provider.refuses) > 0 && json.Valid(schema) {
		schema = without(c.provider.refuses, schema)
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

func mentioningJSON(messages []Message) []Message {
	mentions := func(m Message) bool { return strings.Contains(strings.ToLower(m.Content), "json") }
	if len(messages) == 0 || slices.ContainsFunc(messages, mentions) {
		return messages
	}
	messages = slices.Clone(messages)
	messages[0].Content += askForJSON
	return messages
}

// without removes keywords from a schema, and keeps its order. It looks only
// where a strict schema holds others, so a property named "minimum" stays.
func without(keywords []string, schema json.RawMessage) json.RawMessage {
	inner := func(_ string, schema json.RawMessage) json.RawMessage { return without(keywords, schema) }
	return rewrite(schema, func(keyword string, value json.RawMessage) json.RawMessage {
		switch {
		case slices.Contains(keywords, keyword):
			return nil
		case keyword == "items":
			return without(keywords, value)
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
