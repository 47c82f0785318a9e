package provenance

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// tables is what a board's changes say of the entries that runs wrote on it, which queries read as rows.
type tables struct {
	written             map[string][]bb.EntryID // by kind
	doubtful            map[string][]bb.EntryID // of those, the outputs that are stale or whose run has been replaced
	replaced, delivered map[bb.EntryID]uint64   // the change at which a run was first replaced, and a rerun first delivered
}

// queried returns the rows that a query read and that may have changed, given the entry with its result.
// That names its tables, but lists only a few of their rows. What the task gathers is followed apart.
func (tr *Tracer) queried(id bb.EntryID, t bb.Task, rules bb.Rules) (ids []bb.EntryID) {
	result, _ := tr.tx.Entry(id)
	if result.Kind != bb.KindToolResult || result.Task != t.ID || result.Source == "" {
		return nil
	}
	isRead := func(kind string) bool {
		return protocol.ReadTable(result, kind) && !slices.Contains(rules.Role(t.Role).Gather, kind)
	}
	run, _ := tr.tx.Run(t.Run)
	reader := bb.Reader{Scope: result.Scope, Role: t.Role, Run: t.Run}
	for _, board := range append([]string{t.Board}, rules.Reads...) {
		var rows []bb.EntryID
		for c := range tr.tx.Changes(board, result.Seq) {
			if (c.State == bb.EntryReplaced || c.State == bb.EntryRetracted) && isRead(c.Kind) {
				rows = append(rows, c.Entry)
			}
		}
		on := tr.tablesOn(board)
		for kind := range on.written {
			if isRead(kind) {
				rows = append(rows, tr.doubtfulRows(on, kind)...)
			}
		}
		hidden := hiddenBy(tr.tx, run, on.stateAt(result.Seq))
		for _, id := range rows {
			if row, _ := tr.tx.Entry(id); currentAt(row, result.Seq) && access.Sees(reader, row) && !hidden(row) {
				ids = append(ids, id)
			}
		}
	}
	return append(ids, result.ID)
}

func (tr *Tracer) tablesOn(name string) *tables {
	if on := tr.tables[name]; on != nil {
		return on
	}
	on := &tables{map[string][]bb.EntryID{}, map[string][]bb.EntryID{}, map[bb.EntryID]uint64{}, map[bb.EntryID]uint64{}}
	tr.tables[name] = on
	if board, _ := tr.tx.Board(name); board.Runs == 0 {
		return on
	}
	for c := range tr.tx.Changes(name, 0) {
		if c.State == bb.EntryWritten && c.Run != 0 {
			on.written[c.Kind] = append(on.written[c.Kind], c.Entry)
		}
		for _, id := range tr.tx.Replaced(c) {
			on.replaced[id], on.delivered[c.Run] = cmp.Or(on.replaced[id], c.Seq), cmp.Or(on.delivered[c.Run], c.Seq)
		}
	}
	return on
}

// doubtfulRows traces each row of a kind once, however many queries read it. A row may itself
// rest on a query of its table, but only on earlier rows, which are listed by then.
func (tr *Tracer) doubtfulRows(on *tables, kind string) []bb.EntryID {
	if _, begun := on.doubtful[kind]; !begun {
		on.doubtful[kind] = nil
		for _, id := range on.written[kind] {
			if row, _ := tr.tx.Entry(id); on.replaced[row.Run] != 0 || len(tr.Stale(row)) > 0 {
				on.doubtful[kind] = append(on.doubtful[kind], id)
			}
		}
	}
	return on.doubtful[kind]
}

// stateAt gives [hiddenBy] the runs as they were before the change seq.
func (on *tables) stateAt(seq uint64) func(bb.Run) (replaced, pending bool) {
	happened := func(change uint64) bool { return change != 0 && change < seq }
	return func(run bb.Run) (replaced, pending bool) {
		return happened(on.replaced[run.ID]), run.RerunOf != 0 && !happened(on.delivered[run.ID])
	}
}
