package store

import (
	"maps"
	"math"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// A plan works out which groups a prune may remove. It reads entries and then receipts, oldest first,
// over many transactions, and keeps only a candidate for each group that might go.
//
// The candidates are old runs, the entries in no run that go with those, and outdated entries:
// those in no run that were replaced or retracted long enough ago.
type plan struct {
	before    time.Time
	beforeSeq uint64 // a change that was made before then
	board     string // if set, entries of other boards are not outdated

	groups   map[bb.EntryID]*candidate
	outdated map[shelf][]lifetime
	readings []reading
	endings  map[string]map[bb.EntryID]uint64 // by board; see endOf

	lastEntry, lastCall, lastChange uint64 // that were read
}

// A candidate goes unless it is in use. A nil one stands for all that is sure to stay.
type candidate struct {
	inUse bool
	needs map[*candidate]bool
	// An episode goes only if something that it covers does, and the history that a chat client sent only with its run.
	episode bool
	with    *candidate
}

// A shelf is the entries of one kind on one board, which a query reads as a table.
type shelf struct{ board, kind string }

// A lifetime is the changes that wrote and ended an outdated entry.
type lifetime struct {
	from, to uint64
	entry    *candidate
}

// A reading is a moment at which a run read whole shelves. Replay and stale read them again as they were then.
type reading struct {
	by     *candidate
	seq    uint64
	boards []string
	tables string // if it was a query, the Source of its result
}

func newPlan(runs []bb.EntryID, seq uint64, board string, before time.Time) *plan {
	p := &plan{
		before: before, board: board, lastChange: seq,
		groups: map[bb.EntryID]*candidate{}, outdated: map[shelf][]lifetime{}, endings: map[string]map[bb.EntryID]uint64{},
	}
	for _, id := range runs {
		p.groups[id] = &candidate{}
	}
	return p
}

// advance reads a batch of records, and reports whether the plan now covers all of them.
func (p *plan) advance(tx *Tx) (done bool) {
	p.beforeSeq = tx.endedBefore(p.before)
	done = readOn(tx, entries, &p.lastEntry, func(id uint64) {
		if e, _ := tx.Entry(bb.EntryID(id)); !tx.BeingPruned(e) { // a dry run does not finish an interrupted prune
			p.add(tx, e)
		}
	}) && (len(p.outdated) == 0 || readOn(tx, calls, &p.lastCall, func(id uint64) {
		if r, _ := tx.ReceiptHead(bb.CallID(id)); !tx.deleting(r.Run) {
			p.addReceipt(tx, r)
		}
	})) && readOn(tx, changes, &p.lastChange, func(seq uint64) {
		if c, _ := load[bb.Change](tx, changes, idKey(seq)); c.Entry == 0 { // a retry may have reopened an old run
			p.groups[c.Run].keep()
		}
	})
	for done && p.applyReadings() {
	}
	return done
}

// readOn visits a batch of the ids above last, and reports whether there are no more.
func readOn(tx *Tx, t table, last *uint64, visit func(uint64)) (done bool) {
	batch := takeBatch(ids[uint64](tx, t, key(), *last))
	for _, *last = range batch {
		visit(*last)
	}
	return len(batch) < pruneBatch
}

func (p *plan) add(tx *Tx, e bb.Entry) {
	ofItem := p.runOfItem(tx, e)
	if e.Run == 0 {
		if c := p.candidateFor(tx, e, ofItem); c != nil {
			p.groups[e.ID] = c
		}
	}
	own := p.groups[group(e.Run, e.ID)]
	for _, id := range append(refs(e), tx.runsNeededBy(e)...) {
		if id == 0 || id == e.Parent && e.Run != 0 { // a parent is in the same run
			continue
		}
		other, _ := tx.Entry(id)
		needed := p.groups[group(other.Run, id)]
		if own.need(needed); own != nil && own.episode && e.Current() && other.Run == 0 && !other.Current() && !other.System {
			needed.keep() // that it cites an old version is no reason to lose it
		}
	}
	if e.System && e.Kind == bb.KindToolResult && e.Source != "" {
		p.readings = append(p.readings, reading{own, e.Seq, tx.boardsReadBy(e.Run), e.Source})
	}
	if own == nil || own.episode || own.with != nil {
		return
	}
	isLast := e.Key != "" && tx.lastVersion(e) == e.ID
	if isLast && e.Version > 1 { // or an earlier version would become the key's last
		for earlier := range tx.Versions(e) {
			if !tx.BeingPruned(earlier) {
				p.groups[group(earlier.Run, earlier.ID)].need(own)
			}
		}
	}
	// The keys and pins of an item's scope are of use to its run alone.
	lasting := ofItem != own && (e.Current() && alwaysInView(e) || isLast && tx.keyStillMatters(e))
	if lasting || (e.Run != 0 || ofItem == own) && !e.Time.Before(p.before) {
		own.keep()
	}
}

// candidateFor returns the candidate of an entry that is in no run, or nil if it stays.
func (p *plan) candidateFor(tx *Tx, e bb.Entry, ofItem *candidate) *candidate {
	switch {
	case ofItem != nil:
		return ofItem
	case !e.Current() && p.endedLongAgo(tx, e):
		c, at := &candidate{}, shelf{e.Board, e.Kind}
		p.outdated[at] = append(p.outdated[at], lifetime{e.Seq, p.endOf(tx, e), c})
		return c
	case e.Kind == bb.KindEpisode && len(e.Covers) > 0:
		return &candidate{episode: true}
	case e.Kind == protocol.KindChatMessage:
		last, _ := First(tx.RunsBefore(e.Board, e.Scope, math.MaxUint64))
		if first, _ := tx.Entry(last.ID); p.groups[last.ID] != nil && slices.Contains(first.Tags, protocol.TagOneOff) {
			return &candidate{with: p.groups[last.ID]}
		}
	}
	return nil
}

// runOfItem returns the old run that has an item in e's scope, if there is one.
func (p *plan) runOfItem(tx *Tx, e bb.Entry) *candidate {
	run, _ := access.ItemOf(e.Scope)
	if p.groups[run] == nil || e.ID < run || !tx.IsItemScope(Scope{e.Board, e.Scope}, run) {
		return nil
	}
	return p.groups[run]
}

// IsItemScope tells the scope of a run's item from a customer's whose name only looks like one.
func (tx *Tx) IsItemScope(scope Scope, of bb.EntryID) bool {
	run, _ := tx.Run(of)
	if _, hasRuns := First(tx.RunsAfter(scope.Board, scope.Name, 0)); hasRuns || run.Board != scope.Board {
		return false
	}
	for child := range tx.Children(of) {
		if child.Kind == bb.KindItem {
			return true
		}
	}
	return contract.WokenBy(tx.Rules(run.Rules), bb.KindItem) // it was interrupted before its first item
}

// keyStillMatters reports whether a key's last version must stay. If a person retracted it, it is what keeps
// an import or a rerun from writing it again. That reason ends for a passage once its file is gone.
// A line of JSON Lines has no Order, and the first release kept no record of its file.
func (tx *Tx) keyStillMatters(last bb.Entry) bool {
	if last.Retracted && !last.Removed && last.Run == 0 && last.Order > 0 && protocol.IsDerivedKey(last.Key, last.Source) {
		return tx.get(documents, key(last.Board, last.Scope, last.Source)) != nil
	}
	return !last.Removed
}

func (p *plan) endedLongAgo(tx *Tx, e bb.Entry) bool {
	if p.board != "" && p.board != e.Board {
		return false
	}
	b, _ := tx.Board(e.Board)
	return b.Updated.Before(p.before) || p.endOf(tx, e) <= p.beforeSeq
}

// endOf returns the change that replaced or retracted an entry. The first release noted that only in the log.
func (p *plan) endOf(tx *Tx, e bb.Entry) uint64 {
	if e.Ended != 0 {
		return e.Ended
	}
	if p.endings[e.Board] == nil {
		p.endings[e.Board] = map[bb.EntryID]uint64{}
		for c := range tx.Changes(e.Board, 0) {
			if c.State == bb.EntryReplaced || c.State == bb.EntryRetracted {
				p.endings[e.Board][c.Entry] = c.Seq
			}
		}
	}
	return p.endings[e.Board][e.ID]
}

// addReceipt notes the outdated entries that a call needs. An old run loses its receipts even if it
// stays, so it needs only the sources that it was shown, by which its results are found to be stale.
func (p *plan) addReceipt(tx *Tx, r bb.Receipt) {
	own := p.groups[r.Run]
	shown, history := protocol.Shown(r)
	if own == nil && !r.Pruned {
		shown = append(shown, history...)
		boards := tx.boardsReadBy(r.Run)
		for _, read := range append(r.Reads, bb.Read{Seq: r.Seq}) {
			p.readings = append(p.readings, reading{seq: read.Seq, boards: boards})
		}
	}
	for _, id := range shown {
		if c := p.groups[id]; c != nil && !c.inUse && !c.episode {
			if e, _ := tx.Entry(id); e.Run == 0 && !e.Current() {
				own.need(c)
			}
		}
	}
}

func (tx *Tx) boardsReadBy(id bb.EntryID) []string {
	run, _ := tx.Run(id)
	return append([]string{run.Board}, tx.Rules(run.Rules).Reads...)
}

// applyReadings keeps the outdated entries that were current when a run that stays read their shelf.
// That may keep more runs, so it reports whether it had anything to do.
func (p *plan) applyReadings() bool {
	kinds, moments := map[string][]string{}, map[shelf][]uint64{}
	for at := range p.outdated {
		kinds[at.board] = append(kinds[at.board], at.kind)
	}
	p.readings = slices.DeleteFunc(p.readings, func(r reading) bool {
		if !r.by.stays() {
			return false
		}
		for _, board := range r.boards {
			for _, kind := range kinds[board] {
				if at := (shelf{board, kind}); r.tables == "" || protocol.ReadTable(bb.Entry{Source: r.tables}, kind) {
					moments[at] = append(moments[at], r.seq)
				}
			}
		}
		return true
	})
	for at, seqs := range moments {
		slices.Sort(seqs)
		for _, life := range p.outdated[at] {
			if i, _ := slices.BinarySearch(seqs, life.from); i < len(seqs) && seqs[i] <= life.to {
				life.entry.keep()
			}
		}
	}
	return len(moments) > 0
}

// runsNeededBy returns the other runs of a goal that must stay as long as the run of a first entry does: its reruns,
// and the earlier runs that took an action or that no rerun has yet replaced. Or a later rerun could repeat that action.
// For the same reason, a turn that may yet go on needs the later turns that took one.
func (tx *Tx) runsNeededBy(e bb.Entry) []bb.EntryID {
	if e.ID != e.Run {
		return nil
	}
	run, _ := tx.Run(e.ID)
	needed := append(slices.DeleteFunc(slices.Clone(run.Replaces), func(id bb.EntryID) bool {
		earlier, _ := tx.Run(id)
		return earlier.Actions == 0 && earlier.ReplacedBy != 0
	}), run.LastRerun, run.ReplacedBy)
	if run.Serial && run.State != bb.RunDone && run.State != bb.RunCancelled {
		for later := range tx.RunsAfter(run.Board, run.Scope, run.Place()) {
			if later.Actions > 0 {
				needed = append(needed, later.ID)
			}
		}
	}
	return needed
}

func (c *candidate) stays() bool { return c == nil || c.inUse }

// need has other stay if c does.
func (c *candidate) need(other *candidate) {
	switch {
	case other.stays() || other == c:
	case c.stays():
		other.keep()
	case c.needs == nil:
		c.needs = map[*candidate]bool{other: true}
	default:
		c.needs[other] = true
	}
}

// keep sets inUse on a candidate and all that it needs.
func (c *candidate) keep() {
	for next := []*candidate{c}; len(next) > 0; next = next[1:] {
		if c := next[0]; !c.stays() {
			c.inUse = true
			next = slices.AppendSeq(next, maps.Keys(c.needs))
		}
	}
}

// deletable returns, in order, the groups that go.
func (p *plan) deletable() (groups []bb.EntryID) {
	gone := map[*candidate]bool{} // of the episodes and chat messages, which are newer than all that they need
	goes := func(c *candidate) bool { return !c.inUse && (!c.episode && c.with == nil || gone[c]) }
	for _, id := range slices.Sorted(maps.Keys(p.groups)) {
		c := p.groups[id]
		if c.episode || c.with != nil {
			gone[c] = c.with != nil && goes(c.with) || slices.ContainsFunc(slices.Collect(maps.Keys(c.needs)), goes)
		}
		if goes(c) {
			groups = append(groups, id)
		}
	}
	return groups
}
