package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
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

// checkQuestions are the questions that the checker is asked.
func checkQuestions(c *team.Check) []string {
	var tests []string
	if c.Grounded {
		tests = append(tests, "grounded")
	}
	if c.Compliant {
		tests = append(tests, "compliant")
	}
	if c.MinConfidence > 0 {
		tests = append(tests, "confidence_justified")
	}
	return tests
}

// check judges an answer, and puts the verdict on the board.
func (j *job) check(ctx context.Context, a answer, round int) (verdict, error) {
	v := checkConfidence(j.role.Check, a)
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
		_, err = j.writeNote(ctx, bb.Entry{Kind: bb.KindVerdict, Text: text, Data: data, VisibleTo: j.role.Writes.VisibleTo})
	}
	return v, err
}

// checkConfidence fails, for free, an answer whose own confidence is too low.
func checkConfidence(c *team.Check, a answer) verdict {
	for _, e := range a.Entries {
		if e.Confidence != nil && *e.Confidence < c.MinConfidence {
			return verdict{Reasons: fmt.Sprintf("a confidence of %g is below the %g required; keep to what the sources show", *e.Confidence, c.MinConfidence)}
		}
	}
	return verdict{}
}

// judge makes the narrow call. It is not shown the task, the goal or any source
// that was not cited, so it cannot fill a gap in the answer from them.
func (j *job) judge(ctx context.Context, a answer) (verdict, error) {
	tests := checkQuestions(j.role.Check)
	if len(tests) == 0 {
		return verdict{Pass: true}, nil
	}
	matter := struct {
		view.PromptData
		Tests   []string
		Entries []string
	}{PromptData: view.DataOf(j.role), Tests: tests}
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
	budget := j.role.Check.Budget
	c := gate.Call{
		Purpose: "check", Model: j.gate.Model(j.role.Check.Model), Candidates: a.candidates, Repairs: 1,
		View: contextview.Request{
			Budget: budget, Reply: min(budget*j.role.Split.Output/100, max(maxVerdictTokens, budget/10)), Inputs: a.citedItems(),
			System: view.Prompt("check-system", nil), Task: view.Prompt("check-task", matter), Output: view.Prompt("check-output", matter),
		},
		Schema: func(contextview.View) json.RawMessage { return json.RawMessage(output.ObjectSchema(fields...)) },
		Accept: func(reply llm.Reply, _ contextview.View) (err error) {
			v, err = readVerdict(reply.Text, tests)
			return err
		},
	}
	for _, e := range a.Entries {
		c.Names = append(c.Names, e.Cites...)
	}
	if err := makeRoom(&c, a); err != nil {
		return v, gate.ExplainOverflow(err, j.role.Name+".check", budget)
	}
	err := j.gate.SendAndRepair(ctx, c)
	if rejected, ok := errors.AsType[*gate.Rejection](err); ok {
		return verdict{Unreadable: true, Reasons: "the checker's verdict could not be read: " + rejected.Problem}, nil
	}
	return v, gate.ExplainOverflow(err, j.role.Name+".check", budget)
}

// makeRoom fits a check whose sources are too many or too long. It may cut one, as
// the role's own view may have, and leave out those that the role knew only through
// a digest. Without one that the role did see, a right answer would fail.
func makeRoom(c *gate.Call, a answer) error {
	_, overflow := c.Fit()
	if overflow == nil {
		return nil
	}
	seen := contract.Set(contract.IDs(a.shown))
	wasSeen := func(id string) bool { return seen[a.candidates.Entries[id].ID] }
	var others []contextview.Item
	for _, item := range c.View.Inputs {
		if wasSeen(item.ID) {
			c.View.Retrieved = append(c.View.Retrieved, item)
		} else {
			others = append(others, item)
		}
	}
	// The longest go first, since only the first few can be cut.
	slices.SortStableFunc(c.View.Retrieved, func(a, b contextview.Item) int { return len(b.Text) - len(a.Text) })
	c.View.Inputs, c.View.Retrieved = nil, append(c.View.Retrieved, others...)
	f, err := c.Fit()
	if err != nil || slices.ContainsFunc(f.View.Omitted, func(p contextview.Placement) bool { return wasSeen(p.ID) }) {
		return overflow
	}
	return nil
}

func readVerdict(reply string, tests []string) (verdict, error) {
	var fields map[string]any
	if err := output.DecodeJSON(reply, &fields); err != nil {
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
