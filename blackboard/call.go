package blackboard

import "time"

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
	ID      CallID    `json:"id,omitzero"`
	Board   string    `json:"board"`
	Run     EntryID   `json:"run,omitzero"`
	Task    TaskID    `json:"task,omitzero"`
	Role    string    `json:"role"`
	Purpose string    `json:"purpose"` // such as task or repair
	Model   string    `json:"model"`
	State   CallState `json:"state"`
	Reason  string    `json:"reason,omitempty"`

	Budget   int   `json:"budget"`
	Reserved Usage `json:"reserved"` // the prompt as the server should count it, and the cap on the reply
	Usage    Usage `json:"usage"`    // as the server reported it, or as reserved

	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished,omitzero"`
}

// A Receipt is a call with all that the model saw and said, and what it did not see.
type Receipt struct {
	Call
	Seq      uint64         `json:"seq"` // the board as the view read it
	Query    string         `json:"query,omitempty"`
	Tokens   int            `json:"tokens"` // of the prompt, by our counter
	Scale    float64        `json:"scale"`  // how much more the server was expected to count
	Layers   map[string]int `json:"layers"` // tokens
	Included []Placement    `json:"included"`
	Omitted  []Placement    `json:"omitted"`
	Notes    []string       `json:"notes,omitempty"` // what went less than well in making the view
	Request  string         `json:"request"`         // the exact body sent
	Reply    string         `json:"reply"`           // the exact body received

	Pruned bool `json:"pruned,omitempty"` // only the Call is left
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

// A Settlement reports how a call ended.
type Settlement struct {
	Call   CallID    `json:"call"`
	State  CallState `json:"state"`
	Reason string    `json:"reason,omitempty"`
	Usage  Usage     `json:"usage"`
	Reply  string    `json:"reply,omitempty"`
}
