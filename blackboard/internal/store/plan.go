package store

import (
	"maps"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A plan works out which groups a prune may remove. It takes in entries oldest
// first, over many transactions, and holds a few words for each old run and episode.
type plan struct {
	before time.Time
	groups map[bb.EntryID]*candidate
	read   uint64 // the last entry taken in
}

type candidate struct {
	episode bool
	inUse   bool
	needs   map[bb.EntryID]bool // other groups
}

// old reports whether a run ended early enough to be pruned.
func old(r bb.Run, before time.Time) bool { return r.Ended() && r.Updated.Before(before) }

// advance takes in a batch of entries, and reports whether those were the last.
func (p *plan) advance(tx *Tx) (done bool) {
	batch := take(ids[bb.EntryID](tx, entries, key(), p.read))
	for e := range records[bb.Entry](tx, entries, slices.Values(batch)) {
		p.add(tx, e)
		p.read = uint64(e.ID)
	}
	return len(batch) < pruneBatch
}

func (p *plan) add(tx *Tx, e bb.Entry) {
	if e.Run == 0 && e.Kind == bb.KindEpisode && len(e.Covers) > 0 {
		p.groups[e.ID] = &candidate{episode: true}
	}
	own := p.groups[group(e.Run, e.ID)]
	for _, id := range links(e) {
		if id == 0 || id == e.Parent && e.Run != 0 { // that one is in the same run
			continue
		}
		other, _ := tx.Entry(id)
		switch needed := group(other.Run, id); {
		case p.groups[needed] == nil || p.groups[needed] == own:
		case own == nil || own.inUse:
			p.keep(needed)
		case own.needs == nil:
			own.needs = map[bb.EntryID]bool{needed: true}
		default:
			own.needs[needed] = true
		}
	}
	if own == nil || own.episode {
		return
	}
	standing := e.Current() && (e.Pinned || e.Kind == bb.KindPlaybook)
	// Even if retracted, a key's last version is what the next one counts from.
	if standing || e.Key != "" && tx.lastVersion(e) == e.ID || !e.Time.Before(p.before) {
		p.keep(e.Run)
	}
}

// keep spares a group and all that it needs.
func (p *plan) keep(id bb.EntryID) {
	for next := []bb.EntryID{id}; len(next) > 0; next = next[1:] {
		if c := p.groups[next[0]]; !c.inUse {
			c.inUse = true
			next = slices.AppendSeq(next, maps.Keys(c.needs))
		}
	}
}

// verdict returns, in order, the old runs that are not in use, and the episodes
// that would keep their words alive.
func (p *plan) verdict() (condemned []bb.EntryID) {
	for _, id := range slices.Sorted(maps.Keys(p.groups)) {
		c := p.groups[id]
		goes := !c.episode
		for needed := range c.needs { // an episode is newer than all that it needs
			_, gone := slices.BinarySearch(condemned, needed)
			goes = goes || gone
		}
		if goes && !c.inUse {
			condemned = append(condemned, id)
		}
	}
	return condemned
}
