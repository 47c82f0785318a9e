package roles

import (
	"encoding/json"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

// A Team is a team file that has been read and checked.
type Team struct {
	rules blackboard.Rules
	dir   string // where relative paths start
	roles map[string]*role
	tools map[string]*tool

	embeddings *embeddings // nil if search is by words alone

	// The file as written, for Lint.
	tree   *node
	posted []string // kinds that come from outside the team
}

// Rules returns the part of the team that a coordinator needs.
func (t *Team) Rules() blackboard.Rules { return t.rules.WithDefaults() }

// Limits returns the limits as the team file sets them, with zero where it leaves
// the default.
func (t *Team) Limits() blackboard.Limits { return t.rules.Limits }

// A role is what an agent needs to work a task, with every default filled in.
type role struct {
	name string

	// Exactly one of these works the role.
	engine  string // one of the engine constants
	command []string
	model   model

	env     []string      // variables that a command gets beyond the basics
	timeout time.Duration // of one run of a command

	is          string
	doesNot     []string
	constraints []string
	rules       []rule
	task        string

	sees    []string // kinds that search may bring in; nil means all but system entries
	blind   bool     // sees.kinds is empty: nothing is searched
	history bool
	layout  contextview.Layout
	budget  int
	split   split
	writes  writes

	tools       []string // by name
	turns       int
	remindEvery int

	condense helper
	check    *check // nil if there is none
}

// A helper is the model and budget of calls that are made on a role's behalf.
type helper struct {
	model  model
	budget int
}

type check struct {
	helper
	grounded, compliant bool
	minConfidence       float64
	revisions           int
}

// models are all that the role may call.
func (r *role) models() []model {
	switch {
	case r.engine != engineModel:
		return nil
	case r.check == nil:
		return []model{r.model, r.condense.model}
	}
	return []model{r.model, r.condense.model, r.check.model}
}

type embeddings struct {
	model
	maxTokens int
}

const (
	engineModel    = "model"
	engineQuote    = "quote"
	engineCommand  = "command"
	enginePerson   = "person"
	engineExternal = "external"
)

type model struct {
	name        string
	baseURL     string
	apiKeyEnv   string
	tokenizer   string
	timeout     time.Duration
	temperature *float64
	price       price

	provider, format, apiVersion string
	stream                       bool
}

// A price is per million tokens.
type price struct{ input, output float64 }

type rule struct{ If, Then string }

// A split is in percent of the budget.
type split struct{ output, instructions, context int }

type writes struct {
	kind       string
	many       int             // at most this many entries; zero means exactly one
	schema     json.RawMessage // of data, with its keys in the author's order
	compiled   *jsonschema.Schema
	words      [2]int // least and most; zeros mean any number
	headings   []string
	cite       bool
	confidence bool // the model states one
	keyed      bool // the model names each entry
	visibleTo  []string
}
