// Package teamtest tests a team with no model, key or side effect. A case runs on a coordinator of
// its own with the real agent, and a script takes the place of models, tools, programs and people.
package teamtest

import (
	"cmp"
	"encoding/json"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// The types in this file are the format of a case file, which docs/guides/testing.md describes.
// A field tagged "short" is the one that a plain text in place of the mapping sets.

type caseFile struct {
	position
	Team  string     `yaml:"team"`
	Cases []testCase `yaml:"cases"`
}

type testCase struct {
	position
	Name   string      `yaml:"name"`
	Date   time.Time   `yaml:"date"`
	Server modelServer `yaml:"server"`

	Goal       entry    `yaml:"goal"`
	Docs       string   `yaml:"docs"`
	Each       []string `yaml:"each"`
	Entries    []entry  `yaml:"entries"`
	Earlier    []turn   `yaml:"earlier"`
	Items      []item   `yaml:"items"`
	Unreadable []string `yaml:"unreadable"`

	MCP     map[string][]definition `yaml:"mcp"`
	Replies map[string][]reply      `yaml:"replies"` // by role, or by role and helper as in "writer.check"
	Tools   map[string][]toolResult `yaml:"tools"`
	People  map[string][]answer     `yaml:"people"`

	Expect expectation `yaml:"expect"`
}

// A modelServer says how the model's server differs from our count, which decides what fits a view.
type modelServer struct {
	TokenRatio float64 `yaml:"token_ratio"`
	Window     int     `yaml:"window"`
}

type entry struct {
	position
	Name       string          `yaml:"name"`
	Board      string          `yaml:"board"`
	Kind       string          `yaml:"kind"`
	Key        string          `yaml:"key"`
	Scope      string          `yaml:"scope"`
	Author     string          `yaml:"author"`
	Time       time.Time       `yaml:"time"`
	Title      string          `yaml:"title"`
	Source     string          `yaml:"source"`
	Part       string          `yaml:"part"`
	Unit       string          `yaml:"unit"`
	Line       int             `yaml:"line"`
	EndLine    int             `yaml:"end_line"`
	Order      int             `yaml:"order"`
	Tags       []string        `yaml:"tags"`
	Pinned     bool            `yaml:"pinned"`
	VisibleTo  []string        `yaml:"visible_to"`
	Confidence *float64        `yaml:"confidence"`
	Text       string          `yaml:"text,short"`
	Data       json.RawMessage `yaml:"data"`
}

// onBoard returns the entry as it is posted. It has the given kind unless it names its own.
func (e entry) onBoard(kind string) bb.Entry {
	return bb.Entry{
		Board: cmp.Or(e.Board, caseBoard), Kind: cmp.Or(e.Kind, kind), Key: e.Key, Scope: e.Scope, Author: e.Author, Time: e.Time,
		Title: e.Title, Source: e.Source, Part: e.Part, Unit: e.Unit, Line: e.Line, EndLine: e.EndLine, Order: e.Order,
		Tags: e.Tags, Pinned: e.Pinned, VisibleTo: e.VisibleTo, Confidence: e.Confidence, Text: e.Text, Data: e.Data,
	}
}

// A turn is an earlier run on the case's board.
type turn struct {
	Goal   entry  `yaml:"goal"`
	Result *entry `yaml:"result"`
}

type item struct {
	entry
	Passages []entry `yaml:"passages"`
}

// A definition is a tool of an MCP server.
type definition struct {
	Name  string          `yaml:"name,short"`
	Input json.RawMessage `yaml:"input"`
}

// A cue says when a line of the script is used.
type cue struct {
	position
	For    string `yaml:"for"` // words for the entry that woke the task
	Repeat bool   `yaml:"repeat"`
}

func (c cue) when() cue { return c }

type reply struct {
	cue
	Text    string     `yaml:"text,short"`
	Entries []output   `yaml:"entries"` // nil if not given, and empty to decline
	Cannot  string     `yaml:"cannot"`
	Calls   []toolCall `yaml:"calls"`
	Pass    *bool      `yaml:"pass"`
	Fault   llm.Class  `yaml:"fault"`
	Error   string     `yaml:"error"`
	Final   bool       `yaml:"final"`
}

// faults are the failures of a call that the agent answers with another request.
var faults = []llm.Class{llm.CutOff, llm.Empty, llm.NoTools}

type output struct {
	Key        string          `yaml:"key" json:"key,omitempty"`
	Title      string          `yaml:"title" json:"title,omitempty"`
	Tags       []string        `yaml:"tags" json:"tags,omitempty"`
	Text       string          `yaml:"text,short" json:"text"`
	Data       json.RawMessage `yaml:"data" json:"data,omitempty"`
	Cites      []string        `yaml:"cites" json:"cites,omitempty"`
	Confidence *float64        `yaml:"confidence" json:"confidence,omitempty"`
}

type toolCall struct {
	Tool      string          `yaml:"tool,short"`
	Arguments json.RawMessage `yaml:"arguments"` // a string is sent as it is, valid or not
}

type toolResult struct {
	cue
	Role      string          `yaml:"role"`
	Arguments json.RawMessage `yaml:"arguments"`
	Result    string          `yaml:"result,short"`
	Error     string          `yaml:"error"`
	Unknown   string          `yaml:"unknown"`
}

type answer struct {
	cue
	Retry   bool  `yaml:"retry"` // a task that has failed
	Approve *bool `yaml:"approve"`

	AsResult bool            `yaml:"as_result"`
	Text     string          `yaml:"text,short"`
	Data     json.RawMessage `yaml:"data"`
}

type expectation struct {
	position
	State   bb.RunState       `yaml:"state"`
	Reason  string            `yaml:"reason"`
	Roles   tally             `yaml:"roles"`
	Tools   tally             `yaml:"tools"`
	Result  *entryCondition   `yaml:"result"`
	Outputs []outputCondition `yaml:"outputs"`
	Views   []viewCondition   `yaml:"views"`
}

var restingStates = []bb.RunState{bb.RunDone, bb.RunPartial, bb.RunWaiting, bb.RunEscalated, bb.RunFailed, bb.RunStalled, bb.RunLimit}

// A tally counts runs by name. Written as a list, it has anyCount for each.
type tally map[string]int

const anyCount = -1

type textCondition struct {
	Contains []string `yaml:"contains"`
	Lacks    []string `yaml:"lacks"`
	Matches  string   `yaml:"matches"`
}

type entryCondition struct {
	position
	Equals *string `yaml:"equals,short"`
	textCondition
	Data  json.RawMessage `yaml:"data"`
	Cites []string        `yaml:"cites"`
}

type outputCondition struct {
	Role string `yaml:"role"`
	For  string `yaml:"for"`
	entryCondition
}

type viewCondition struct {
	position
	Role string `yaml:"role"` // as in replies
	For  string `yaml:"for"`
	textCondition
	Holds []string `yaml:"holds"`
	Omits []string `yaml:"omits"`
}
