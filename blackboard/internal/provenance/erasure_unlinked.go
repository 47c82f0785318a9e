package provenance

import (
	"cmp"
	"crypto/sha256"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Three kinds of entry may repeat an erased one and have no link to it: a rerun's copy, the result of a query,
// and what a program or a person wrote.

// A reach is the readers of one scope of a board or, if shared, of all its scopes.
type reach struct {
	store.Scope
	shared bool
}

// words are the same for an entry and for its copies in the other runs of its goal.
type words struct {
	goal       bb.EntryID
	item, kind string
	content    [sha256.Size]byte
}

func wordsOf(e bb.Entry, run bb.Run) words {
	_, item := access.ItemOf(e.Scope)
	return words{run.Place(), item, e.Kind, sha256.Sum256([]byte(protocol.WithoutIDs(e)))}
}

// isCopy reports whether e repeats what goes from another run of its goal.
func (p *Erasure) isCopy(tx *store.Tx, e bb.Entry) bool {
	if e.Run == e.ID && len(p.Runs) > 0 {
		run, _ := tx.Run(e.ID)
		return p.Runs[run.RerunOf]
	}
	if e.Run == e.ID || len(p.copies) == 0 {
		return false
	}
	run, _ := tx.Run(access.RunOf(e))
	if !p.goals[run.Place()] {
		return false
	}
	of, found := p.copies[wordsOf(e, run)]
	return found && of != run.ID
}

func (p *Erasure) noteReaders(e bb.Entry) {
	r := reach{store.Scope{Board: e.Board, Name: e.Scope}, e.Scope == "" && access.Shared(e)}
	if p.seen[r] = min(cmp.Or(p.seen[r], e.Seq), e.Seq); e.System {
		return
	}
	if p.kinds[r] == nil {
		p.kinds[r] = map[string]uint64{}
	}
	p.kinds[r][e.Kind] = min(cmp.Or(p.kinds[r][e.Kind], e.Seq), e.Seq)
}

// queried reports whether e is the result of a query over a table that had a row which goes. It cites only a few rows.
func (p *Erasure) queried(tx *store.Tx, e bb.Entry) bool {
	if e.Kind != bb.KindToolResult || e.Source == "" && !strings.HasPrefix(e.Title, "query ") {
		return false
	}
	// An error may quote a row, and names no table. A long list of tables is cut.
	unnamed := e.Source == "" || strings.HasSuffix(e.Source, "…")
	return p.CouldRead(tx, e, func(kind string) bool { return unnamed || protocol.ReadTable(e, kind) })
}

// CouldRead reports whether the task that wrote a note could then see an entry that goes, of a kind that isRead.
func (p *Erasure) CouldRead(tx *store.Tx, note bb.Entry, isRead func(kind string) bool) bool {
	for _, r := range p.reachesOf(tx, note) {
		for kind, since := range p.kinds[r] {
			if since < note.Seq && isRead(kind) {
				return true
			}
		}
	}
	return false
}

// MayRepeat reports whether e was written by a program or a person who could then see an entry that goes.
// They leave no receipt, and may search as they like, so nothing says what they did see.
func (p *Erasure) MayRepeat(tx *store.Tx, e bb.Entry) bool {
	if e.Task == 0 || len(p.seen) == 0 || p.prompted[e.Run][e.Task] {
		return false
	}
	if !slices.ContainsFunc(p.reachesOf(tx, e), func(r reach) bool { return p.seen[r] != 0 && p.seen[r] < e.Seq }) {
		return false
	}
	if p.prompted[e.Run] == nil {
		p.prompted[e.Run] = map[bb.TaskID]bool{}
		for c := range tx.Calls(e.Run, 0) {
			p.notePrompt(c)
		}
	}
	return !p.prompted[e.Run][e.Task]
}

// notePrompt keeps prompted up to date for the runs that it has.
func (p *Erasure) notePrompt(c bb.Call) {
	if tasks := p.prompted[c.Run]; tasks != nil && c.Purpose == "task" {
		tasks[c.Task] = true
	}
}

// reachesOf returns those that the task which wrote e is in.
func (p *Erasure) reachesOf(tx *store.Tx, e bb.Entry) (reaches []reach) {
	run, _ := tx.Run(e.Run)
	for _, board := range append([]string{e.Board}, tx.Rules(run.Rules).Reads...) {
		reaches = append(reaches, reach{store.Scope{Board: board, Name: e.Scope}, false}, reach{store.Scope{Board: board}, true})
	}
	if p.touched[run.ID] { // an item's task sees the rest of its run
		reaches = append(reaches, reach{store.Scope{Board: e.Board, Name: run.Scope}, false})
	}
	return reaches
}
