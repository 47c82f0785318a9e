package summary

import (
	"context"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// NextEpisode returns the function that condenses the oldest history into one episode.
// It is nil if the view had room for all, or nothing is worth a call.
func (sm *Summariser) NextEpisode(r *view.Candidates, v contextview.View) func(context.Context) error {
	if !forgets(v) {
		return nil
	}
	s := pass{Summariser: sm, purpose: bb.KindEpisode, instruction: view.Prompt("episode", nil), candidates: r}
	share := v.Shared / 2
	oldest := s.oldest(share)
	if len(oldest) == 0 {
		return nil
	}
	return func(ctx context.Context) error { return s.makeEpisode(ctx, oldest, share/4) }
}

// forgets reports whether a view left out or cut any history.
func forgets(v contextview.View) bool {
	return slices.ContainsFunc(v.Omitted, func(p contextview.Placement) bool { return p.Layer == contextview.Memory }) ||
		slices.ContainsFunc(v.Included, func(p contextview.Placement) bool { return p.Layer == contextview.Memory && p.Cut })
}

// oldest picks what the next episode should cover, given history's share of the
// view. Half of the share is for the newest entries as they are, and half for
// episodes, which are condensed in turn once they outgrow that.
func (s pass) oldest(share int) []contextview.Item {
	if share/4 < minSummary {
		return nil
	}
	history := s.candidates.Request.History
	for recent := share / 2; len(history) > 0; history = history[:len(history)-1] {
		last := history[len(history)-1]
		if recent -= s.size(last); recent < 0 || s.isEpisode(last) {
			break
		}
	}
	var episodes, raw []contextview.Item
	for _, item := range history {
		switch e := s.candidates.Entries[item.ID]; {
		case s.isEpisode(item):
			episodes = append(episodes, item)
		case e.Scope == s.Entry.Scope && access.OpenTo(e, s.Role.Name) && (!e.System || !slices.Contains(e.Tags, protocol.TagPending)):
			raw = append(raw, item)
		}
	}
	// A backlog is taken in first, so that its start is not condensed over and over.
	if s.size(episodes...) > share/2 && s.size(raw...) < share {
		if group := s.withSameWalls(episodes, 2); group != nil {
			return group
		}
	}
	return s.withSameWalls(raw, 1)
}

func (s pass) isEpisode(item contextview.Item) bool {
	e := s.candidates.Entries[item.ID]
	return e.System && e.Kind == bb.KindEpisode
}

// withSameWalls returns the oldest set of items, of at least the given number,
// that share one scope and visibility and are long enough to be worth a call.
func (s pass) withSameWalls(items []contextview.Item, least int) []contextview.Item {
	for len(items) > 0 {
		var group, others []contextview.Item
		for _, item := range items {
			if access.SameWalls(s.candidates.Entries[item.ID], s.candidates.Entries[items[0].ID]) {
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
func (s pass) makeEpisode(ctx context.Context, items []contextview.Item, limit int) error {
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
		episode.Title = s.datesOf(episode.Covers)
		_, err = s.Note(ctx, episode)
	}
	return err
}

// datesOf returns the day or the range of days that an episode covers, as its title.
func (s pass) datesOf(covered []bb.EntryID) string {
	const separator = " to "
	var dates []string
	for _, id := range covered {
		if e := s.candidates.Entries[id.String()]; e.Kind == bb.KindEpisode && e.Title != "" {
			dates = append(dates, strings.Split(e.Title, separator)...)
		} else {
			dates = append(dates, e.Time.UTC().Format(time.DateOnly))
		}
	}
	return strings.Join(slices.Compact([]string{slices.Min(dates), slices.Max(dates)}), separator)
}

// inParts returns the item with summaries of its parts in place of its text.
func (s pass) inParts(ctx context.Context, item contextview.Item, room int) ([]contextview.Item, error) {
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
