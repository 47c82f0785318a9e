package blackboard

import (
	"encoding/json"
	"fmt"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// Kinds that Chilpan itself gives a meaning to.
const (
	KindGoal     = "goal"     // what a run from the command line starts with
	KindItem     = "item"     // one file, row or line of a run over many
	KindPassage  = "passage"  // a piece of an imported document
	KindPlaybook = "playbook" // enters the system layer of the roles that it is visible to

	// System entries.
	KindNotice     = "notice"    // a task failed or escalated, or a gather lacks something
	KindEpisode    = "episode"   // a summary of older history, shared by all tasks
	KindDigest     = "digest"    // a summary of one task's inputs, for that task alone
	KindVerdict    = "verdict"   // what a check made of an output
	KindToolCall   = "tool_call" // a tool is about to be run
	KindToolResult = "tool_result"
	KindApproval   = "approval" // a tool call waits for a person; its data is an Approval
	KindDecision   = "decision" // what the person made of it; its data is a Decision
	KindGuidance   = "guidance" // a person's reply to an escalation
)

// MaxEntryBytes bounds an entry's text, data, tags and roles together.
const MaxEntryBytes = 4 << 20

const (
	maxLabelBytes = 1024 // a key, scope, author, title, source or tag
	maxListed     = 100_000
	maxCites      = 1_000_000 // so that an output can cite all that a gather of the largest batch was given
	maxNesting    = 100       // of data; decoders have limits, and answers wrap an entry in more
)

// An Entry is one record on a board. Its content never changes, though a passage's [Position] follows its file.
type Entry struct {
	ID     EntryID   `json:"id,omitzero"`
	Board  string    `json:"board,omitempty"`
	Kind   string    `json:"kind"`
	Text   string    `json:"text"`
	Author string    `json:"author,omitempty"`
	Time   time.Time `json:"time,omitzero"` // when it was written, unless given

	Data    json.RawMessage `json:"data,omitempty"` // shown and searched like Text
	Title   string          `json:"title,omitempty"`
	Source  string          `json:"source,omitempty"` // the file or conversation it is part of
	Part    string          `json:"part,omitempty"`   // of Source, as in "sheet Costs" or "attachment terms.pdf"
	Line    int             `json:"line,omitempty"`   // where in Source, or its Part, it starts, from 1
	EndLine int             `json:"end_line,omitempty"`
	Unit    string          `json:"unit,omitempty"`  // what Line and EndLine count if not lines, such as UnitPage
	Order   int             `json:"order,omitempty"` // its place among the passages of Source, from 1, since several may share a Line
	Tags    []string        `json:"tags,omitempty"`

	// Key names the entry within its board and scope. Writing it again makes
	// the next Version and replaces this one.
	Key     string `json:"key,omitempty"`
	Version int    `json:"version,omitempty"`

	Scope      string    `json:"scope,omitempty"` // inherited from Parent
	Parent     EntryID   `json:"parent,omitzero"`
	Cites      []EntryID `json:"cites,omitempty"`
	Confidence *float64  `json:"confidence,omitempty"` // from 0 to 1
	Pinned     bool      `json:"pinned,omitempty"`     // is in every view that may see it
	VisibleTo  []string  `json:"visible_to,omitempty"` // roles; none means all
	System     bool      `json:"system,omitempty"`     // wakes nobody and is not gathered

	// The coordinator sets these, like ID and Version.
	Run        EntryID   `json:"run,omitzero"`
	Task       TaskID    `json:"task,omitzero"`     // the task that wrote it
	Covers     []EntryID `json:"covers,omitempty"`  // what an episode or a digest stands for
	Seq        uint64    `json:"seq,omitempty"`     // the change that wrote it
	Corrects   EntryID   `json:"corrects,omitzero"` // the output of Task that a person, its Author, replaced with it
	Ended      uint64    `json:"ended,omitempty"`   // the change that replaced or retracted it
	ReplacedBy EntryID   `json:"replaced_by,omitzero"`
	Retracted  bool      `json:"retracted,omitempty"`
	Removed    bool      `json:"removed,omitempty"` // it was retracted because its file, or the rerun of its run, no longer holds it
}

// Current reports whether the entry is neither replaced nor retracted. Only
// current entries reach views.
func (e Entry) Current() bool { return e.ReplacedBy == 0 && !e.Retracted }

// Content is the entry's text followed by its data, as views show it.
func (e Entry) Content() string {
	if len(e.Data) == 0 {
		return e.Text
	}
	return strings.TrimSpace(e.Text + " " + plainjson.Readable(e.Data))
}

// Validate reports the first field that a coordinator would refuse, short of
// the board's name and of links to other entries.
func (e Entry) Validate() error {
	size := len(e.Text) + len(e.Data)
	for _, role := range e.VisibleTo {
		size += len(role)
		if err := CheckName("role", role); err != nil {
			return err
		}
	}
	labels := [][2]string{{"key", e.Key}, {"scope", e.Scope}, {"author", e.Author}, {"title", e.Title}, {"source", e.Source}, {"part", e.Part}, {"unit", e.Unit}}
	for _, tag := range e.Tags {
		size += len(tag)
		labels = append(labels, [2]string{"tag", tag})
	}
	for _, label := range labels {
		what, text := label[0], label[1]
		if len(text) > maxLabelBytes || !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl) {
			return ErrInvalid.With("%s %.40q must be one line of text, at most %d bytes long", what, text, maxLabelBytes)
		}
	}
	if _, err := e.Time.MarshalText(); err != nil { // Go reads some times that it cannot write
		return ErrInvalid.With("the entry's time %s has a year or zone that RFC 3339 does not allow", e.Time)
	}
	switch {
	case size > MaxEntryBytes:
		return ErrInvalid.With("the entry holds %d bytes, and the limit is %d; import it as a document instead", size, MaxEntryBytes)
	case !utf8.ValidString(e.Text):
		return ErrInvalid.With("the entry's text is not valid UTF-8")
	case len(e.Data) > 0 && (!json.Valid(e.Data) || !utf8.Valid(e.Data)):
		return ErrInvalid.With("the entry's data is not valid JSON: %.60q", e.Data)
	case plainjson.Nesting(e.Data) > maxNesting:
		return ErrInvalid.With("the entry's data is nested more than %d deep", maxNesting)
	case e.Confidence != nil && !(*e.Confidence >= 0 && *e.Confidence <= 1):
		return ErrInvalid.With("confidence %v is not between 0 and 1", *e.Confidence)
	case len(e.Cites) > maxCites:
		return ErrInvalid.With("an entry lists at most %d citations", maxCites)
	case max(len(e.Tags), len(e.VisibleTo)) > maxListed:
		return ErrInvalid.With("an entry lists at most %d tags or roles", maxListed)
	}
	return CheckName("kind", e.Kind)
}

