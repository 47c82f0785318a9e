package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

const (
	// shownOmissions is how many of the entries left out are listed without --all.
	shownOmissions = 10
	maxBarWidth    = 50
	// In a narrower window, a receipt drops its column of entry text.
	minWidthForText = 90
)

// layers are the parts of a budget, in the order of the request.
var layers = []struct {
	name  string
	style cli.Style
}{
	{"system", cli.Blue}, {"memory", cli.Magenta}, {"sources", cli.Green}, {"task", cli.Cyan},
	{"output", cli.Blue}, {"framing", cli.Plain}, {"reply", cli.Yellow},
}

func (a *app) showReceipt(ctx context.Context, board *bb.Client, r bb.Receipt, all bool) error {
	if a.json {
		return printJSON(r)
	}
	pairs := []string{
		"call", fmt.Sprintf("%s (%s), %s", r.ID, r.Purpose, r.State), "reason", r.Reason, "reuses", blankIfZero(r.Reuses),
		"task", fmt.Sprintf("%s (%s) of run %s", r.Task, r.Role, r.Run), "model", r.Model, "took", elapsed(r.Started, r.Finished),
		"query", cli.OneLine(r.Query, 200), "searched", describeSearch(r.Reach), "read at", fmt.Sprint("seq ", r.Seq),
		"prompt", promptCounts(r), "cache", cacheCounts(r.Usage),
		"reply", fmt.Sprintf("%d of %d tokens", r.Usage.CompletionTokens-r.Usage.Reasoning, r.Layers["reply"]), "reasoning", reasoningCounts(r.Call), "cost", formatCost(r.Usage),
	}
	for _, note := range r.Notes {
		pairs = append(pairs, "note", note)
	}
	fmt.Println(formatFields(pairs...))
	if err := showBudget(r); err != nil {
		return err
	}
	fmt.Println()

	listed := len(r.Omitted)
	if !all {
		listed = min(listed, shownOmissions)
	}
	if err := showPlacements(ctx, board, r.Included, r.Omitted[:listed]); err != nil || listed == len(r.Omitted) {
		return err
	}
	return printText("and %d more left out; --all lists them", len(r.Omitted)-listed)
}

func describeSearch(reach bb.Reach) string {
	switch {
	case reach.Limit == 0: // the receipt does not say
		return ""
	case reach.Limit < 0:
		return "nothing"
	}
	return fmt.Sprintf("%s: %s", cmp.Or(strings.Join(reach.Kinds, ", "), "all kinds"), cli.Count(reach.Hits, "hit"))
}

// promptCounts compares our token count with the model server's. If the server gave
// none, the call was charged its reservation, which must not be shown as a count.
func promptCounts(r bb.Receipt) string {
	counted, theirs := r.Tokens+r.ReturnedReasoning, r.Usage.PromptTokens
	ours := fmt.Sprintf("%d tokens by our count", counted)
	if r.ReturnedReasoning > 0 {
		ours += fmt.Sprintf(" (%d are earlier reasoning, beside the budget)", r.ReturnedReasoning)
	}
	switch {
	case theirs == 0:
		return ours + ", and none by the server's"
	case r.Usage == r.Reserved && !strings.Contains(r.Reply, `"prompt_tokens"`) && !strings.Contains(r.Reply, `"input_tokens"`):
		return fmt.Sprintf("%s; the server gave none, so %d were charged", ours, theirs)
	}
	return fmt.Sprintf("%s, %d by the server's (%+.0f%%)", ours, theirs, 100*float64(theirs-counted)/float64(max(counted, 1)))
}

func cacheCounts(u bb.Usage) string {
	if u.Cached+u.CacheWritten == 0 {
		return ""
	}
	return fmt.Sprintf("%d prompt tokens read from the provider's cache, and %d written to it", u.Cached, u.CacheWritten)
}

func reasoningCounts(c bb.Call) string {
	if c.Usage.Reasoning+c.Reserved.Reasoning == 0 {
		return ""
	}
	return fmt.Sprintf("%d tokens, with an allowance of %d beside the budget", c.Usage.Reasoning, c.Reserved.Reasoning)
}

// showBudget draws the budget as one bar with a row for each layer, so that it
// reads without colour too.
func showBudget(r bb.Receipt) error {
	width := maxBarWidth
	if window := cli.Width(os.Stdout); window > 0 {
		width = max(min(width, window-len("framing  TOKENS  ")), 1)
	}
	total := 0
	for _, layer := range layers {
		total += r.Layers[layer.name]
	}
	free, used := max(r.Budget-total, 0), 0
	cell := func(tokens int) int { return (tokens*width + (total+free)/2) / max(total+free, 1) }
	table := cli.NewTable("LAYER", "TOKENS", fmt.Sprint("BUDGET OF ", r.Budget))
	row := func(name string, tokens int, style cli.Style, block string) error {
		from, to := cell(used), cell(used+tokens)
		if used += tokens; tokens > 0 && from == to { // too small for a cell of its own
			from, block = min(from, width-1), "▏"
			to = from + 1
		}
		track := func(cells int) cli.Painted { return cli.Dim.Cell(strings.Repeat("·", cells)) }
		return table.Row(name, cli.Painted(fmt.Sprintf("%6d", tokens)), track(from)+style.Cell(strings.Repeat(block, to-from))+track(width-to))
	}
	for _, layer := range layers {
		if err := row(layer.name, r.Layers[layer.name], layer.style, "█"); err != nil {
			return err
		}
	}
	return cmp.Or(row("free", free, cli.Dim, "░"), table.Flush())
}

func showPlacements(ctx context.Context, board *bb.Client, included, omitted []bb.Placement) error {
	header := []string{"ENTRY", "FATE", "LAYER", "SCORE", "TOKENS", "WHY", "TEXT"}
	if window := cli.Width(os.Stdout); window > 0 && window < minWidthForText {
		header = header[:len(header)-1]
	}
	table := cli.NewTable(header...)
	for i, p := range slices.Concat(included, omitted) {
		outcome := cli.Green.Cell("kept")
		if i >= len(included) {
			outcome = cli.Red.Cell("left out")
		} else if p.Cut {
			outcome = cli.Yellow.Cell("cut")
		}
		e, err := board.Entry(ctx, p.ID)
		if errors.Is(err, bb.ErrNotFound) {
			e.Text = "(pruned)"
		} else if err != nil {
			return err
		}
		cells := []any{p.ID, outcome, p.Layer, fmt.Sprintf("%.2f", p.Score), blankIfZero(p.Tokens), p.Reason, cli.OneLine(e.Content(), 48)}
		if err := table.Row(cells[:len(header)]...); err != nil {
			return err
		}
	}
	return table.Flush()
}

func formatCost(u bb.Usage) string {
	if u.Cost == 0 {
		return ""
	}
	return fmt.Sprintf("%.6f", u.Cost)
}
