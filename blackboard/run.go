package blackboard

import "time"

// TaskState says where a task is in its life.
type TaskState string

// The first six states are open, and the rest are final.
const (
	TaskGathering TaskState = "gathering" // waits for the work beneath its entry
	TaskQueued    TaskState = "queued"    // waits for its run's turn; see [Serial]
	TaskReady     TaskState = "ready"
	TaskLeased    TaskState = "leased"
	TaskRetrying  TaskState = "retrying" // backs off after a failed attempt
	TaskWaiting   TaskState = "waiting"  // for a person's answer or approval
	TaskDone      TaskState = "done"
	TaskFailed    TaskState = "failed"
	TaskEscalated TaskState = "escalated"
	TaskCancelled TaskState = "cancelled" // its run stopped first
)

// Open reports whether a task in this state has yet to finish.
func (s TaskState) Open() bool {
	return s == TaskGathering || s == TaskQueued || s == TaskReady || s == TaskLeased || s == TaskRetrying || s == TaskWaiting
}

// A Task is one role's work on one entry.
type Task struct {
	ID      TaskID    `json:"id"`
	Board   string    `json:"board"`
	Run     EntryID   `json:"run"`
	Team    string    `json:"team"`
	Role    string    `json:"role"`
	Entry   EntryID   `json:"entry"`
	State   TaskState `json:"state"`
	Reason  string    `json:"reason,omitempty"` // the last error, or why the role cannot
	Outputs []EntryID `json:"outputs,omitempty"`
	Depth   int       `json:"depth"`

	Holds    []TaskID `json:"holds,omitempty"`     // the gathers that this task blocks
	WaitsFor int      `json:"waits_for,omitempty"` // open tasks that block this gather

	Dismissed bool `json:"dismissed,omitempty"` // it escalated, and a person took it out of the inbox
	// Quotable says that it has seen only what all readers of its output may. If not, its
	// notes are for its role alone, and its notice leaves out why it failed.
	Quotable bool `json:"quotable,omitempty"`
	// Delay says what a leased task is waiting for, while its model's provider is down or limits requests.
	Delay string `json:"delay,omitempty"`
	// Action is the tool_call entry of a call that is not repeatable, from its start until
	// its outcome is known. A lease that ends meanwhile puts the task in the inbox.
	Action EntryID `json:"action,omitzero"`
	// Pending is a digest of the call that it has put to a person, until that is refused or has run.
	Pending string `json:"pending,omitempty"`

	// Deadline is when a waiting task escalates, or its call is refused, unless a person has replied.
	Deadline time.Time `json:"deadline,omitzero"`

	// PastAsks says how the last 20 of its asks ended, oldest first.
	PastAsks []PastAsk `json:"past_asks,omitempty"`

	// Redo has the last action of each tool in work that a retry retracted, and that this task or
	// those beneath it do again. A person is asked before they call such a tool.
	Redo map[string]EntryID `json:"redo,omitempty"`

	Attempts int       `json:"attempts"`
	Agent    string    `json:"agent,omitempty"`
	File     string    `json:"file,omitempty"`  // that agent's version of the team file, which may not be the run's
	Token    uint64    `json:"token,omitempty"` // the fencing counter: one more with every lease
	Due      time.Time `json:"due,omitzero"`    // when the lease or the back-off ends
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// OutcomeUnknown reports whether the task's lease ended during an action, and no person has replied since.
func (t Task) OutcomeUnknown() bool { return t.Action != 0 && t.State != TaskLeased }

// An Agent is a process that leases tasks.
type Agent struct {
	ID    string   `json:"id"`
	Team  string   `json:"team"`
	Roles []string `json:"roles"`
	Run   EntryID  `json:"run,omitzero"` // if set, it works on this run alone
	Slots int      `json:"slots"`
	// File is its version of the team file, as in [Rules]. It is given a task of another version only
	// while no agent of that one is connected. An agent with no File is given any.
	File string `json:"file,omitempty"`

	// The coordinator fills these in when it lists agents.
	State string    `json:"state,omitempty"` // idle or busy
	Tasks []TaskID  `json:"tasks,omitempty"`
	Delay string    `json:"delay,omitempty"` // of the first of its tasks that has one
	Seen  time.Time `json:"seen,omitzero"`
}

// RunState says whether a run has ended, and how.
type RunState string

// A run is in the first of these states that fits.
const (
	RunCancelled RunState = "cancelled"
	RunLimit     RunState = "limit" // stopped by one of its Limits
	RunRunning   RunState = "running"
	RunWaiting   RunState = "waiting" // only a person's answer or approval is outstanding, or it is OnHold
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

	// LacksAgent says that it can go no further until an agent connects. It is worked out when the run is read.
	LacksAgent bool `json:"lacks_agent,omitempty"`

	Tasks     int `json:"tasks"`
	Open      int `json:"open"` // tasks not yet finished
	Leased    int `json:"leased"`
	Delayed   int `json:"delayed,omitempty"` // leased, and waiting for a model's provider
	Gathering int `json:"gathering"`
	Waiting   int `json:"waiting"`          // for a person
	Queued    int `json:"queued,omitempty"` // until its turn comes
	Failed    int `json:"failed"`
	Escalated int `json:"escalated"`

	Actions int `json:"actions,omitempty"` // calls of tools that are not repeatable

	Unwoken []EntryID `json:"unwoken,omitempty"` // entries whose tasks a limit prevented; a retry makes them
	Dropped []EntryID `json:"dropped,omitempty"` // what people had written, and a correction or retry retracted with the work that it stood on

	Usage    Usage `json:"usage"`
	Reserved Usage `json:"reserved,omitzero"` // for calls in flight

	// These are set on a run that takes turns with the others of its team, board and scope.
	Serial     bool    `json:"serial,omitempty"`
	HandedOver bool    `json:"handed_over,omitempty"` // it has an open escalation, which holds the later runs
	OnHold     bool    `json:"on_hold,omitempty"`     // an earlier run is handed over
	Rested     bool    `json:"rested,omitempty"`      // it has ended or waited for a person, so later runs may have gone ahead
	Behind     EntryID `json:"behind,omitzero"`       // the run that holds it, or whose turn it waits for

	// These are set on a rerun, which works the goal of RerunOf again and reuses what has not changed.
	RerunOf  EntryID   `json:"rerun_of,omitzero"`
	Replaces []EntryID `json:"replaces,omitempty"` // the first run of the goal and all its earlier reruns, newest first
	Date     time.Time `json:"date,omitzero"`      // when that first run started, which is today in every prompt
	Fresh    bool      `json:"fresh,omitempty"`    // it reuses nothing
	Saved    Usage     `json:"saved,omitzero"`     // what the calls that it reused had cost
	Kept     int       `json:"kept,omitempty"`     // people's answers, decisions, corrections and retractions that it took over

	// These are set on a run that has been rerun. It can no longer be retried, corrected or replied to.
	LastRerun  EntryID `json:"last_rerun,omitzero"`
	ReplacedBy EntryID `json:"replaced_by,omitzero"` // the newest rerun that ended done or partial, which views show in its place

	Started time.Time     `json:"started"`
	Updated time.Time     `json:"updated"`
	Worked  time.Duration `json:"worked"` // with at least one task leased and not delayed, up to Updated
}

// Ended reports whether the run has no task open. Only a retry or a reply reopens it.
// A run that is waiting has not ended, though no agent can take it further.
func (r Run) Ended() bool { return r.State != RunRunning && r.State != RunWaiting }

// Delivered reports whether the run has ended done or partial.
func (r Run) Delivered() bool { return r.State == RunDone || r.State == RunPartial }

// Place orders the runs of a conversation. It is the run's id or, for a rerun, that of the first run of its goal.
func (r Run) Place() EntryID {
	if len(r.Replaces) == 0 {
		return r.ID
	}
	return r.Replaces[len(r.Replaces)-1]
}

// Today is the time that the run's prompts give as now: when it started or, for a rerun, when the first run of its goal did.
func (r Run) Today() time.Time {
	if r.Date.IsZero() {
		return r.Started
	}
	return r.Date
}

// Usage is what model calls have spent.
type Usage struct {
	Calls            int `json:"calls"`
	PromptTokens     int `json:"prompt_tokens"`
	CompletionTokens int `json:"completion_tokens"`
	// Cached and CacheWritten are the parts of PromptTokens that the provider read from its
	// cache and wrote to it. Reasoning is the part of CompletionTokens that is not the reply.
	Cached       int `json:"cached_tokens,omitempty"`
	CacheWritten int `json:"cache_write_tokens,omitempty"`
	Reasoning    int `json:"reasoning_tokens,omitempty"`
	// Unreported are tokens charged beyond a server's count that was plainly made up.
	Unreported int     `json:"unreported_tokens,omitempty"`
	Cost       float64 `json:"cost,omitempty"`
}

// Tokens is the figure that Limits.Tokens caps.
func (u Usage) Tokens() int { return u.PromptTokens + u.CompletionTokens + u.Unreported }
