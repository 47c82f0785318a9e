package blackboard

import "time"

// TaskState says where a task is in its life.
type TaskState string

// The first five states are open, and the rest are final.
const (
	TaskGathering TaskState = "gathering" // waits for the work beneath its entry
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
	return s == TaskGathering || s == TaskReady || s == TaskLeased || s == TaskRetrying || s == TaskWaiting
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

	Holds    []TaskID `json:"holds,omitempty"`     // gathers that wait for this task
	WaitsFor int      `json:"waits_for,omitempty"` // open tasks that hold this gather

	Dismissed bool `json:"dismissed,omitempty"` // it escalated, and a person took it out of the inbox

	Attempts int       `json:"attempts"`
	Agent    string    `json:"agent,omitempty"`
	Token    uint64    `json:"token,omitempty"` // the fencing counter: one more with every lease
	Due      time.Time `json:"due,omitzero"`    // when the lease or the back-off ends
	Started  time.Time `json:"started,omitzero"`
	Finished time.Time `json:"finished,omitzero"`
}

// An Agent is a process that leases tasks.
type Agent struct {
	ID    string   `json:"id"`
	Team  string   `json:"team"`
	Roles []string `json:"roles"`
	Run   EntryID  `json:"run,omitzero"` // if set, it works on this run alone
	Slots int      `json:"slots"`

	// The coordinator fills these in when it lists agents.
	State string    `json:"state,omitempty"` // idle or busy
	Tasks []TaskID  `json:"tasks,omitempty"`
	Seen  time.Time `json:"seen,omitzero"`
}

// A Fence proves a lease. Once the task has another holder, every request that
// carries it fails with [ErrLeaseLost].
type Fence struct {
	Task  TaskID `json:"task"`
	Token uint64 `json:"token"`
}

// A Lease is the right to work on a task. Renew it well within each Term.
type Lease struct {
	Fence Fence         `json:"fence"`
	Term  time.Duration `json:"term"`
	Task  Task          `json:"task"`
	Entry Entry         `json:"entry"` // the one that woke the role
	File  string        `json:"file"`  // Rules.File of the run

	RunStarted time.Time `json:"run_started"`
	Contract   *Contract `json:"contract,omitempty"` // of an external role
}

// An Outcome ends a lease. With none of Cannot, Error, Release and Approval it is a
// success, even with no Entries.
type Outcome struct {
	Entries []Write `json:"entries,omitempty"` // the coordinator sets board, parent, scope and author
	Cannot  string  `json:"cannot,omitempty"`  // escalates
	Error   string  `json:"error,omitempty"`   // fails the attempt
	Final   bool    `json:"final,omitempty"`   // with Error: another attempt would fail the same way
	Release bool    `json:"release,omitempty"` // hands the task back without using an attempt

	Approval *Approval `json:"approval,omitempty"` // the task waits for a person's decision, and uses no attempt
}

// Material is all that a task's view is derived from, read at one moment.
// A hit may be in History too; no other entry is in it twice.
type Material struct {
	Seq       uint64  `json:"seq"`
	Playbooks []Entry `json:"playbooks,omitempty"`
	Pinned    []Entry `json:"pinned,omitempty"`
	Inputs    []Entry `json:"inputs,omitempty"`  // the run's first entry, the nearest ancestor of each kind, what a gather collected, and guidance
	History   []Entry `json:"history,omitempty"` // oldest first: earlier runs' first entries and results, then the other ancestors; or episodes in their place
	Hits      []Hit   `json:"hits,omitempty"`    // best first
	Journal   []Entry `json:"journal,omitempty"` // the task's own notes, from every attempt

	// Unembedded are some of the entries that the query searched and that its
	// model has not been asked about.
	Unembedded []Entry `json:"unembedded,omitempty"`
}
