package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) trace() *cobra.Command {
	return &cobra.Command{
		Use:   "trace ID",
		Short: "Follow a run from goal to result, and back to its sources",
		Long: `Print the tree from a run's goal down to ID and all that came of it, with roles,
time, tokens and cost. Then follow its citations back to file and line, and
forward to whatever cites it. ID is a run or an entry (e7), a task (t9) or a
call (c5).`,
		Example: "  coordinator trace e7\n  coordinator trace c5 --json",
		Args:    oneID("a run or an entry (e7), a task (t9) or a call (c5)"),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				l, err := explain.Trace(ctx, board, args[0])
				if err != nil {
					return err
				}
				if entry := bb.EntryID(0); l.Run != nil && entry.UnmarshalText([]byte(l.ID)) == nil {
					l.Stale = append(l.Stale, a.staleFilesOf(ctx, board, l.Run.ID, entry)...)
				}
				if a.json {
					return printJSON(l)
				}
				if err := showLineage(l); err != nil || len(l.Stale) == 0 {
					return err
				}
				return printText("\n%s", a.staleText(l.Stale))
			})
		},
	}
}

func showLineage(l explain.Lineage) error {
	header := []string{"ENTRY"}
	if run := l.Run; run != nil {
		header = append(spendColumns(run.Usage), "RUN")
		spend := fmt.Sprintf("%s, %s, %d tokens", cli.Count(run.Tasks, "task"), cli.Count(run.Usage.Calls, "call"), run.Usage.Tokens())
		if run.Usage.Cost > 0 {
			spend += ", cost " + formatCost(run.Usage)
		}
		fmt.Println(formatFields(
			"run", fmt.Sprintf("%s of team %s, %s", run.ID, run.Team, run.State), "reason", run.Reason,
			"rerun of", blankIfZero(run.RerunOf), "reused", blankIfZero(run.Saved.Calls), "replaced by", blankIfZero(run.ReplacedBy),
			"spent", fmt.Sprintf("%.1fs, %s", run.Worked.Seconds(), spend), "cache", cacheCounts(run.Usage), "reasoning", tokensIfAny(run.Usage.Reasoning),
		))
	}
	if err := showTrees(header, l.ID, l.Tree); err != nil {
		return err
	}
	if len(l.Sources) > 0 {
		fmt.Println()
		if err := showTrees([]string{"RESTS ON"}, l.ID, l.Sources...); err != nil {
			return err
		}
	}
	if len(l.CitedBy) > 0 {
		fmt.Println()
	}
	return showTrees([]string{"CITED BY"}, l.ID, l.CitedBy...)
}

// spendColumns leaves out the columns that would be empty for a whole run.
func spendColumns(total bb.Usage) []string {
	optional := slices.DeleteFunc([]string{"CACHED", "WRITTEN", "REASONING", "COST"}, func(column string) bool {
		return spendCell(column, &explain.Node{Usage: total}) == ""
	})
	return append([]string{"TOOK", "TOKENS"}, optional...)
}

func spendCell(column string, n *explain.Node) string {
	switch column {
	case "TOOK":
		return elapsed(n.Started, n.Finished)
	case "COST":
		return formatCost(n.Usage)
	}
	return blankIfZero(map[string]int{"TOKENS": n.Usage.Tokens(), "CACHED": n.Usage.Cached, "WRITTEN": n.Usage.CacheWritten, "REASONING": n.Usage.Reasoning}[column])
}

func tokensIfAny(n int) string {
	if n == 0 {
		return ""
	}
	return cli.Count(n, "token")
}

// showTrees draws trees in the last column of a table, with what each node took
// and spent in the columns before it.
func showTrees(header []string, subject string, trees ...*explain.Node) error {
	table := cli.NewTable(header...)
	var draw func(n *explain.Node, prefix, indent string) error
	draw = func(n *explain.Node, prefix, indent string) error {
		line, children := cli.Painted(prefix)+describeNode(n, subject), n.Children
		// Most tasks make one call, which needs no line of its own.
		if len(children) > 0 && children[0].Type == "call" && children[0].State == string(bb.CallDone) && (len(children) == 1 || children[1].Type != "call") {
			line, children = line+", call "+nodeID(children[0], subject), children[1:]
		}
		var cells []any
		for _, column := range header[:len(header)-1] {
			cells = append(cells, spendCell(column, n))
		}
		if err := table.Row(append(cells, line)...); err != nil {
			return err
		}
		for i, child := range children {
			fork, below := "├ ", "│ "
			if i == len(children)-1 {
				fork, below = "└ ", "  "
			}
			if err := draw(child, indent+fork, indent+below); err != nil {
				return err
			}
		}
		return nil
	}
	for _, tree := range trees {
		if err := draw(tree, "", ""); err != nil {
			return err
		}
	}
	return table.Flush()
}

var stateStyles = map[string]cli.Style{"done": cli.Green, "failed": cli.Red, "lost": cli.Red, "cancelled": cli.Dim}

func nodeID(n *explain.Node, subject string) cli.Painted {
	if n.ID == subject {
		return cli.Bold.Cell(n.ID)
	}
	return cli.Plain.Cell(n.ID)
}

// describeNode puts a node on one line, most important part first, since a narrow window cuts the end.
func describeNode(n *explain.Node, subject string) cli.Painted {
	const maxTextWidth = 72
	what := cli.Plain.Cell(n.Kind)
	if n.Type == "task" {
		what = cli.Cyan.Cell(n.Role)
	}
	style, known := stateStyles[n.State]
	if !known {
		style = cli.Yellow
	}
	words := []cli.Painted{nodeID(n, subject), what, cli.Blue.Cell(bb.Entry{Source: n.Source, Part: n.Part, Line: n.Line, EndLine: n.EndLine, Unit: n.Unit}.Place()), style.Cell(n.State)}
	if n.Result {
		words = append(words, cli.Green.Cell("(result)"))
	}
	var line strings.Builder
	for _, word := range slices.DeleteFunc(words, func(word cli.Painted) bool { return word == "" }) {
		line.WriteString(" " + string(word))
	}
	if n.Again {
		line.WriteString(", as above")
	} else if n.Text != "" {
		line.WriteString(": " + cli.OneLine(n.Text, maxTextWidth))
	}
	return cli.Painted(line.String()[1:])
}
