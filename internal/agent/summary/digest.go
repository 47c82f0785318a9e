package summary

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	// Each stage at least halves its input, so this many can take a million tokens to a thousand.
	maxStages = 10
	// A digest that another stage must condense again is still given this much room.
	roomyDigest = 300
	// entryStart is how much of a condensed waking entry is still shown as it is.
	entryStart = 100
	// maxAccounted is how many condensed entries a receipt lists, so that it can be sent however large a gather is.
	maxAccounted = 10_000
)

// A condensed is a task's entry and inputs, made to fit its budget.
type condensed struct {
	of      []bb.EntryID // the inputs that it stands for
	entry   contextview.Item
	inputs  []contextview.Item
	digests []bb.Entry
}

// Substitute puts the digests in place of a call's entry and inputs, and reports
// whether those are the ones that they stand for.
func (sm *Summariser) Substitute(c *gate.Call) bool {
	d := sm.condensed
	if d == nil || !slices.Equal(d.of, contract.IDs(c.Candidates.Inputs)) {
		return false
	}
	c.View.Entry, c.View.Inputs = &d.entry, d.inputs
	c.Candidates.Items(d.digests...)
	return true
}

// Fit fits one of the task's own calls, and condenses its inputs if they are too large.
func (sm *Summariser) Fit(ctx context.Context, c gate.Call) (gate.Fitted, error) {
	for try := 0; ; try++ {
		if !sm.Substitute(&c) {
			sm.condensed = nil
		}
		f, err := c.Fit()
		overflow, ok := errors.AsType[*contextview.Overflow](err)
		if !ok || overflow.Part != contextview.Inputs || try == 3 {
			return f, err
		}
		// A quarter stays free for what is retrieved, and for turns to come.
		if shrunk, failure := sm.condense(ctx, c, overflow.Room*3/4); !shrunk {
			return f, cmp.Or(failure, err)
		}
	}
}

// condense brings the entry and inputs down to about room tokens. The entry, each
// ancestor, each reply of a person, the document and the gathered entries are condensed apart,
// and whichever is within an even share of the room is left whole.
func (sm *Summariser) condense(ctx context.Context, c gate.Call, room int) (shrunk bool, err error) {
	d := condensed{of: contract.IDs(c.Candidates.Inputs), entry: *c.View.Entry}
	if sm.condensed != nil {
		d.digests = sm.condensed.digests
	}
	s := pass{Summariser: sm, purpose: bb.KindDigest, candidates: c.Candidates, earlier: map[string]bb.Entry{}}
	for _, e := range slices.Backward(c.Candidates.Journal) {
		if e.Kind == bb.KindDigest && len(e.Tags) > 0 {
			s.earlier[e.Tags[0]] = e
		}
	}
	start, more := contextview.Cut(sm.Entry.Content(), min(entryStart, room/8), s.counter())
	if more != "" {
		start += "…"
	}
	guide := s.newGuide(start, room)

	parts := s.partsOf(d.entry, c.View.Inputs)
	sizes := make([]int, len(parts))
	for i, part := range parts {
		sizes[i] = s.size(part...)
	}
	share := view.FairShare(sizes, room)
	for i, part := range parts {
		if len(part) == 0 {
			continue
		}
		e := s.candidates.Entries[part[0].ID]
		switch {
		case sizes[i] > share && share < minSummary+2*lineTokens:
			return false, nil
		case sizes[i] > share && i == 0:
			d.entry.Text, d.entry.Label = start, view.Label(sm.Entry)+", too long to show: its digests are among the sources"
			fallthrough
		case sizes[i] > share:
			s.instruction = view.Prompt("digest", guide)
			if part, err = s.condenseInStages(ctx, &d, part, share); err != nil {
				return false, err
			}
		}
		s.extend(&guide, e, part)
		if i > 0 || sizes[i] > share {
			d.inputs = append(d.inputs, part...)
		}
	}
	sm.condensed = &d
	return true, nil
}

// partsOf divides a task's entry and inputs into what is condensed apart. The entry comes first.
func (s pass) partsOf(entry contextview.Item, inputs []contextview.Item) [][]contextview.Item {
	parts := [][]contextview.Item{{entry}}
	var document, gathered []contextview.Item
	for _, item := range inputs {
		switch e := s.candidates.Entries[item.ID]; {
		case s.ofDocument(e):
			document = append(document, item)
		case e.ID < s.Entry.ID, e.Kind == bb.KindGuidance: // an ancestor, or a person's reply
			parts = append(parts, []contextview.Item{item})
		default:
			gathered = append(gathered, item)
		}
	}
	return append(parts, document, gathered)
}

