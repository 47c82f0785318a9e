package mcpserver

import (
	_ "embed"
	"encoding/json"
	"reflect"
	"strings"
	"text/template"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
)

//go:embed tools.tmpl
var wordingFile string

var wordings = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(wordingFile))

func (s *Server) offerTools() {
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds := &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	works := &mcp.ToolAnnotations{} // a team may call models and run commands

	offer(s, "post", adds, (*call).post)
	offer(s, "read", reads, (*call).read)
	offer(s, "search", reads, (*call).search)
	offer(s, "view", reads, (*call).view)
	offer(s, "run", works, (*call).run)
	offer(s, "follow", works, (*call).follow)
	offer(s, "lease", adds, (*call).lease)
	offer(s, "complete", works, (*call).complete)
}

// offer adds a tool whose arguments are the fields of In, and a budget.
func offer[In any](s *Server, name string, hints *mcp.ToolAnnotations, answer func(*call, In) (string, error)) {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: s.typeSchemas()})
	if err != nil {
		panic(err) // the types are ours
	}
	schema.Properties["budget"] = &jsonschema.Schema{Type: "integer", Description: s.wording("budget")}
	dropNull(schema)
	mcp.AddTool(s.mcp, &mcp.Tool{Name: name, Description: s.wording(name), InputSchema: schema, Annotations: hints}, handle(s, answer))
}

func (s *Server) typeSchemas() map[reflect.Type]*jsonschema.Schema {
	var teams []any
	for _, name := range s.teamNames() {
		teams = append(teams, name)
	}
	return map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[bb.EntryID]():      {Type: "string"},
		reflect.TypeFor[json.RawMessage](): {Type: "object"},
		reflect.TypeFor[count]():           {Type: "integer", Minimum: new(0.0)},
		reflect.TypeFor[teamName]():        {Type: "string", Enum: teams},
		reflect.TypeFor[ending]():          {Type: "string", Enum: []any{done, failed, escalated, released}},
	}
}

// dropNull gives each pointer and slice one type, since some providers refuse a list of them.
func dropNull(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	for _, property := range schema.Properties {
		dropNull(property)
	}
	dropNull(schema.Items)
}

// wording fills in one part of tools.tmpl, for this server.
func (s *Server) wording(name string) string {
	return fill(name, s.options)
}

func fill(name string, data any) string {
	var text strings.Builder
	if err := wordings.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the templates are ours
	}
	return strings.TrimSpace(text.String())
}
