// Package contextview fits a prompt into a token budget, and accounts for what
// it kept, cut and left out.
//
// It does no I/O and knows nothing of boards or models: give it items, a
// [Counter] and a budget. The same input always gives the same bytes.
//
// A model attends most to the two ends of its context, so the order is fixed.
// The system message holds the instructions. The user message holds memory,
// then sources, then the task, then the output format.
package contextview

import "fmt"

// A Counter counts the tokens of a text. If it has a quicker way to tell that a text is
// too long, as a method Exceeds(text string, limit int) bool, that is asked first.
type Counter interface {
	Count(text string) int
}

// CounterFunc makes a [Counter] of any tokenizer's function.
type CounterFunc func(text string) int

// Count calls f.
func (f CounterFunc) Count(text string) int { return f(text) }

// A Layer is one part of a view.
type Layer string

// The layers, in the order that they stand.
const (
	System  Layer = "system"
	Memory  Layer = "memory"
	Sources Layer = "sources"
	Task    Layer = "task"
	Output  Layer = "output"
)

// An Item is something that a view may show. It is data: whatever its fields
// hold, it cannot pass for another item, a section or a chat control token.
type Item struct {
	ID    string // what a reply cites
	Label string // what a reader needs ahead of the text, such as author and file
	Text  string
	// Score, from 0 to 1, and Why say what brought a retrieved item in. They are for the
	// account. The prompt has neither, since a model copies them into its reply.
	Score float64
	Why   string
	// Sources with the same Document, if they have one, stand together, by rising Order.
	Document string
	Order    int64
	// Verbatim keeps all the white space of Text, as code needs. Unless the text is one
	// trimmed line, it then stands between fences, and its lines are not quoted.
	Verbatim bool
}

// A Request is all that a view could hold. An item that appears twice is shown once.
type Request struct {
	Budget   int // for the messages, the overhead and the reply together
	Reply    int // kept free for the reply
	Overhead int // taken by what surrounds the messages: framing, tools, schema

	Layout Layout

	// The instructions are trusted, and shown whole.
	System   string
	Task     string
	Reminder string // follows Entry, so that the constraints come last
	Output   string
	// Remark, if set, returns what to tell the model about the view, such as what it lacks.
	// That follows Task. It is given the view's account, and no text.
	Remark func(View) string

	// These are shown whole, or Build fails with an Overflow.
	Entry  *Item // what the task is about
	Pinned []Item
	Inputs []Item

	// These share what is left. History may take half, and whatever Retrieved
	// does not need.
	History   []Item // oldest first; the newest are kept
	Retrieved []Item // best first; the best are kept
}

// A View is a prompt and its account.
type View struct {
	System string
	User   string
	Tokens int // of System and User
	Shared int // the room that History and Retrieved had between them

	Layers   map[Layer]int // tokens, each layer counted alone
	Included []Placement   // in the order shown
	Omitted  []Placement
}

// A Placement says what became of one item.
type Placement struct {
	ID     string
	Layer  Layer
	Score  float64
	Tokens int // zero for an omitted item
	Cut    bool
	Reason string
}

// An Overflow means that something which must be shown whole does not fit.
type Overflow struct {
	Part Part
	Need int // tokens that the part takes
	Room int // tokens that were left for it
}

// A Part is a group of things that must be shown whole.
type Part string

// The parts, in the order that they are given room.
const (
	Instructions Part = "the instructions"
	Pinned       Part = "the pinned entries"
	Inputs       Part = "the inputs" // with the Entry
)

func (o *Overflow) Error() string {
	return fmt.Sprintf("%s need %d tokens, and there is room for %d", o.Part, o.Need, max(o.Room, 0))
}
