package store

import (
	"bytes"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A table is a bucket of the file. Index keys have empty values.
type table string

// Records, by their key.
const (
	meta      table = "meta"      // format, space, the id counters, where a restored backup ended, and a replica's Place
	boards    table = "boards"    // name
	entries   table = "entries"   // id
	runs      table = "runs"      // id
	tasks     table = "tasks"     // id
	calls     table = "calls"     // id
	receipts  table = "receipts"  // call: all but the reply; see receipt.go
	replies   table = "replies"   // call: the response
	rules     table = "rules"     // digest
	documents table = "documents" // board, scope, name
	vectors   table = "vectors"   // model, entry: little-endian float32s
	changes   table = "changes"   // seq
	requests  table = "requests"  // request id: the write's result; also deletingKey
	tokens    table = "tokens"    // see tokens.go and sessions.go
	erasures  table = "erasures"  // see erase.go
	spending  table = "spending"  // board, scope: see spend.go
	armed     table = "armed"     // board, scope, timer

	endings    table = "endings"     // second: the last change by then; see prune_notes.go
	prunedKeys table = "pruned_keys" // board, scope, hash of a key: its last version that was pruned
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
	ready        table = "ready"         // team, role, run, task
	gathering    table = "gathering"     // entry, task
	timers       table = "timers"        // due, task
	inbox        table = "inbox"         // task that waits for a person
	inFlight     table = "in_flight"     // task, call
	armedDue     table = "armed_due"     // due, board, scope, timer
	turns        table = "turns"         // board, scope, team, Turn, place, run
	pendingCalls table = "pending_calls" // digest of a call, task
	deadlines    table = "deadlines"     // deadline, task
)

var tables = []table{
	meta, boards, entries, runs, tasks, calls, receipts, replies, rules, documents, vectors, changes, requests, tokens, erasures, spending, armed,
	boardEntries, boardChanges, runEntries, runTasks, runCalls, scopeRuns, children, versions, pinned,
	covered, ready, gathering, timers, inbox, inFlight, armedDue, turns, pendingCalls, deadlines,
	endings, prunedKeys,
}

// optionalInFormat1 are the tables that such a file may lack.
var optionalInFormat1 = []table{tokens, erasures, spending, armed, armedDue, turns, pendingCalls, deadlines, endings, prunedKeys}

// An indexKey is a record's key in an index, and ends in the record's id.
// Writes, Verify and Prune all get a record's keys from the functions below.
type indexKey struct {
	index table
	key   dbKey
}

// reindex replaces a record's index keys. It skips those that both lists start with,
// so keys that never change come first.
func (tx *Tx) reindex(was, now []indexKey) {
	for len(was) > 0 && len(now) > 0 && was[0].index == now[0].index && bytes.Equal(was[0].key, now[0].key) {
		was, now = was[1:], now[1:]
	}
	for _, ik := range was {
		tx.put(ik.index, ik.key, nil)
	}
	for _, ik := range now {
		tx.put(ik.index, ik.key, []byte{})
	}
}

func alwaysInView(e bb.Entry) bool { return e.Pinned || e.Kind == bb.KindPlaybook }

func entryKeys(e bb.Entry) []indexKey {
	id := uint64(e.ID)
	keys := []indexKey{{boardEntries, key(e.Board).id(id)}}
	if e.Run != 0 {
		keys = append(keys, indexKey{runEntries, idKey(e.Run).id(id)})
	}
	if e.Parent != 0 {
		keys = append(keys, indexKey{children, idKey(e.Parent).id(id)})
	}
	if e.Key != "" {
		keys = append(keys, indexKey{versions, key(e.Board, e.Scope, e.Key).id(id)})
	}
	if e.Current() && alwaysInView(e) {
		keys = append(keys, indexKey{pinned, key(e.Board, e.Scope).id(id)})
	}
	if e.Current() && e.Kind == bb.KindEpisode {
		for _, other := range e.Covers {
			keys = append(keys, indexKey{covered, idKey(other).id(id)})
		}
	}
	return keys
}

func runKeys(r bb.Run) []indexKey {
	return append([]indexKey{{scopeRuns, key(r.Board, r.Scope).id(uint64(r.ID))}}, turnKeys(r)...)
}

func taskKeys(t bb.Task) []indexKey {
	id := uint64(t.ID)
	keys := append([]indexKey{{runTasks, idKey(t.Run).id(id)}}, waitKeys(t)...)
	if t.State == bb.TaskWaiting || t.State == bb.TaskEscalated && !t.Dismissed || t.OutcomeUnknown() {
		keys = append(keys, indexKey{inbox, key().id(id)})
	}
	switch t.State {
	case bb.TaskGathering:
		return append(keys, indexKey{gathering, idKey(t.Entry).id(id)})
	case bb.TaskReady:
		return append(keys, indexKey{ready, key(t.Team, t.Role).id(uint64(t.Run)).id(id)})
	case bb.TaskLeased, bb.TaskRetrying:
		return append(keys, indexKey{timers, key().id(uint64(t.Due.UnixNano())).id(id)})
	}
	return keys
}

func callKeys(c bb.Call) []indexKey {
	keys := []indexKey{{runCalls, idKey(c.Run).id(uint64(c.ID))}}
	if c.State == bb.CallSent {
		return append(keys, indexKey{inFlight, idKey(c.Task).id(uint64(c.ID))})
	}
	return keys
}

func changeKeys(c bb.Change) []indexKey { return []indexKey{{boardChanges, key(c.Board).id(c.Seq)}} }
