package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	defaultQuotes = 3
	maxQuoteBytes = 4000
	// A passage that scores less than this share of the best would only pad the answer.
	minQuoteShare = 0.4
)

// quote works the task with no model: it answers with the entries that a gather
// collected, or else with the best hits of its view. A role that has placeholders in
// its task answers with that text instead.
func (j *job) quote(ctx context.Context) (protocol.Outcome, error) {
	if len(j.role.Placeholders()) > 0 {
		return j.fillPlaceholders(ctx)
	}
	r, err := j.read(ctx)
	if err != nil {
		return protocol.Outcome{}, err
	}
	r.Playbooks = nil // it follows no instructions
	_, shown, err := j.programInput(r)
	if err != nil {
		return protocol.Outcome{}, err
	}
	w := j.role.Writes
	chosen := j.quotable(r, contract.Set(contract.IDs(shown)))
	if len(chosen) == 0 && w.Many == 0 {
		return protocol.Outcome{Cannot: "no passage matches; try other words, or give documents with --docs"}, nil
	}
	var outcome protocol.Outcome
	for _, source := range chosen {
		text := "> " + strings.ReplaceAll(view.Clip(strings.TrimSpace(source.Content()), maxQuoteBytes), "\n", "\n> ") + "\n[" + source.ID.String() + "]"
		if n := len(outcome.Entries); n > 0 && n >= w.Many {
			last := &outcome.Entries[n-1]
			last.Text, last.Cites = last.Text+"\n\n"+text, append(last.Cites, source.ID)
		} else {
			outcome.Entries = append(outcome.Entries, bb.Write{Entry: bb.Entry{Text: text, Cites: []bb.EntryID{source.ID}, VisibleTo: w.VisibleTo}})
		}
	}
	return withGaps(outcome, r.Journal), nil
}

func (j *job) quotable(r *view.Candidates, shown map[bb.EntryID]bool) []bb.Entry {
	var chosen []bb.Entry
	for _, input := range r.Inputs {
		if gathered := input.ID > j.lease.Entry.ID; gathered && !input.System {
			chosen = append(chosen, input)
		}
	}
	if len(chosen) > 0 {
		return chosen
	}
	// What the inputs cite is among the hits, however poorly it matches.
	hits := slices.SortedStableFunc(slices.Values(r.Hits), func(a, b bb.Hit) int { return cmp.Compare(b.Score, a.Score) })
	for _, hit := range hits {
		// Being next to a match is worth a model's glance, but is no answer.
		nearby := hit.Signal == "neighbour" || hit.Signal == "source"
		if shown[hit.ID] && (!nearby || len(chosen) == 0) && hit.Score > minQuoteShare*hits[0].Score && len(chosen) < cmp.Or(j.role.Writes.Many, defaultQuotes) {
			chosen = append(chosen, hit.Entry)
		}
	}
	return chosen
}

// fillPlaceholders answers with the role's task, its placeholders filled word for word. The
// answer cites what those inputs cite.
func (j *job) fillPlaceholders(ctx context.Context) (protocol.Outcome, error) {
	m, err := j.readFor(ctx, protocol.InputsOnly)
	if err != nil {
		return protocol.Outcome{}, err
	}
	w := j.role.Writes
	e := bb.Entry{Kind: w.Kind, VisibleTo: w.VisibleTo}
	if m.PartlyRead > 0 {
		e.Tags = []string{protocol.TagPartlyRead}
	}
	texts := map[string][]string{}
	for _, kind := range j.role.Placeholders() {
		if texts[kind] != nil {
			continue
		}
		for _, input := range j.inputsOf(kind, m.Inputs) {
			texts[kind] = append(texts[kind], cmp.Or(input.Text, input.Content()))
			e.Cites = contract.Unique(append(e.Cites, input.Cites...))
		}
		if texts[kind] == nil {
			return protocol.Outcome{Cannot: fmt.Sprintf("nobody wrote any %s for this %s", kind, j.lease.Entry.Kind)}, nil
		}
	}
	e.Text = team.Placeholder.ReplaceAllStringFunc(j.role.Task, func(match string) string {
		return strings.Join(texts[strings.Trim(match, "{ }")], "\n\n")
	})
	if j.role.OnlyEscalates() {
		return protocol.Outcome{Cannot: strings.TrimSpace(strings.TrimPrefix(e.Text, "CANNOT:"))}, nil
	}
	if err := output.Check(w, e); err != nil {
		return protocol.Outcome{}, gate.Final{Err: fmt.Errorf("the text does not keep to roles.%s.writes: %w", j.role.Name, err)}
	}
	return withGaps(protocol.Outcome{Entries: []bb.Write{{Entry: e}}}, m.Journal), nil
}

// withGaps ends a gather's output with what led to nothing. No model is there to say so, and the run would be done.
func withGaps(o protocol.Outcome, journal []bb.Entry) protocol.Outcome {
	for _, note := range journal {
		if n := len(o.Entries); n > 0 && note.Kind == bb.KindNotice && slices.Contains(note.Tags, protocol.TagGap) {
			o.Entries[n-1].Text += "\n\n(Missing: " + note.Text + ".)"
		}
	}
	return o
}

// inputsOf returns all that the task gathered of a kind, or else the nearest: its
// own entry or an ancestor.
func (j *job) inputsOf(kind string, inputs []bb.Entry) []bb.Entry {
	own := j.lease.Entry
	gathers := slices.Contains(j.gathers(), kind)
	found := slices.DeleteFunc(append(slices.Clone(inputs), own), func(e bb.Entry) bool {
		beneath := e.ID > own.ID
		return e.Kind != kind || beneath != gathers
	})
	if gathers || len(found) == 0 {
		return found
	}
	return found[len(found)-1:]
}
