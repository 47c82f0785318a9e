package blackboard

import (
	"encoding/json"
	"time"
)

// Rules are the part of a team that the coordinator needs. They hold no model's
// prompt, command, endpoint or key. A run keeps the rules it started with.
type Rules struct {
	Team   string   `json:"team"`
	File   string   `json:"file,omitempty"`   // a digest of the team file, to notice an agent with another
	Reads  []string `json:"reads,omitempty"`  // other boards that views draw on
	Added  []string `json:"added,omitempty"`  // those of Reads that were given with the goal, and are not the team's
	Result string   `json:"result,omitempty"` // the kind that answers a run
	Limits Limits   `json:"limits"`
	Roles  []Role   `json:"roles"`

	Serial   Serial  `json:"serial,omitempty"`
	Handover bool    `json:"handover,omitempty"` // an open escalation holds the later runs of its scope
	Timers   []Timer `json:"timers,omitempty"`   // they fire on a board that the team is attached to
}

// Serial says which of a team's runs take turns: within one scope of a board, they are worked in order.
// The zero value lets all run side by side.
type Serial string

// The runs that take turns.
const (
	SerialAll    Serial = "all"
	SerialScoped Serial = "scoped" // those that have a scope
)

// A Role says which entries wake it and which kind it writes.
type Role struct {
	Name      string   `json:"name"`
	When      []string `json:"when"`             // kinds that wake it
	Where     string   `json:"where,omitempty"`  // an expression that the entry must also satisfy
	Gather    []string `json:"gather,omitempty"` // wait until no work is open beneath the entry, then collect these kinds
	Self      bool     `json:"self,omitempty"`   // its own entries wake it too
	Writes    string   `json:"writes"`
	Many      int      `json:"many,omitempty"`       // the most entries of one task; zero means any number
	VisibleTo []string `json:"visible_to,omitempty"` // the only roles that see what it writes
	Attempts  int      `json:"attempts,omitempty"`   // tries of one task; default 3

	// Deadline is how long a person has to answer, after which the task escalates. Zero means for ever.
	Deadline time.Duration `json:"deadline,omitempty"`

	Person   *Contract `json:"person,omitempty"`   // if set, its tasks wait in the inbox and no agent leases them
	External *Contract `json:"external,omitempty"` // if set, a program of the user's leases them
	Output   *Contract `json:"output,omitempty"`   // for any other role, what a person's correction of its output must satisfy
}

// Limits stop a run that would not stop itself. A zero field takes its default.
type Limits struct {
	Tasks  int           `json:"tasks,omitempty"`  // default 200
	Depth  int           `json:"depth,omitempty"`  // tasks in one chain; default 32
	Time   time.Duration `json:"time,omitempty"`   // counted while a task is leased; default 15 minutes
	Tokens int           `json:"tokens,omitempty"` // prompts and replies; default 2,000,000
	Cost   float64       `json:"cost,omitempty"`   // in the unit of the model's price; default none

	Daily         Spend `json:"daily,omitzero"`           // of all runs on the board
	DailyPerScope Spend `json:"daily_per_scope,omitzero"` // of all runs in one scope of the board
}

// A Spend caps the model calls of one day. A zero field is no cap.
type Spend struct {
	Tokens int     `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// Role returns the role of that name, or the zero Role.
func (r Rules) Role(name string) Role {
	for _, role := range r.Roles {
		if role.Name == name {
			return role
		}
	}
	return Role{}
}

// A Contract is what the coordinator knows of a role whose worker has no team
// file: a person, or a program that leases its own tasks. It says what to ask
// for, and what the answer must satisfy.
type Contract struct {
	Task string `json:"task,omitempty"`

	Schema     json.RawMessage `json:"schema,omitempty"` // JSON Schema, of each entry's data
	Words      [2]int          `json:"words,omitzero"`   // least and most
	Headings   []string        `json:"headings,omitempty"`
	Cite       bool            `json:"cite,omitempty"`       // each entry needs a citation
	Evidence   bool            `json:"evidence,omitempty"`   // of something other than the goal and its questions
	Keyed      bool            `json:"keyed,omitempty"`      // and a key
	Confidence bool            `json:"confidence,omitempty"` // and a confidence

	// For a program's view.
	Budget    int      `json:"budget,omitempty"`
	Sees      []string `json:"sees,omitempty"` // kinds that search may bring in; default all
	NoSearch  bool     `json:"no_search,omitempty"`
	NoHistory bool     `json:"no_history,omitempty"`
	NoWhole   bool     `json:"no_whole,omitempty"` // an item's document is only searched
	Siblings  bool     `json:"siblings,omitempty"`
}