// Names become tokens of NATS subjects, so they hold no dot, space or wildcard.
func isName(name string) bool {
	for i, r := range name {
		if !unicode.IsLetter(r) && !unicode.IsNumber(r) && (i == 0 || !unicode.IsMark(r) && r != '_' && r != '-') {
			return false
		}
	}
	return name != "" && utf8.RuneCountInString(name) <= 64
}

// CheckName reports whether name will do for a space, board, kind, team or
// role. The message calls it a what.
func CheckName(what, name string) error {
	if isName(name) {
		return nil
	}
	return ErrInvalid.With(`%s %.80q must be 1 to 64 letters, digits, "-" or "_", starting with a letter or digit`, what, name)
}

// A Reader sees the entries of its scope, unless their VisibleTo leaves its role out. In a scope,
// it also sees unscoped entries that are keyed, pinned, outside any run, or in its own Run.
// The zero Reader sees the entries that have no scope and no VisibleTo.
type Reader struct {
	Scope string  `json:"scope,omitempty"`
	Role  string  `json:"role,omitempty"`
	Run   EntryID `json:"run,omitzero"`
}

// A Board is a named, ordered set of entries. Its first write creates it.
type Board struct {
	Name    string    `json:"id"`
	Entries int       `json:"entries"` // current ones
	Runs    int       `json:"runs"`
	Team    string    `json:"team,omitempty"`  // the attached team
	Rules   string    `json:"rules,omitempty"` // the digest of its rules
	Since   uint64    `json:"since,omitempty"` // the latest change before those rules were attached
	Updated time.Time `json:"updated"`

	RequireScope bool `json:"require_scope,omitempty"` // see [Client.RequireScope]
}

// Units that an entry's Line and EndLine count in a source that has no lines to
// speak of.
const (
	UnitPage      = "page"
	UnitRow       = "row"
	UnitParagraph = "paragraph"
	UnitSlide     = "slide"
	UnitCell      = "cell" // of a notebook
)

// Place says where the entry came from, as in "guide.md:12-18", "terms.pdf page 3"
// or "budget.xlsx sheet Costs row 7".
func (e Entry) Place() string {
	if e.Part != "" {
		e.Source += " " + e.Part
	}
	span, plural := fmt.Sprint(e.Line), ""
	if e.EndLine > e.Line {
		span, plural = fmt.Sprintf("%d-%d", e.Line, e.EndLine), "s"
	}
	switch {
	case e.Line == 0:
		return e.Source
	case e.Unit == "":
		return e.Source + ":" + span
	}
	return e.Source + " " + e.Unit + plural + " " + span
}
