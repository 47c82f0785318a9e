package roles

import (
	"context"
	"errors"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

// maxEpisodes bounds what one task pays for the board's past. If more is needed,
// the next task carries on.
const maxEpisodes = 16

// prepare reads the board and returns the task's call on it. First, while history
// is being left out of that call's view, it condenses the oldest part into episodes.
func (j *job) prepare(ctx context.Context, callOn func(*reading) call) (call, error) {
	var turn claim
	defer j.release(ctx, &turn)
	for made := 0; ; {
		r, err := j.read(ctx)
		if err != nil {
			return call{}, err
		}
		c := callOn(r)
		f, err := j.fitTask(ctx, c)
		if err != nil || made == maxEpisodes || !forgets(f.view) {
			return c, err
		}
		s := summariser{job: j, purpose: bb.KindEpisode, guide: prompt("episode", nil), reading: r}
		share := f.view.Shared / 2
		oldest := s.oldest(share)
		if len(oldest) == 0 {
			return c, nil
		}
		// Whoever had the claim before may have done the work, so read again after taking it.
		if fresh, err := j.claim(ctx, &turn, "episodes/"+j.lease.Task.Board+"/"+r.entries[oldest[0].ID].Scope); err != nil {
			return c, err
		} else if fresh {
			continue
		}
		if j.rehearsal != nil {
			if _, recorded := j.rehearsal.next(bb.KindEpisode); recorded < 0 {
				return c, nil // a new one would not be on the board to read
			}
		}
		made++
		err = s.makeEpisode(ctx, oldest, share/4)
		if _, shrank := errors.AsType[*contextview.Overflow](err); err != nil && !shrank && !errors.Is(err, bb.ErrConflict) {
			return c, err
		}
	}
}

// forgets reports whether a view left out or cut any history.
func forgets(v contextview.View) bool {
	return slices.ContainsFunc(v.Omitted, func(p contextview.Placement) bool { return p.Layer == contextview.Memory }) ||
		slices.ContainsFunc(v.Included, func(p contextview.Placement) bool { return p.Layer == contextview.Memory && p.Cut })
}

// oldest picks what the next episode should cover, given history's share of the
// view. Half of the share is for the newest entries as they are, and half for
// episodes, which are condensed in turn once they outgrow that.
func (s summariser) oldest(share int) []contextview.Item {
	if share/4 < minSummary {
		return nil
	}
	history := s.reading.request.History
	for recent := share / 2; len(history) > 0; history = history[:len(history)-1] {
		last := history[len(history)-1]
		if recent -= s.size(last); recent < 0 || s.reading.entries[last.ID].System {
			break
		}
	}
	var episodes, raw []contextview.Item
	for _, item := range history {
		if s.reading.entries[item.ID].System {
			episodes = append(episodes, item)
		} else {
			raw = append(raw, item)
		}
	}
	// A backlog is taken in first, so that its start is not condensed over and over.
	if s.size(episodes...) > share/2 && s.size(raw...) < share {
		if group := s.behindOneWall(episodes, 2); group != nil {
			return group
		}
	}
	return s.behindOneWall(raw, 1)
}

// behindOneWall returns the oldest set of items, of at least the given number,
// that share one scope and visibility and are long enough to be worth a call.
func (s summariser) behindOneWall(items []contextview.Item, least int) []contextview.Item {
	for len(items) > 0 {
		var group, others []contextview.Item
		for _, item := range items {
			if s.reading.entries[item.ID].SameWall(s.reading.entries[items[0].ID]) {
				group = append(group, item)
			} else {
				others = append(others, item)
			}
		}
		if len(group) >= least && (len(group) > 4 || s.size(group...) > 2*(minSummary+lineTokens)) {
			return group
		}
		items = others
	}
	return nil
}

// makeEpisode condenses as many of the items as one call can take. If the first
// alone is more than that, it is read in parts.
func (s summariser) makeEpisode(ctx context.Context, items []contextview.Item, limit int) error {
	room, err := s.room()
	if err != nil {
		return err
	}
	group, rest := s.take(items, room)
	if len(rest) > 0 && rest[0].ID == group[0].ID {
		if group, err = s.inParts(ctx, items[0], room); err != nil {
			return err
		}
	}
	episode, err := s.summarise(ctx, group, limit)
	if err == nil {
		_, err = s.board.Note(ctx, s.lease.Fence, episode)
	}
	return err
}

// inParts returns the item with summaries of its parts in place of its text.
func (s summariser) inParts(ctx context.Context, item contextview.Item, room int) ([]contextview.Item, error) {
	for item.Label = ""; s.size(item) > room; {
		rest := []contextview.Item{item}
		for item.Text = ""; len(rest) > 0; {
			var part []contextview.Item
			part, rest = s.take(rest, room)
			summary, err := s.summarise(ctx, part, room/4)
			if err != nil {
				return nil, err
			}
			item.Text += summary.Text + " "
		}
	}
	return []contextview.Item{item}, nil
}
