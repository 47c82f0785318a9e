package runs

import (
	"context"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

// A Report is where a run stands, with its result and the sources that this rests on.
type Report struct {
	Run     bb.EntryID  `json:"run"`
	Board   string      `json:"board"`
	State   bb.RunState `json:"state"`
	Reason  string      `json:"reason"`
	Result  *bb.Entry   `json:"result"`
	Sources []bb.Source `json:"sources"`
	Usage   bb.Usage    `json:"usage"`
}

// Resolve reads a run's result, and follows its citations to file and line.
func Resolve(ctx context.Context, board *bb.Client, run bb.Run) (Report, error) {
	r := Report{Run: run.ID, Board: run.Board, State: run.State, Reason: run.Reason, Sources: []bb.Source{}, Usage: run.Usage}
	if run.Result == 0 {
		return r, nil
	}
	result, err := board.Entry(ctx, run.Result)
	if err == nil {
		r.Result = &result
		r.Sources, err = board.Sources(ctx, result.ID)
	}
	return r, err
}

// Describe is a source on one line: its place and title, or else the start of its text.
func Describe(s bb.Source) string {
	text := fmt.Sprintf("%s  %.70s", s.Place(), s.Title)
	if s.Source == "" {
		text = fmt.Sprintf("%s %s: %.70s", s.Kind, s.ID, strings.Join(strings.Fields(s.Text), " "))
	}
	return fmt.Sprintf("[%s] %s", s.Cited, strings.TrimSpace(text))
}
