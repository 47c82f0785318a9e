package blackboard

import (
	"encoding/json"
	"time"
)

// CallState says what became of a model request.
type CallState string

// A call is stored as sent before it leaves the agent.
const (
	CallSent     CallState = "sent"
	CallDone     CallState = "done"
	CallRejected CallState = "rejected" // the model answered, and the answer was not valid
	CallFailed   CallState = "failed"
	CallLost     CallState = "lost" // its lease ended first, so it is charged in full
)

// A Call is one model request.
type Call struct {
	ID       CallID    `json:"id,omitzero"`
	Board    string    `json:"board"`
	Run      EntryID   `json:"run,omitzero"`
	Task     TaskID    `json:"task,omitzero"`
	Token    uint64    `json:"token,omitempty"` // of the lease that it was made under
	Role     string    `json:"role"`
	Purpose  string    `json:"purpose"` // such as task or repair
	Model    string    `json:"model"`
	Endpoint string    `json:"endpoint,omitempty"` // a digest of the model's base URL
	State    CallState `json:"state"`
	Reason   string    `json:"reason,omitempty"`

	Budget   int   `json:"budget"`
	Reserved Usage `json:"reserved"` // the prompt as the server should count it, and the cap on the reply with its allowance for reasoning
	Usage    Usage `json:"usage"`    // as the server reported it, or as reserved

	// Fingerprint is the same for requests to one model that differ only in entry ids and the line numbers in labels.
	Fingerprint string `json:"fingerprint,omitempty"`
	// Reuses is the call of an earlier run whose reply answered this one. Nothing was sent or charged.
	Reuses CallID `json:"reuses,omitzero"`
	Saved  Usage  `json:"saved,omitzero"` // what that reply had cost

	// Erased says that its task read or wrote an entry that has been erased. Its receipt is then
	// blank and marked as Pruned, and if the task went with the entry, Task is zero.
	Erased bool `json:"erased,omitempty"`

	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
}

// A Receipt is a call with all that the model saw and said, and what it did not see.
type Receipt struct {
	Call
	Seq      uint64         `json:"seq"` // the board as the view read it
	Query    string         `json:"query,omitempty"`
	Reach    Reach          `json:"reach,omitzero"`
	Tokens   int            `json:"tokens"`           // of the prompt, by our counter
	Scale    float64        `json:"scale"`            // how much more the server was expected to count
	Window   int            `json:"window,omitempty"` // the server's, if it had proved small
	Slack    int            `json:"slack,omitempty"`  // tokens given up after the server had counted a larger view
	Reads    []Read         `json:"reads,omitempty"`  // of the board, since the task's last call
	Layers   map[string]int `json:"layers"`           // tokens
	Included []Placement    `json:"included"`
	Omitted  []Placement    `json:"omitted"`
	Notes    []string       `json:"notes,omitempty"` // what went less than well in making the request
	Request  string         `json:"request"`         // the exact body sent
	Response

	// ReturnedReasoning is the tokens of the model's own reasoning that went back with its tool calls.
	// They are in the prompt beyond Tokens, and no part of the budget.
	ReturnedReasoning int `json:"returned_reasoning,omitempty"`
	// Fallback is the place in model.fallback, from 1, of the model that was asked. It is 0 for the role's own.
	Fallback int `json:"fallback,omitempty"`
	// Unpriced says that the model had no price, so that the call's cost is not known.
	Unpriced bool `json:"unpriced,omitempty"`
	// Adaptations has the form of each parameter that was changed to suit the server. Notes says the same in words.
	Adaptations map[string]string `json:"adaptations,omitempty"`

	// IDs are those of the entries that the request names, in order, and Lines where the sources among them start.
	IDs   []EntryID `json:"ids,omitempty"`
	Lines []int     `json:"lines,omitempty"`

	// Siblings are the entries whose starts the request lists, without their ids.
	Siblings []EntryID `json:"siblings,omitempty"`
	// NamedBy are the entries that gave their names to the tables and columns that the request lists.
	NamedBy []EntryID `json:"named_by,omitempty"`

	Pruned bool `json:"pruned,omitempty"` // only the Call is left, and as IDs the sources that it was shown
}

// A Response is what came back from a model.
type Response struct {
	Reply     string          `json:"reply"`          // the exact body received
	Text      string          `json:"text,omitempty"` // the answer in it
	ToolCalls json.RawMessage `json:"tool_calls,omitempty"`
	Failure   string          `json:"failure,omitempty"` // such as cut_off or rate_limited
}

// A Read is what it takes to read the board again just as a task once did.
type Read struct {
	Seq    uint64    `json:"seq"`
	Vector []float32 `json:"vector,omitempty"` // of the query
}

// A Reach says what a view searched for, beyond its pinned entries and inputs.
type Reach struct {
	Kinds     []string `json:"kinds,omitempty"` // those searched; none means all but system entries
	Limit     int      `json:"limit"`           // the most hits asked for; negative if nothing was searched
	Hits      int      `json:"hits"`            // how many search offered
	NoHistory bool     `json:"no_history,omitempty"`
}

// A Placement says what a view did with one entry, and why.
type Placement struct {
	ID     EntryID `json:"id"`
	Key    string  `json:"key"`
	Layer  string  `json:"layer,omitempty"`
	Score  float64 `json:"score"`
	Tokens int     `json:"tokens"`
	Cut    bool    `json:"cut"`
	Reason string  `json:"reason"` // what brought it in, or kept it out
}