// ofDocument reports whether e is a passage of the item's document, or a digest of such.
func (s pass) ofDocument(e bb.Entry) bool {
	for e.Kind == bb.KindDigest && len(e.Covers) > 0 {
		e = s.candidates.Entries[e.Covers[0].String()]
	}
	return s.candidates.InDocument(e)
}

// CutInputs reports whether any of the task's inputs were cut without a model.
func (sm *Summariser) CutInputs() bool {
	return sm.condensed != nil && slices.ContainsFunc(sm.condensed.digests, func(e bb.Entry) bool { return e.Data != nil })
}

// condenseInStages has every item read in some call, and then the digests of those calls,
// until what is left fits in room. It overwrites items.
func (s pass) condenseInStages(ctx context.Context, d *condensed, items []contextview.Item, room int) ([]contextview.Item, error) {
	for range maxStages {
		size := s.size(items...)
		if size <= room {
			break
		}
		var next []contextview.Item
		for rest, refits := items, 0; len(rest) > 0; {
			each, err := s.room()
			if err != nil {
				return nil, err
			}
			ahead := rest[:min(len(rest), each/lineTokens+1)] // more than one call takes, and far less to copy than a gather
			group, after := s.take(ahead, each)
			calls := 1
			if size > each {
				group, after = s.endAtLandmark(ahead, group, after)
				calls = size/(each*7/8) + 1
			}
			limit := room/calls - 2*lineTokens
			if calls > 1 && limit < roomyDigest/2 {
				limit = roomyDigest
			}
			digest, err := s.digest(ctx, group, limit)
			// What a call taught of the server's counting may have shrunk the room meanwhile.
			if _, overflow := errors.AsType[*contextview.Overflow](err); overflow && refits < gate.MaxRefits {
				refits++
				continue
			} else if err != nil {
				return nil, err
			}
			d.digests = append(d.digests, digest)
			next, rest = append(next, s.candidates.Items(digest)...), rest[len(ahead)-len(after):]
			copy(rest, after) // whose first may be the rest of an item that was split
		}
		items = next
	}
	return items, nil
}

// endAtLandmark gives back up to the last quarter of a group, so that it ends at an entry
// which its own text picks. If one entry grows or shrinks, the groups after its own then stay as they
// were, and a rerun reuses their digests. Groups that were simply filled up would all shift.
func (s pass) endAtLandmark(items, group, after []contextview.Item) (_, _ []contextview.Item) {
	if len(after) == 0 || len(group) < 4 {
		return group, after
	}
	end, least := 0, uint32(math.MaxUint32)
	for i := len(group) * 3 / 4; i < len(group); i++ {
		if sum := crc32.ChecksumIEEE([]byte(protocol.WithoutIDs(s.candidates.Entries[group[i].ID]))); sum <= least {
			end, least = i+1, sum
		}
	}
	return items[:end], items[end:]
}

// digest summarises a group, unless an earlier attempt at the task already has.
func (s pass) digest(ctx context.Context, group []contextview.Item, limit int) (bb.Entry, error) {
	sum := sha256.Sum256(fmt.Append(nil, s.instruction, limit, group))
	tag := hex.EncodeToString(sum[:12])
	if e, made := s.earlier[tag]; made {
		return e, nil
	}
	e, err := s.summarise(ctx, group, limit)
	if err != nil {
		return e, err
	}
	e.Tags = []string{tag}
	return s.Note(ctx, e)
}

// Account tells a receipt which entries reached the view only through a digest.
func (sm *Summariser) Account(r *bb.Receipt, from *view.Candidates) {
	d := sm.condensed
	if d == nil {
		return
	}
	told := map[bb.EntryID]bool{}
	for i, p := range r.Included {
		told[p.ID] = true
		if p.Layer == string(contextview.Task) && d.entry.Text != from.Entries[d.entry.ID].Content() {
			r.Included[i].Cut, r.Included[i].Reason = true, "woke the task, and was condensed"
		}
	}
	condensed := 0
	for _, digest := range d.digests {
		for _, id := range digest.Covers {
			if told[id] {
				continue
			}
			if told[id], condensed = true, condensed+1; condensed <= maxAccounted {
				r.Omitted = append(r.Omitted, bb.Placement{
					ID: id, Key: from.Entries[id.String()].Key, Layer: string(contextview.Sources), Reason: "condensed into " + digest.ID.String(),
				})
			}
		}
		if digest.Data != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("digest %s was cut without a model", digest.ID))
		}
	}
	if condensed > maxAccounted {
		r.Notes = append(r.Notes, fmt.Sprintf("%d more entries were condensed; each digest lists those that it covers", condensed-maxAccounted))
	}
}
