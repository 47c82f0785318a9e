package blackboard

import "encoding/json"

// A Contract is what the coordinator knows of a role whose worker has no team
// file: a person, or a program that leases its own tasks. It says what to ask
// for, and what the coordinator holds the answer to.
type Contract struct {
	Task string `json:"task,omitempty"`

	Schema     json.RawMessage `json:"schema,omitempty"` // JSON Schema, of each entry's data
	Words      [2]int          `json:"words,omitzero"`   // least and most
	Headings   []string        `json:"headings,omitempty"`
	Cite       bool            `json:"cite,omitempty"`       // each entry needs a citation
	Keyed      bool            `json:"keyed,omitempty"`      // and a key
	Confidence bool            `json:"confidence,omitempty"` // and a confidence

	// For a program's view.
	Budget    int      `json:"budget,omitempty"`
	Sees      []string `json:"sees,omitempty"` // kinds that search may bring in; default all
	NoSearch  bool     `json:"no_search,omitempty"`
	NoHistory bool     `json:"no_history,omitempty"`
}
