// Package replica keeps several coordinators' board files the same, through one
// JetStream stream a space: the log.
//
// Every append names the record that it must follow, and waits for the one
// before it. That compare-and-set is the election, the fence against a deposed
// leader, and the proof that an answer is not stale. NATS does the consensus.
// Clocks only decide when to try.
package replica

import "github.com/chilpan/chilpan/blackboard/internal/store"

// A kind is the last token of a record's subject.
type kind string

const (
	beats     kind = "beat"     // no data: a heartbeat or a resignation
	lineages  kind = "lineage"  // the terms before this one; the first of a term is its claim
	batches   kind = "batch"    // part of one commit's diff
	snapshots kind = "snapshot" // part of the whole file as a diff, in S2
	filler    kind = "filler"   // random bytes; see fillerBytes
	anyKind   kind = "*"
)

// A record is one message of the log. Each says how things stand once it is
// there, so the last, the head, is all that a standby has to watch.
type record struct {
	Leader  string `json:"leader"`            // empty once it has resigned
	Epoch   uint64 `json:"epoch"`             // the sequence of the leader's claim
	Term    string `json:"term,omitempty"`    // random, since a log that has lost its end repeats epochs
	Seeding bool   `json:"seeding,omitempty"` // the leader is still sending the board that it came with

	// The position is the sequence of the last whole batch's last part.
	store.Place
	Snapshot snapshot `json:"snapshot,omitzero"` // the last whole one

	part

	seq uint64
}

// A part is a piece of a batch or a snapshot. Parts that no last one follows
// were left by a leader that fell, and count for nothing.
type part struct {
	Base  uint64 `json:"base,omitempty"` // the position that a batch applies to
	Index int    `json:"part,omitempty"`
	More  bool   `json:"more,omitempty"`

	data []byte
}

// A snapshot says where in the log the whole file can be found.
type snapshot struct {
	Position uint64 `json:"position"`       // of the file that it holds
	Term     string `json:"term,omitempty"` // that wrote the position
	Start    uint64 `json:"start"`          // the sequence of its first part
	Size     uint64 `json:"size"`
	Erasures uint64 `json:"erasures,omitempty"` // how many the log has nothing of, once it is purged up to Position
}
