package roles

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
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
		if shown[hit.ID] && hit.Score >= minQuoteShare*r.Hits[0].Score && len(chosen) < cmp.Or(j.role.writes.many, defaultQuotes) {
			chosen = append(chosen, hit.Entry)
		}
	}
	return chosen
}

// A blank, such as {{draft}}, stands for the text of the inputs of that kind.
var blank = regexp.MustCompile(`\{\{ *([^{} ]+) *\}\}`)

// blanks returns the kinds that a quote role's task leaves blanks for.
func (r *role) blanks() []string {
	if r.engine != engineQuote {
		return nil
	}
	var kinds []string
	for _, match := range blank.FindAllStringSubmatch(r.task, -1) {
		kinds = append(kinds, match[1])
	}
	return kinds
}

// onlyEscalates reports whether the role's text starts as a model's does when it cannot.
func (r *role) onlyEscalates() bool {
	return len(r.blanks()) > 0 && strings.HasPrefix(r.task, "CANNOT:")
}

// fillIn answers with the role's task, its blanks filled word for word. The
// answer cites what those inputs cite.
func (j *job) fillIn(ctx context.Context) (bb.Outcome, error) {
	m, err := j.board.Material(ctx, j.lease.Fence, bb.Query{Limit: -1, NoHistory: true})
	if err != nil {
		return bb.Outcome{}, fmt.Errorf("read the board: %w", err)
	}
	w := j.role.writes
	e := bb.Entry{Kind: w.kind, VisibleTo: w.visibleTo}
	texts := map[string][]string{}
	for _, kind := range j.role.blanks() {
		if texts[kind] != nil {
			continue
		}
		for _, input := range j.inputsOf(kind, m.Inputs) {
			texts[kind] = append(texts[kind], cmp.Or(input.Text, input.Content()))
			e.Cites = unique(append(e.Cites, input.Cites...))
		}
		if texts[kind] == nil {
			return bb.Outcome{Cannot: fmt.Sprintf("nobody wrote any %s for this %s", kind, j.lease.Entry.Kind)}, nil
		}
	}
	e.Text = blank.ReplaceAllStringFunc(j.role.task, func(match string) string {
		return strings.Join(texts[strings.Trim(match, "{ }")], "\n\n")
	})
	if j.role.onlyEscalates() {
		return bb.Outcome{Cannot: strings.TrimSpace(strings.TrimPrefix(e.Text, "CANNOT:"))}, nil
	}
	if err := w.check(e, setOf(e.Cites)); err != nil {
		return bb.Outcome{}, final{fmt.Errorf("the text does not keep to roles.%s.writes: %w", j.role.name, err)}
	}
	return bb.Outcome{Entries: []bb.Write{{Entry: e}}}, nil
}

// inputsOf returns all that the task gathered of a kind, or else the nearest: its
// own entry or an ancestor.
func (j *job) inputsOf(kind string, inputs []bb.Entry) []bb.Entry {
	own := j.lease.Entry
	gathers := slices.Contains(j.agent.team.rules.Role(j.role.name).Gather, kind)
	found := slices.DeleteFunc(append(slices.Clone(inputs), own), func(e bb.Entry) bool {
		beneath := e.ID > own.ID
		return e.Kind != kind || beneath != gathers
	})
	if gathers || len(found) == 0 {
		return found
	}
	return found[len(found)-1:]
}
