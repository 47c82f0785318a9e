package mcpserver

import (
	"cmp"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"time"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

//go:embed tools.tmpl
var templateFile string

var templates = template.Must(template.New("").Funcs(template.FuncMap{"join": strings.Join}).Parse(templateFile))

func (s *Server) addTools() {
	reads := &mcp.ToolAnnotations{ReadOnlyHint: true, OpenWorldHint: new(false)}
	adds := &mcp.ToolAnnotations{DestructiveHint: new(false), OpenWorldHint: new(false)}
	works := &mcp.ToolAnnotations{} // a team may call models and run commands

	addTool(s, "post", bb.RightPost, adds, (*call).post)
	addTool(s, "read", bb.RightRead, reads, (*call).read)
	addTool(s, "search", bb.RightRead, reads, (*call).search)
	addTool(s, "view", bb.RightRead, reads, (*call).view)
	addTool(s, "query", bb.RightRead, reads, (*call).sql)
	addTool(s, "run", bb.RightAdmin, works, (*call).run)
	addTool(s, "follow", bb.RightRead, works, (*call).follow)
	addTool(s, "lease", bb.RightWork, adds, (*call).lease)
	addTool(s, "complete", bb.RightWork, works, (*call).complete)
}

// addTool adds a tool whose arguments are the fields of In, and a budget.
func addTool[In any](s *Server, name string, needs bb.Right, hints *mcp.ToolAnnotations, answer func(*call, In) (string, error)) {
	schema, err := jsonschema.For[In](&jsonschema.ForOptions{TypeSchemas: s.typeSchemas()})
	if err != nil {
		panic(err) // the types are ours
	}
	schema.Properties["budget"] = &jsonschema.Schema{Type: "integer", Description: render("budget", s.options)}
	dropNull(schema)
	s.needs[name] = needs
	mcp.AddTool(s.mcp, &mcp.Tool{Name: name, Description: render(name, s.options), InputSchema: schema, Annotations: hints}, handle(s, needs, answer))
}

// listOnlyAllowed leaves out of the list the tools that the token may not call. They stay
// on the server, so that a call of one is told which right it lacks.
func (s *Server) listOnlyAllowed(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		result, err := next(ctx, method, request)
		if list, ok := result.(*mcp.ListToolsResult); ok && list != nil {
			list.Tools = slices.DeleteFunc(list.Tools, func(t *mcp.Tool) bool { return !s.bearer.May(s.needs[t.Name]) })
		}
		return result, err
	}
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
		reflect.TypeFor[outcomeName]():     {Type: "string", Enum: []any{done, failed, escalated, released}},
	}
}

// dropNull removes "null" from the types of pointers and slices, since some providers
// refuse a schema with a list of types.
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

func render(name string, data any) string {
	var text strings.Builder
	if err := templates.ExecuteTemplate(&text, name, data); err != nil {
		panic(err) // the templates are ours
	}
	return strings.TrimSpace(text.String())
}

// maxWait keeps a call within the minute after which many clients give up.
const maxWait = 50

// A count is an argument that is not negative.
type count int

func seconds(wait count) time.Duration { return time.Duration(min(wait, maxWait)) * time.Second }

// A call is one use of a tool.
type call struct {
	*Server
	ctx     context.Context // limits every request to what the assistant may see and do
	request *mcp.CallToolRequest
	budget  int
}

// dropBlanks removes arguments that are null or "". Some models fill in every argument.
func dropBlanks(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
		var given map[string]json.RawMessage
		if toolCall, ok := request.(*mcp.CallToolRequest); ok && toolCall.Params != nil && json.Unmarshal(toolCall.Params.Arguments, &given) == nil {
			maps.DeleteFunc(given, func(_ string, value json.RawMessage) bool { return string(value) == "null" || string(value) == `""` })
			toolCall.Params.Arguments, _ = plainjson.Marshal(given) // cannot fail: it was decoded from JSON
		}
		return next(ctx, method, request)
	}
}

// handle adapts answer to the SDK. It decodes the arguments from the raw bytes, because
// in the copy that the SDK validates, numbers have become floats and keys have lost their order.
func handle[In any](s *Server, needs bb.Right, answer func(*call, In) (string, error)) mcp.ToolHandlerFor[any, any] {
	return func(ctx context.Context, request *mcp.CallToolRequest, _ any) (*mcp.CallToolResult, any, error) {
		if !s.bearer.May(needs) {
			return nil, nil, protocol.LacksRight(s.bearer.Token, needs)
		}
		var in In
		if raw := request.Params.Arguments; len(raw) > 0 {
			if err := json.Unmarshal(raw, &in); err != nil {
				return nil, nil, err
			}
		}
		if asked := requestedBudget(request); asked != 0 && asked < minBudget {
			return nil, nil, bb.ErrInvalid.With("budget must be at least %d tokens", minBudget)
		}
		if !s.beginCall() {
			return nil, nil, s.whyEnded(errors.New("the server is stopping"))
		}
		defer s.active.Done()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.lifetime, cancel)()

		text, err := answer(&call{s, protocol.As(ctx, s.caller()), request, s.budgetOf(request)}, in)
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: strings.TrimSpace(text)}}}, nil, s.whyEnded(err)
	}
}

// caller is the identity under which every assistant of this server makes requests:
// the server's token and scope, and all the leases that it holds.
func (s *Server) caller() protocol.Caller {
	s.mu.Lock()
	defer s.mu.Unlock()
	caller := protocol.Caller{Token: s.bearer.Hash, Scope: s.options.Scope}
	for _, a := range s.assignments {
		caller.Leases = append(caller.Leases, a.Fence)
	}
	return caller
}

// author returns the client's own name, reduced to a valid author name.
func (c *call) author() string {
	name := cmp.Or(c.request.ClientInfo(), &mcp.Implementation{}).Name
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	if name = strings.Join(words, "-"); bb.CheckName("author", name) != nil {
		return "assistant"
	}
	return name
}

func (c *call) boardOr(name string) string { return cmp.Or(name, c.options.Board) }

// defaultBoardMissing reports whether err only says that the default board has had no write yet.
func (c *call) defaultBoardMissing(board string, err error) bool {
	return errors.Is(err, bb.ErrNotFound) && c.boardOr(board) == c.options.Board
}
