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
	// Restricted says that it has seen entries which not all readers of its output may.
	// Its notes are then for its role alone, and its notice leaves out the reason.
	Restricted bool `json:"restricted,omitempty"`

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
