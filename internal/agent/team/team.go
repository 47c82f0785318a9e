// Package team reads, checks and lints team files.
package team

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A Team is a team file that has been read and checked.
type Team struct {
	Declared bb.Rules // as the file sets them, with no defaults filled in
	Dir      string   // where relative paths start
	Roles    map[string]*Role
	Tools    map[string]*Tool

	Embeddings *Embeddings // nil if search is by words alone

	// The file as written, for Lint.
	tree   *node
	posted []string // kinds that come from outside the team
}

// Rules returns the part of the team that a coordinator needs.
func (t *Team) Rules() bb.Rules { return contract.WithDefaults(t.Declared) }

// A Role is what an agent needs to work a task, with every default filled in.
type Role struct {
	Name string

	// Exactly one of these works the role.
	Engine  string // one of the engine constants
	Command []string
	Model   Model

	Env     []string      // variables that a command gets beyond the basics
	Timeout time.Duration // of one run of a command

	Is          string
	DoesNot     []string
	Constraints []string
	Rules       []Rule
	Task        string

	Sees     []string // kinds that search may bring in; nil means all but system entries
	NoSearch bool     // sees.kinds is empty: nothing is searched
	history  bool
	noWhole  bool
	siblings bool
	Layout   contextview.Layout
	Budget   int
	Split    split
	Writes   Writes

	Tools       []string // by name
	Turns       int
	RemindEvery int

	Condense HelperModel
	Check    *Check // nil if there is none
}

// A HelperModel is the model and budget of calls that are made on a role's behalf.
type HelperModel struct {
	Model  Model
	Budget int
}

// A Check is the second call that judges a role's output.
type Check struct {
	HelperModel
	Grounded, Compliant bool
	MinConfidence       float64
	Revisions           int
}

// Models are all that the role may call.
func (r *Role) Models() []Model {
	if r.Engine != EngineModel {
		return nil
	}
	models := slices.Concat(r.Model.WithFallback(), r.Condense.Model.WithFallback())
	if r.Check != nil {
		models = append(models, r.Check.Model.WithFallback()...)
	}
	return models
}

// Embeddings is the model that gives entries their vectors.
type Embeddings struct {
	Model
	MaxTokens int
}

// What can work a role.
const (
	EngineModel    = "model"
	EngineQuote    = "quote"
	EngineCommand  = "command"
	EnginePerson   = "person"
	EngineExternal = "external"
)

// A Rule tells a model what to do in one case.
type Rule struct{ If, Then string }

// A split is in percent of the budget.
type split struct{ Output, instructions, context int }

// Writes says what a role must write.
type Writes struct {
	Kind       string
	Many       int             // at most this many entries; zero means exactly one
	Schema     json.RawMessage // of data, with its keys in the author's order
	Compiled   *jsonschema.Schema
	Words      [2]int // least and most; zeros mean any number
	Headings   []string
	Cite       bool
	CiteGoal   bool // the goal holds text to work on, so it is evidence
	Evidence   bool // citing only the goal, or questions written from it, will not do
	Confidence bool // the model states one
	Keyed      bool // the model names each entry
	VisibleTo  []string
}

// A Tool is one of a team file's tools: a command, a Go function, or an MCP
// server with many.
type Tool struct {
	Name               string
	UseWhen, NeverWhen string
	Repeatable         bool
	Approve            bool
	Deadline           time.Duration // of an approval
	Env                []string
	Timeout            time.Duration

	engine  string // EngineExternal for a Go function
	Command []string
	Input   json.RawMessage

	MCP  *MCPServer // nil for a command
	Only []string   // nil means all that the server has
}

// IsExternal reports whether the tool exists and is a Go function.
func (t *Tool) IsExternal() bool { return t != nil && t.engine == EngineExternal }

// An MCPServer is started by a command, or reached at a URL.
type MCPServer struct {
	Command     []string
	URL, KeyEnv string
}

// BoardTool is the name of the tool that is built in.
const BoardTool = "board"

// Placeholder matches the like of {{draft}}, which stands for the text of the inputs of that kind.
var Placeholder = lazyregexp.New(`\{\{ *([^{} ]+) *\}\}`)

// Placeholders returns the kinds that a quote role's task has placeholders for.
func (r *Role) Placeholders() []string {
	if r.Engine != EngineQuote {
		return nil
	}
	var kinds []string
	for _, match := range Placeholder.FindAllStringSubmatch(r.Task, -1) {
		kinds = append(kinds, match[1])
	}
	return kinds
}

// OnlyEscalates reports whether the role is a quote role whose text always escalates.
func (r *Role) OnlyEscalates() bool {
	return len(r.Placeholders()) > 0 && strings.HasPrefix(r.Task, "CANNOT:")
}

// Structured reports whether the role needs more from a reply than one text.
func (w Writes) Structured() bool { return w.Many > 0 || w.Schema != nil || w.Confidence || w.Keyed }

// Contract is what the role is asked to do, may see and must write.
func (r *Role) Contract() bb.Contract {
	c := r.Writes.Contract()
	c.Task, c.Budget, c.Sees, c.NoSearch, c.NoHistory = r.Task, r.Budget, r.Sees, r.NoSearch, !r.history || r.Engine == EngineQuote
	c.NoWhole, c.Siblings, c.Evidence = r.noWhole || r.Engine == EngineQuote, r.siblings, r.Writes.Evidence
	return c
}

// publish gives the coordinator the role's contract, for a worker or a person who has no team file.
func (r *Role) publish(rule *bb.Role) {
	switch r.Engine {
	case EnginePerson:
		rule.Person = new(r.Writes.Contract())
		rule.Person.Task = r.Task
	case EngineExternal:
		rule.External = new(r.Contract())
	default:
		rule.Output = new(r.Writes.Contract())
	}
}

// Contract is what each entry must satisfy.
func (w Writes) Contract() bb.Contract {
	return bb.Contract{Schema: w.Schema, Words: w.Words, Headings: w.Headings, Cite: w.Cite, Keyed: w.Keyed, Confidence: w.Confidence}
}

// Embeds reports whether the team searches by embeddings as well as by words.
func (t *Team) Embeds() bool { return t != nil && t.Embeddings != nil }

// Layouts returns the different ways in which the team shows sources to a model,
// in the order of its roles and with defaults filled in.
func (t *Team) Layouts() []contextview.Layout {
	var layouts []contextview.Layout
	for _, rule := range t.Declared.Roles {
		r := t.Roles[rule.Name]
		l := contextview.Layout{Format: cmp.Or(r.Layout.Format, contextview.Line), Position: cmp.Or(r.Layout.Position, contextview.First)}
		if r.Engine == EngineModel && !slices.Contains(layouts, l) {
			layouts = append(layouts, l)
		}
	}
	return layouts
}

// WithLayout returns a copy of the team in which every role is shown its sources that way.
func (t Team) WithLayout(layout contextview.Layout) *Team {
	t.Roles = maps.Clone(t.Roles)
	for name, r := range t.Roles {
		t.Roles[name] = new(*r)
		t.Roles[name].Layout = layout
	}
	return &t
}

// RoleNames are in the order of the file.
func (t *Team) RoleNames() []string {
	var names []string
	for _, role := range t.Declared.Roles {
		names = append(names, role.Name)
	}
	return names
}
