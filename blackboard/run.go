package blackboard

import "time"

// RunState says whether a run has ended, and how.
type RunState string

// A run is in the first of these states that fits.
const (
	RunCancelled RunState = "cancelled"
	RunLimit     RunState = "limit" // stopped by one of its Limits
	RunRunning   RunState = "running"
	RunWaiting   RunState = "waiting" // only a person's answer or approval is outstanding
	RunPartial   RunState = "partial" // it has a result, but a task failed or escalated
	RunDone      RunState = "done"
	RunFailed    RunState = "failed"    // no result, and a task failed
	RunEscalated RunState = "escalated" // no result, and a role said why it cannot
	RunStalled   RunState = "stalled"   // nothing went wrong, yet nobody wrote the result
)

// A Run is a parentless entry that woke a role, and all that descends from it.
type Run struct {
	ID     EntryID  `json:"id"`
	Board  string   `json:"board"`
	Scope  string   `json:"scope,omitempty"`
	Team   string   `json:"team"`
	Rules  string   `json:"rules"` // the digest of the rules it started with
	State  RunState `json:"state"`
	Reason string   `json:"reason"`
	Result EntryID  `json:"result,omitzero"` // the newest entry of the team's result kind

	Tasks     int `json:"tasks"`
	Open      int `json:"open"` // tasks not yet finished
	Leased    int `json:"leased"`
	Gathering int `json:"gathering"`
	Waiting   int `json:"waiting"` // for a person
	Failed    int `json:"failed"`
	Escalated int `json:"escalated"`

	Unwoken []EntryID `json:"unwoken,omitempty"` // entries whose tasks a limit prevented; a retry makes them

	Usage    Usage `json:"usage"`
	Reserved Usage `json:"reserved,omitzero"` // for calls in flight

	Started time.Time     `json:"started"`
	Updated time.Time     `json:"updated"`
	Worked  time.Duration `json:"worked"` // with at least one task leased, up to Updated
}

// Ended reports whether the run has no task open. Only a retry or a reply reopens it.
// A run that is waiting has not ended, though no agent can take it further.
func (r Run) Ended() bool { return r.State != RunRunning && r.State != RunWaiting }

// Usage is what model calls have spent.
type Usage struct {
	Calls            int `json:"calls"`
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// Unreported are tokens charged beyond a server's count that was plainly made up.
	Unreported int     `json:"unreported_tokens,omitempty"`
	Cost       float64 `json:"cost,omitempty"`
}

// Tokens is the figure that Limits.Tokens caps.
func (u Usage) Tokens() int { return u.PromptTokens + u.CompletionTokens + u.Unreported }
