// Package wire is what clients and the coordinator agree on: subjects, how
// messages travel over NATS, and how a coordinator is found.
package wire

import "time"

// DefaultSpace is the space of a coordinator that was given none.
const DefaultSpace = "main"

// MaxQueryTime is how long the coordinator may take over a query, from its wait for a turn to its last row.
// The Python client, and many of MCP, would not wait much longer.
const MaxQueryTime = 40 * time.Second

// An Op is the last token of a request's subject.
type Op string

// Requests that write. Each carries an id, so that a resend is applied only once.
const (
	Post        Op = "post"
	Import      Op = "import"
	ImportFiles Op = "import_files"
	Start       Op = "start"
	Say         Op = "say"
	Attach      Op = "attach"
	Retract     Op = "retract"
	Cancel      Op = "cancel"
	Lease       Op = "lease"
	Renew       Op = "renew"
	Delay       Op = "delay"
	Finish      Op = "finish"
	Reserve     Op = "reserve"
	Settle      Op = "settle"
	Note        Op = "note"
	Embed       Op = "embed"
	Reply       Op = "reply"
	Retry       Op = "retry"
	Correct     Op = "correct"
	Rerun       Op = "rerun"
	Reuse       Op = "reuse"
	Prune       Op = "prune"
	Erase       Op = "erase"

	RequireScope Op = "require_scope"
	CreateToken  Op = "create_token"
	RevokeToken  Op = "revoke_token"
	SignOut      Op = "sign_out"
)

// Requests that store nothing.
const (
	Agents       Op = "agents"
	Announce     Op = "announce"
	AskInputs    Op = "ask_inputs"
	AskStatus    Op = "ask_status"
	Backup       Op = "backup"
	Boards       Op = "boards"
	Calls        Op = "calls"
	Changes      Op = "changes"
	Claim        Op = "claim"
	Compare      Op = "compare"
	Documents    Op = "documents"
	Passages     Op = "passages"
	Entries      Op = "entries"
	Entry        Op = "entry"
	Fetch        Op = "fetch"
	Inbox        Op = "inbox"
	ItemPlaces   Op = "item_places"
	LeaseOf      Op = "lease_of"
	Material     Op = "material"
	MaterialAt   Op = "material_at"
	Query        Op = "query"
	QueryAs      Op = "query_as"
	Queues       Op = "queues"
	Receipt      Op = "receipt"
	Retrieve     Op = "retrieve"
	Reusable     Op = "reusable"
	Rules        Op = "rules"
	Run          Op = "run"
	Runs         Op = "runs"
	Search       Op = "search"
	Seq          Op = "seq"
	Removals     Op = "removals"
	Session      Op = "session"
	Sources      Op = "sources"
	Stale        Op = "stale"
	StaleSources Op = "stale_sources"
	Task         Op = "task"
	Tasks        Op = "tasks"
	Timers       Op = "timers"
	Token        Op = "token"
	Tokens       Op = "tokens"
	Spent        Op = "spent"
	Yield        Op = "yield"
)

// Notifications about anything but an entry use these in place of a kind. No
// entry's kind starts with an underscore.
const (
	KindReady = "_ready" // a task became ready, and no agent has taken it
	KindTask  = "_task"
	KindRun   = "_run"
	KindCall  = "_call"
)

// ChangeSubject is where changes to entries of one kind on one board are announced.
func ChangeSubject(space, board, kind string) string {
	return "chilpan." + space + ".changes." + board + "." + kind
}

func requestSubject(space string, op Op) string {
	return "chilpan." + space + ".api." + string(op)
}

// A Pair is a request with two arguments.
type Pair[A, B any] struct {
	For  A `json:"for"`
	With B `json:"with"`
}

// With pairs two arguments.
func With[A, B any](a A, b B) Pair[A, B] { return Pair[A, B]{a, b} }

// A Page is part of a list. The next starts after Last.
type Page[T any] struct {
	Items []T    `json:"items"`
	Last  uint64 `json:"last"`
	More  bool   `json:"more"`
}

// A Cursor is a position in a long result, such as a backup, that the coordinator keeps for
// one client. The client picks the ID.
type Cursor struct {
	ID     string `json:"id"`
	Offset uint64 `json:"offset"`
}

// A RowCursor is a position in a list that has any number of rows for each record.
type RowCursor struct {
	After uint64 `json:"after"` // the last record that was listed whole
	Skip  int    `json:"skip"`  // how many rows of the next were listed
}
