package roles

import (
	"cmp"
	"context"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
)

const (
	defaultQuotes = 3
	maxQuoteBytes = 4000
	// A passage that scores less than this share of the best would only pad the answer.
	minQuoteShare = 0.4
)

// quote works the task with no model: it answers with the entries that a gather
// collected, or else with the best hits of its view. A role that has blanks in
// its task answers with that text instead.
func (j *job) quote(ctx context.Context) (bb.Outcome, error) {
	if len(j.role.blanks()) > 0 {
		return j.fillIn(ctx)
	}
	r, v, err := j.viewForProgram(ctx)
	if err != nil {
		return bb.Outcome{}, err
	}
	w := j.role.writes
	chosen := j.quotable(r, v)
	if len(chosen) == 0 && w.many == 0 {
		return bb.Outcome{Cannot: "no passage matches; try other words, or give documents with --docs"}, nil
	}
	var outcome bb.Outcome
	for _, source := range chosen {
		text := "> " + strings.ReplaceAll(clip(strings.TrimSpace(source.Content()), maxQuoteBytes), "\n", "\n> ") + "\n[" + source.ID.String() + "]"
		if n := len(outcome.Entries); n > 0 && n >= w.many {
			last := &outcome.Entries[n-1]
			last.Text, last.Cites = last.Text+"\n\n"+text, append(last.Cites, source.ID)
		} else {
			outcome.Entries = append(outcome.Entries, bb.Write{Entry: bb.Entry{Text: text, Cites: []bb.EntryID{source.ID}, VisibleTo: w.visibleTo}})
		}
	}
	return outcome, nil
}

func (j *job) quotable(r *reading, v contextview.View) []bb.Entry {
	var chosen []bb.Entry
	for _, input := range r.Inputs {
		if gathered := input.ID > j.lease.Entry.ID; gathered && !input.System {
			chosen = append(chosen, input)
		}
	}
	if len(chosen) > 0 {
		return chosen
	}
	shown := setOf(idsOf(r.shown(v)))
	for _, hit := range r.Hits {
		// Being next to a match is worth a model's glance, but is no answer.
		nearby := hit.Signal == "neighbour" || hit.Signal == "source"
		if shown[hit.ID] && (!nearby || len(chosen) == 0) && hit.Score >= minQuoteShare*r.Hits[0].Score && len(chosen) < cmp.Or(j.role.writes.many, defaultQuotes) {
			chosen = append(chosen, hit.Entry)
		}
	}
	return chosen
}
