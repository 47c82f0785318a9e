package main

import (
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/cli"
)

// shownOmissions is how many of the entries left out a person is shown. JSON has them all.
const shownOmissions = 10

func (a *app) showReceipt(r bb.Receipt) error {
	if a.json {
		return printJSON(r)
	}
	var layers []string
	for _, name := range []string{"system", "memory", "sources", "task", "output", "framing", "reply"} {
		layers = append(layers, fmt.Sprint(name, " ", r.Layers[name]))
	}
	fmt.Println(fields(
		"call", r.ID.String(), "state", string(r.State), "reason", r.Reason, "purpose", r.Purpose, "model", r.Model,
		"task", fmt.Sprintf("%s (%s) of run %s", r.Task, r.Role, r.Run), "took", took(r.Started, r.Finished),
		"query", cli.OneLine(r.Query, 200), "read at", fmt.Sprint("seq ", r.Seq),
		"budget", fmt.Sprintf("%d: %s", r.Budget, strings.Join(layers, ", ")),
		"prompt", fmt.Sprintf("%d tokens by our count, %d charged", r.Tokens, r.Usage.PromptTokens),
		"reply", fmt.Sprintf("%d tokens charged", r.Usage.CompletionTokens), "cost", blankIfZero(r.Usage.Cost),
	))

	table := cli.NewTable("ENTRY", "FATE", "LAYER", "SCORE", "TOKENS", "WHY")
	for i, p := range append(r.Included, r.Omitted[:min(len(r.Omitted), shownOmissions)]...) {
		fate := "kept"
		if i >= len(r.Included) {
			fate = "left out"
		} else if p.Cut {
			fate = "cut"
		}
		if err := table.Row(p.ID, fate, p.Layer, fmt.Sprintf("%.2f", p.Score), blankIfZero(p.Tokens), p.Reason); err != nil {
			return err
		}
	}
	if err := table.Flush(); err != nil || len(r.Omitted) <= shownOmissions {
		return err
	}
	return printText("and %d more left out; --json lists them", len(r.Omitted)-shownOmissions)
}
