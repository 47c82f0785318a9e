package roles

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
)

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
			e.Cites = contract.Unique(append(e.Cites, input.Cites...))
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
	if err := w.check(e); err != nil {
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
