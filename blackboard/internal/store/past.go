package store

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A past is what it takes to read entries and runs as they once were. Entries
// never change but to end, so the change log tells all.
type past struct {
	seq      uint64
	revived  map[bb.EntryID]bool       // ended since
	pinned   []bb.Entry                // those of them that were pinned, or playbooks
	episodes map[bb.EntryID]bb.EntryID // what those of them covered
	results  map[bb.EntryID]bb.EntryID // by run
}

// Rewind makes the rest of a read transaction see the entries of the boards, and
// the results of the first one's runs, as they were after change seq. It returns
// the boards whose entries differ from now.
func (tx *Tx) Rewind(seq uint64, boards []string) (changed []string) {
	p := &past{seq: seq, revived: map[bb.EntryID]bool{}, episodes: map[bb.EntryID]bb.EntryID{}, results: map[bb.EntryID]bb.EntryID{}}
	for _, board := range boards {
		for c := range tx.Changes(board, seq) {
			if c.Entry != 0 && !slices.Contains(changed, board) {
				changed = append(changed, board)
			}
			if e, _ := tx.Entry(c.Entry); e.ID != 0 && e.Seq <= seq {
				p.revive(e)
			}
		}
	}
	for c := range tx.Changes(boards[0], 0) {
		if c.Seq > seq {
			break
		}
		if c.Entry == 0 && c.Task == 0 && c.Call == 0 {
			p.results[c.Run] = c.Result
		}
	}
	tx.past = p
	return changed
}

func (p *past) revive(e bb.Entry) {
	p.revived[e.ID] = true
	if standsInViews(e) {
		p.pinned = append(p.pinned, e)
	}
	if e.Kind == bb.KindEpisode {
		for _, id := range e.Covers {
			p.episodes[id] = e.ID
		}
	}
}

// rewind takes a record back, and reports whether it existed then.
func (p *past) rewind(record any) bool {
	switch r := record.(type) {
	case *bb.Entry:
		if p.revived[r.ID] {
			r.ReplacedBy, r.Retracted = 0, false
		}
		return r.Seq <= p.seq
	case *bb.Run:
		r.Result = p.results[r.ID]
	}
	return true
}
