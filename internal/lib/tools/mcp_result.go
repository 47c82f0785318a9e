package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// textOf returns a result's text, with a note in place of other content, and then
// its structured content, unless that would say the same again.
func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch c := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, c.Text)
		case *mcp.ResourceLink:
			parts = append(parts, c.URI)
		case *mcp.ImageContent:
			parts = append(parts, "(an image, not shown)")
		case *mcp.EmbeddedResource:
			if c.Resource != nil && c.Resource.Text != "" {
				parts = append(parts, c.Resource.Text)
			} else {
				parts = append(parts, "(a binary file, not shown)")
			}
		default:
			parts = append(parts, "(content that is not text, not shown)")
		}
	}
	if value := result.StructuredContent; value != nil {
		data := string(encode(value)) // the SDK keeps numbers exact
		if len(parts) == 0 || data != "null" && !repeats(value, parts) {
			parts = append(parts, data)
		}
	}
	return strings.Join(parts, "\n")
}

// repeats reports whether one of the texts is value, or the only member of value.
// Servers wrap a plain result in an object with one key.
func repeats(value any, texts []string) bool {
	forms := []string{plainjson.CanonicalValue(value)}
	if wrapper, ok := value.(map[string]any); ok && len(wrapper) == 1 {
		for _, member := range wrapper {
			forms = append(forms, plainjson.CanonicalValue(member))
		}
	}
	return slices.ContainsFunc(texts, func(text string) bool {
		var parsed any
		decoder := json.NewDecoder(strings.NewReader(text))
		decoder.UseNumber()
		return slices.Contains(forms, plainjson.CanonicalValue(text)) ||
			json.Valid([]byte(text)) && decoder.Decode(&parsed) == nil && slices.Contains(forms, plainjson.CanonicalValue(parsed))
	})
}
