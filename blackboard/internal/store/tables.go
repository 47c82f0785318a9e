package store

// A table is a bucket of the file. Records are JSON, and indexes are keys alone.
type table string

// Records, by their key.
const (
	meta      table = "meta"      // format, space, the id counters, and a replica's place
	boards    table = "boards"    // name
	entries   table = "entries"   // id
	runs      table = "runs"      // id
	tasks     table = "tasks"     // id
	calls     table = "calls"     // id
	receipts  table = "receipts"  // call: all but the reply, in S2
	replies   table = "replies"   // call: the response, in S2
	rules     table = "rules"     // digest
	documents table = "documents" // board, scope, name
	vectors   table = "vectors"   // model, entry: little-endian float32s
	changes   table = "changes"   // seq
	requests  table = "requests"  // request id: what the write answered
)

// Indexes, by their key.
const (
	boardEntries table = "board_entries" // board, entry
	boardChanges table = "board_changes" // board, seq
	runEntries   table = "run_entries"   // run, entry
	runTasks     table = "run_tasks"     // run, task
	runCalls     table = "run_calls"     // run, call
	scopeRuns    table = "scope_runs"    // board, scope, run
	children     table = "children"      // parent, entry
	versions     table = "versions"      // board, scope, key, entry
	pinned       table = "pinned"        // board, scope, current pinned entry or playbook
	covered      table = "covered"       // entry, the current episode that covers it
	ready        table = "ready"         // team, role, run, task; or forPeople, task
	gathering    table = "gathering"     // entry, task
	timers       table = "timers"        // due, task
	inFlight     table = "in_flight"     // task, call
)

var tables = []table{
	meta, boards, entries, runs, tasks, calls, receipts, replies, rules, documents, vectors, changes, requests,
	boardEntries, boardChanges, runEntries, runTasks, runCalls, scopeRuns, children, versions, pinned,
	covered, ready, gathering, timers, inFlight,
}
