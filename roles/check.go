package roles

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// maxVerdictTokens is room for a few sentences of reasons.
const maxVerdictTokens = 400

// A verdict is what a check made of an answer. It is the data of a verdict entry.
type verdict struct {
	Pass       bool            `json:"pass"`
	Round      int             `json:"round"`
	Tests      map[string]bool `json:"tests,omitempty"`
	Reasons    string          `json:"reasons,omitempty"`
	Unreadable bool            `json:"unreadable,omitempty"`
}

// tests are the questions that the checker is asked.
func (c check) tests() []string {
	var tests []string
	if c.grounded {
		tests = append(tests, "grounded")
	}
	if c.compliant {
		tests = append(tests, "compliant")
	}
	if c.minConfidence > 0 {
		tests = append(tests, "confidence_justified")
	}
	return tests
}

// check judges an answer, and puts the verdict on the board.
func (j *job) check(ctx context.Context, a answer, round int) (verdict, error) {
	v := j.role.check.unsure(a)
	if v.Reasons == "" {
		var err error
		if v, err = j.judge(ctx, a); err != nil {
			return v, err
		}
	}
	v.Round = round
	text := "passed"
	if !v.Pass {
		text = "failed: " + v.Reasons
	}
	data, err := plainjson.Marshal(v)
	if err == nil {
		_, err = j.writeNote(ctx, bb.Entry{Kind: bb.KindVerdict, Text: text, Data: data, VisibleTo: j.role.writes.visibleTo})
	}
	return v, err
}

// unsure fails, for free, an answer whose own confidence is too low.
func (c check) unsure(a answer) verdict {
	for _, e := range a.Entries {
		if e.Confidence != nil && *e.Confidence < c.minConfidence {
			return verdict{Reasons: fmt.Sprintf("a confidence of %g is below the %g required; keep to what the sources show", *e.Confidence, c.minConfidence)}
		}
	}
	return verdict{}
}

// judge makes the narrow call. It is not shown the task, the goal or any source
// that was not cited, so it cannot fill a gap in the answer from them.
func (j *job) judge(ctx context.Context, a answer) (verdict, error) {
	tests := j.role.check.tests()
	if len(tests) == 0 {
		return verdict{Pass: true}, nil
	}
	matter := struct {
		brief
		Tests   []string
		Entries []string
	}{brief: j.role.brief(), Tests: tests}
	for _, e := range a.Entries {
		text := e.Content()
		if len(e.Cites) > 0 {
			text += fmt.Sprint(" (cites ", e.Cites, ")")
		}
		if e.Confidence != nil {
			text += fmt.Sprint(" (confidence ", *e.Confidence, ")")
		}
		matter.Entries = append(matter.Entries, contextview.Quote(text))
	}
	fields := [][2]string{{"reasons", `{"type":"string"}`}}
	for _, test := range tests {
		fields = append(fields, [2]string{test, `{"type":"boolean"}`})
	}

	var v verdict
	budget := j.role.check.budget
	c := call{
		purpose: "check", endpoint: j.endpoint(j.role.check.model), reading: a.reading, repairs: 1,
		view: contextview.Request{
			Budget: budget, Reply: min(budget*j.role.split.output/100, max(maxVerdictTokens, budget/10)), Inputs: a.citedItems(),
			System: prompt("check-system", nil), Task: prompt("check-task", matter), Output: prompt("check-output", matter),
		},
		schema: func(contextview.View) json.RawMessage { return json.RawMessage(object(fields...)) },
		accept: func(reply llm.Reply, _ contextview.View) (err error) {
			v, err = readVerdict(reply.Text, tests)
			return err
		},
	}
	if err := c.makeRoom(a); err != nil {
		return v, explain(err, j.role.name+".check", budget)
	}
	err := j.insist(ctx, c)
	if rejected, ok := errors.AsType[*rejection](err); ok {
		return verdict{Unreadable: true, Reasons: "the checker's verdict could not be read: " + rejected.problem}, nil
	}
	return v, explain(err, j.role.name+".check", budget)
}

// makeRoom fits a check whose sources are too many or too long. It may cut one, as
// the role's own view may have, and leave out those that the role knew only through
// a digest. Without one that the role did see, a right answer would fail.
func (c *call) makeRoom(a answer) error {
	_, overflow := c.fit()
	if overflow == nil {
		return nil
	}
	seen := setOf(idsOf(a.shown))
	wasSeen := func(id string) bool { return seen[a.reading.entries[id].ID] }
	var others []contextview.Item
	for _, item := range c.view.Inputs {
		if wasSeen(item.ID) {
			c.view.Retrieved = append(c.view.Retrieved, item)
		} else {
			others = append(others, item)
		}
	}
	// The longest go first, since only the first few can be cut.
	slices.SortStableFunc(c.view.Retrieved, func(a, b contextview.Item) int { return len(b.Text) - len(a.Text) })
	c.view.Inputs, c.view.Retrieved = nil, append(c.view.Retrieved, others...)
	f, err := c.fit()
	if err != nil || slices.ContainsFunc(f.view.Omitted, func(p contextview.Placement) bool { return wasSeen(p.ID) }) {
		return overflow
	}
	return nil
}

func readVerdict(reply string, tests []string) (verdict, error) {
	var fields map[string]any
	if err := decodeReply(reply, &fields); err != nil {
		return verdict{}, err
	}
	v := verdict{Tests: map[string]bool{}}
	var failed []string
	for _, test := range tests {
		passed, ok := fields[test].(bool)
		if !ok {
			return verdict{}, fmt.Errorf("%q must be true or false", test)
		}
		if v.Tests[test] = passed; !passed {
			failed = append(failed, "not "+strings.ReplaceAll(test, "_", " "))
		}
	}
	reasons, _ := fields["reasons"].(string)
	v.Pass, v.Reasons = len(failed) == 0, strings.TrimPrefix(strings.Join(failed, ", ")+": "+strings.TrimSpace(reasons), ": ")
	return v, nil
}
