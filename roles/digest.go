package roles

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

const (
	// Each stage at least halves its input, so this many can take a million tokens to a thousand.
	maxStages = 10
	// A digest that another stage must condense again is still given this much room.
	roomyDigest = 300
	// entryStart is how much of a condensed waking entry is still shown as it is.
	entryStart = 100
)

// A condensed is a task's entry and inputs, made to fit its budget.
type condensed struct {
	of      []bb.EntryID // the inputs that it stands for
	entry   contextview.Item
	inputs  []contextview.Item
	digests []bb.Entry
}

func idsOf(entries []bb.Entry) []bb.EntryID {
	ids := make([]bb.EntryID, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// standIn puts the digests in place of a call's entry and inputs, and reports
// whether those are the ones that it stands for.
func (d *condensed) standIn(c *call) bool {
	if d == nil || !c.ownInputs || !slices.Equal(d.of, idsOf(c.reading.Inputs)) {
		return false
	}
	c.view.Entry, c.view.Inputs = &d.entry, d.inputs
	c.reading.items(d.digests...)
	return true
}

// fitTask is the gate for a task's own calls, whose inputs may be condensed.
func (j *job) fitTask(ctx context.Context, c call) (fitted, error) {
	for try := 0; ; try++ {
		if !j.condensed.standIn(&c) {
			j.condensed = nil
		}
		f, err := c.fit()
		overflow, ok := errors.AsType[*contextview.Overflow](err)
		if !ok || overflow.Part != contextview.Inputs || try == 3 {
			return f, err
		}
		// A quarter stays free for what is retrieved, and for turns to come.
		if shrunk, failure := j.condense(ctx, c, overflow.Room*3/4); !shrunk {
			return f, cmp.Or(failure, err)
		}
	}
}

// condense brings the entry and inputs down to about room tokens. The entry, each
// ancestor and the gathered entries are condensed apart, and whichever is within
// an even share of the room is left whole.
func (j *job) condense(ctx context.Context, c call, room int) (shrunk bool, err error) {
	d := condensed{of: idsOf(c.reading.Inputs), entry: *c.view.Entry}
	if j.condensed != nil {
		d.digests = j.condensed.digests
	}
	s := summariser{job: j, purpose: bb.KindDigest, reading: c.reading}
	start, more := contextview.Cut(j.lease.Entry.Content(), min(entryStart, room/8), s.counter())
	if more != "" {
		start += "…"
	}
	s.guide = prompt("digest", map[string]string{"Task": j.role.task, "Entry": contextview.Quote(start)})

	parts := [][]contextview.Item{{d.entry}, nil}
	for _, item := range c.view.Inputs {
		if ancestor := c.reading.entries[item.ID].ID < j.lease.Entry.ID; ancestor {
			parts = slices.Insert(parts, len(parts)-1, []contextview.Item{item})
		} else {
			parts[len(parts)-1] = append(parts[len(parts)-1], item)
		}
	}
	sizes := make([]int, len(parts))
	for i, part := range parts {
		sizes[i] = s.size(part...)
	}
	share := evenShare(sizes, room)
	for i, part := range parts {
		switch {
		case sizes[i] > share && share < minSummary+2*lineTokens:
			return false, nil
		case sizes[i] > share && i == 0:
			d.entry.Text, d.entry.Label = start, label(j.lease.Entry)+", too long to show: its digests are among the sources"
			fallthrough
		case sizes[i] > share:
			if part, err = s.stages(ctx, &d, part, share); err != nil {
				return false, err
			}
		case i == 0:
			continue
		}
		d.inputs = append(d.inputs, part...)
	}
	j.condensed = &d
	return true, nil
}

// evenShare is the most that each size may keep for all of them to fit in room.
func evenShare(sizes []int, room int) int {
	for i, size := range slices.Sorted(slices.Values(sizes)) {
		if share := room / (len(sizes) - i); size > share {
			return share
		}
		room -= size
	}
	return slices.Max(sizes)
}

// stages has every item read in some call, and then the digests of those calls,
// until what is left fits in room.
func (s summariser) stages(ctx context.Context, d *condensed, items []contextview.Item, room int) ([]contextview.Item, error) {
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
			group, after := s.take(rest, each)
			calls := size/each + 1
			limit := room/calls - 2*lineTokens
			if calls > 1 && limit < roomyDigest/2 {
				limit = roomyDigest
			}
			digest, err := s.digest(ctx, group, limit)
			// What a call taught of the server's counting may have shrunk the room meanwhile.
			if _, overflow := errors.AsType[*contextview.Overflow](err); overflow && refits < maxRefits {
				refits++
				continue
			} else if err != nil {
				return nil, err
			}
			d.digests = append(d.digests, digest)
			next, rest = append(next, s.reading.items(digest)...), after
		}
		items = next
	}
	return items, nil
}

// digest summarises a group, unless an earlier attempt at the task already has.
func (s summariser) digest(ctx context.Context, group []contextview.Item, limit int) (bb.Entry, error) {
	sum := sha256.Sum256(fmt.Append(nil, s.guide, limit, group))
	tag := hex.EncodeToString(sum[:12])
	for _, e := range s.reading.Journal {
		if e.Kind == bb.KindDigest && slices.Contains(e.Tags, tag) {
			return e, nil
		}
	}
	e, err := s.summarise(ctx, group, limit)
	if err != nil {
		return e, err
	}
	e.Tags = []string{tag}
	return s.board.Note(ctx, s.lease.Fence, e)
}

// account tells a receipt which entries reached the view only through a digest.
func (d *condensed) account(r *bb.Receipt, from *reading) {
	told := map[bb.EntryID]bool{}
	for i, p := range r.Included {
		told[p.ID] = true
		if p.Layer == string(contextview.Task) && d.entry.Text != from.entries[d.entry.ID].Content() {
			r.Included[i].Cut, r.Included[i].Reason = true, "woke the task, and was condensed"
		}
	}
	for _, digest := range d.digests {
		for _, id := range digest.Covers {
			if !told[id] {
				told[id] = true
				r.Omitted = append(r.Omitted, bb.Placement{
					ID: id, Key: from.entries[id.String()].Key, Layer: string(contextview.Sources), Reason: "condensed into " + digest.ID.String(),
				})
			}
		}
		if digest.Data != nil {
			r.Notes = append(r.Notes, fmt.Sprintf("digest %s was cut without a model", digest.ID))
		}
	}
}
