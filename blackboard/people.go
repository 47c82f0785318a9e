package blackboard

import (
	"context"
	"encoding/json"
	"time"
	"unicode/utf8"

	"github.com/chilpan/chilpan/internal/lib/wire"
)

// AskReason says why a task needs a person.
type AskReason string

// The reasons for an [Ask].
const (
	AskPerson     AskReason = "person"     // a person works the role; the reply is its output
	AskApproval   AskReason = "approval"   // a tool may run only with approval
	AskEscalation AskReason = "escalation" // the role said why it cannot; the reply retries it
	AskUnknown    AskReason = "unknown"    // a tool call may have taken effect, and only a person can find out
)

// An Ask is one item of the inbox: a task that needs a person.
type Ask struct {
	ID     TaskID    `json:"id"`
	Board  string    `json:"board"`
	Run    EntryID   `json:"run"`
	Role   string    `json:"role"`
	Reason AskReason `json:"reason"`
	Text   string    `json:"text"`  // the role's task, what needs approval, or why the role cannot
	Entry  Entry     `json:"entry"` // the one that woke the role
	Since  time.Time `json:"since"`
	Token  uint64    `json:"token"` // changes when the task asks again, or another turn makes its call

	Deadline time.Time `json:"deadline,omitzero"` // when it escalates, or its call is refused
	Item     string    `json:"item,omitempty"`    // the place of the item that Entry is, or is beneath

	// Later has what the customer has said since: the newest 20 messages, oldest first, each cut to 2,000 bytes.
	Later     []Entry `json:"later,omitempty"`
	MoreLater bool    `json:"more_later,omitempty"` // there are more, before those

	// For a person's role, even once it has escalated at its deadline.
	Inputs []EntryID       `json:"inputs,omitempty"` // what a model in its place would be given
	Writes string          `json:"writes,omitempty"` // the kind that the reply becomes
	Schema json.RawMessage `json:"schema,omitempty"` // what the reply's data must satisfy

	// OutputSchema, of an escalation or an approval, is what data must satisfy to become the role's output.
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`

	// For an approval, and for a call whose outcome is unknown.
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Key       string          `json:"key,omitempty"` // the call's idempotency key
	// MayHaveRun says why the call may have taken effect already. An approval has it
	// only if the board has since been restored from a backup.
	MayHaveRun string `json:"may_have_run,omitempty"`
	// RanBefore is the tool_call entry of another turn that has made the same call.
	RanBefore EntryID `json:"ran_before,omitzero"`
	// RanBeforeUnconfirmed says that the tool never reported success for that call, so it may have had no effect.
	RanBeforeUnconfirmed bool `json:"ran_before_unconfirmed,omitempty"`
	// Stopped says that the task was cancelled during the call, so the call cannot be approved.
	Stopped bool `json:"stopped,omitempty"`
}

// A PastAsk says how an [Ask] left the inbox.
type PastAsk struct {
	Token uint64 `json:"token"` // the task's, at the time
	// End is approved, refused, reported (a call's outcome), answered, as_result, guided (a reply to an
	// escalation) or dismissed. If nobody replied, it is expired, cancelled or restarted.
	End  string  `json:"end"`
	By   string  `json:"by,omitempty"`
	Call EntryID `json:"call,omitzero"` // the approval or tool_call entry that it was about
}

// A Reply answers an [Ask]. To a call that may have run, a text with no Approve is its
// real outcome, and approving runs it again with the same key.
type Reply struct {
	Task    TaskID          `json:"task"`
	Text    string          `json:"text,omitempty"` // with a refusal, the reason that the model is given
	Data    json.RawMessage `json:"data,omitempty"`
	Approve *bool           `json:"approve,omitempty"` // an approval needs it; false also dismisses an escalation
	Author  string          `json:"author,omitempty"`  // default: user

	// AsResult makes the text and data the role's output, under the Author's name. An escalated task is then
	// not retried, and a call that waits for approval is not run.
	AsResult bool `json:"as_result,omitempty"`

	// Token, if set, is that of the ask which the person read. The reply is then
	// refused if the task has since asked something else.
	Token uint64 `json:"token,omitempty"`
}

// A Retry names what to run again.
type Retry struct {
	Run    EntryID `json:"run,omitzero"`    // all its failed tasks
	Task   TaskID  `json:"task,omitzero"`   // or this one alone, failed or escalated
	Limits Limits  `json:"limits,omitzero"` // those that are higher than the run's replace them
}

// Inbox lists what waits for a person on the filter's board or run, oldest task first.
func (c *Client) Inbox(ctx context.Context, f Filter) ([]Ask, error) {
	var asks []Ask
	for ask, err := range list[Ask](ctx, c, wire.Inbox, f) {
		if err != nil {
			return nil, err
		}
		asks = append(asks, ask)
	}
	return asks, nil
}

// Reply answers one ask, and returns its task. If the task asks nothing now, as
// when someone else has answered first, the error is an [ErrConflict] that says what happened.
func (c *Client) Reply(ctx context.Context, r Reply) (Task, error) {
	switch { // before JSON could turn bad bytes into U+FFFD
	case !utf8.ValidString(r.Text):
		return Task{}, ErrInvalid.With("the reply's text is not valid UTF-8")
	case len(r.Data) > 0 && !json.Valid(r.Data):
		return Task{}, ErrInvalid.With("the reply's data is not valid JSON: %.60q", r.Data)
	}
	return ask[Task](ctx, c, wire.Reply, r)
}

// Retry runs failed tasks again, and those that a limit cancelled. Finished
// work is kept, but the gathers above those tasks run again, and what they had
// produced is retracted.
func (c *Client) Retry(ctx context.Context, r Retry) (Run, error) {
	return ask[Run](ctx, c, wire.Retry, r)
}

// A Correction replaces one output of a role. Whichever of Text and Data is left out stays as it was.
type Correction struct {
	Entry  EntryID         `json:"entry"`
	Text   string          `json:"text,omitempty"`
	Data   json.RawMessage `json:"data,omitempty"`
	Author string          `json:"author,omitempty"` // default: user
	// Writes is what the role must write, for a run whose rules are too old to say.
	Writes *Contract `json:"writes,omitempty"`
}

// Correct writes a person's version of an output, which stays in history, and returns the new entry. It reopens
// the run as [Client.Retry] does: what stood on the old entry is retracted, and agents do that work again.
func (c *Client) Correct(ctx context.Context, correction Correction) (Entry, error) {
	if err := (Entry{Kind: "correction", Text: correction.Text, Data: correction.Data, Author: correction.Author}).Validate(); err != nil {
		return Entry{}, err // before JSON could turn bad bytes into U+FFFD
	}
	return ask[Entry](ctx, c, wire.Correct, correction)
}
