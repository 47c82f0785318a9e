package store

import (
	"cmp"
	"math"
	"slices"
	"sort"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Entries are pruned in groups: a whole run, or one episode. A prune first condemns
// all its groups in one write. From then on nothing new may refer to them, so they
// can go a batch at a time, and the next prune finishes what a crash left.

// The condemned groups are one record of sorted ids. It may be large, so it is kept
// ahead of all request ids, on a page that other writes seldom touch.
var condemnedKey, firstRequest = path{0}, path{0, 0}

// group names the group of an entry.
func group(run, entry bb.EntryID) bb.EntryID { return cmp.Or(run, entry) }

// links returns the entries that e needs. A parent of zero stands for none.
func links(e bb.Entry) []bb.EntryID { return slices.Concat([]bb.EntryID{e.Parent}, e.Cites, e.Covers) }

// Condemned reports whether a prune is removing the entry.
func (tx *Tx) Condemned(e bb.Entry) bool { return tx.condemned(group(e.Run, e.ID)) }

func (tx *Tx) condemned(id bb.EntryID) bool {
	list := tx.get(requests, condemnedKey)
	_, found := sort.Find(len(list)/8, func(i int) int { return cmp.Compare(uint64(id), lastID(list[:8*i+8])) })
	return found
}

func (tx *Tx) condemn(groups []bb.EntryID) {
	list := make([]byte, 0, 8*len(groups))
	for _, id := range groups {
		list = append(list, idKey(id)...)
	}
	tx.put(requests, condemnedKey, list)
	tx.next("prunes")
}

func (tx *Tx) condemnedGroups() (groups []bb.EntryID) {
	for id := range slices.Chunk(tx.get(requests, condemnedKey), 8) {
		groups = append(groups, bb.EntryID(lastID(id)))
	}
	return groups
}

// refuseCondemned fails the request if e refers to an entry that is being pruned.
func (tx *Tx) refuseCondemned(e bb.Entry) {
	if tx.get(requests, condemnedKey) == nil {
		return
	}
	for _, id := range links(e) {
		if other, found := tx.Entry(id); found && tx.Condemned(other) {
			tx.err = cmp.Or(tx.err, bb.ErrNotFound.With("%s is being pruned", id))
		}
	}
}

// Prunes counts the times that entries were condemned. Whatever was derived from
// entries under a lower count is stale.
func (tx *Tx) Prunes() uint64 { return tx.count("prunes") }

// Issued reports whether an entry, task or call was ever given the id. Ids leave
// no gaps, so one that was issued and is absent has been pruned.
func (tx *Tx) Issued(noun string, id uint64) bool { return id > 0 && id <= tx.count(noun) }

// lastVersion is the id of the newest entry under e's key.
func (tx *Tx) lastVersion(e bb.Entry) bb.EntryID {
	id, _ := First(idsBack[bb.EntryID](tx, versions, key(e.Board, e.Scope, e.Key), math.MaxUint64))
	return id
}

// NoRun is the error for an id that names no run.
func (tx *Tx) NoRun(id bb.EntryID) error {
	if _, found := tx.Entry(id); !found && tx.Issued("entry", uint64(id)) {
		return bb.ErrNotFound.With("%s has been pruned", id)
	}
	return bb.ErrNotFound.With("there is no run %s; list them with: coordinator runs", id)
}
