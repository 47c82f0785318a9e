package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/eval"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// showAnswers returns a callback that prints each answer, beneath its question unless that
// was the last one printed.
func (e *evalCommand) showAnswers(screen *screen) func(eval.Answer) error {
	var last string
	return func(a eval.Answer) error {
		screen.setStatus("")
		if e.json {
			return printJSON(a)
		}
		heading := cli.OneLine(a.ID+": "+a.Question, 0)
		if a.Varied != "" {
			heading += " (" + a.Varied + ")"
		}
		if len(a.Expected) > 0 {
			heading += "\n  expected: " + cli.OneLine(strings.Join(a.Expected, " | "), 0)
		}
		text := "  " + cli.OneLine(describeAnswer(a), 0)
		if heading != last {
			last, text = heading, heading+"\n"+text
		}
		return printText("%s", text)
	}
}

// describeAnswer is as in "chilpan (match, judged correct): Five days [e3]".
func describeAnswer(a eval.Answer) string {
	if a.Outage != "" {
		return a.Way + " (not scored): " + a.Outage
	}
	var marks []string
	switch {
	case a.Match == nil:
		marks = append(marks, "nothing expected")
	case *a.Match:
		marks = append(marks, "match")
	default:
		marks = append(marks, "no match")
	}
	if a.Judge != "" {
		marks = append(marks, fmt.Sprintf("verdict %s: %q", a.Verdict, a.Judge))
	} else if a.Verdict != "" {
		marks = append(marks, "judged "+a.Verdict)
	}
	if a.Way == eval.WayTeam && a.State != bb.RunDone {
		marks = append(marks, string(a.State))
	}
	if a.Reused {
		marks = append(marks, "reused")
	}
	return fmt.Sprintf("%s (%s): %s", a.Way, strings.Join(marks, ", "), cmp.Or(a.Text, a.Reason))
}

func (e *evalCommand) printReport(r eval.Report) error {
	if e.json {
		return errors.Join(printRows(r.Recall), printRows(r.Answers), printRows(r.Ways), printRows(r.Differences))
	}
	if len(r.Answers) > 0 {
		fmt.Println() // after the last answer
	}
	return printEvalTables(r)
}

func printRows[T any](rows []T) error {
	for _, row := range rows {
		if err := printJSON(row); err != nil {
			return err
		}
	}
	return nil
}

// printEvalTables writes a report to standard output as tables.
func printEvalTables(r eval.Report) error {
	var recall, answers, ways, differences []row
	for _, x := range r.Recall {
		recall = append(recall, evalRow(x.Heading,
			cell{"BUDGET", fmt.Sprint(x.Budget)}, percentCell("NEWEST", &x.Newest), percentCell("BM25", &x.BM25),
			percentCell("CHILPAN", &x.Words), percentCell("+EMBEDDINGS", x.Embeddings),
		))
	}
	for _, x := range r.Answers {
		var states []string
		for _, state := range slices.Sorted(maps.Keys(x.States)) {
			states = append(states, fmt.Sprintf("%d %s", x.States[state], state))
		}
		answers = append(answers, evalRow(x.Heading,
			percentCell("MATCH", x.Match), percentCell("JUDGED", x.Judged), percentCell("F1", x.F1),
			percentCell("CITE PRECISION", x.CitationPrecision), percentCell("CITE RECALL", x.CitationRecall),
			cell{"TOKENS", fmt.Sprint(x.Usage.Tokens())}, cell{"STATES", strings.Join(states, ", ")},
		))
	}
	for _, x := range r.Ways {
		figures := append(row{{"WAY", x.Way}}, estimateCells(x.Estimates, "%.1f")...)
		ways = append(ways, evalRow(x.Heading, append(figures,
			percentCell("EVIDENCE", x.Evidence), cell{"CITING", fmt.Sprint(x.Citing)}, cell{"TOKENS", fmt.Sprint(x.Usage.Tokens())},
		)...))
	}
	for _, x := range r.Differences {
		differences = append(differences, evalRow(x.Heading, append(row{{"BASELINE", x.Baseline}}, estimateCells(x.Estimates, "%+.1f")...)...))
	}
	return errors.Join(
		printTable("Evidence whole in the view, %", recall),
		printTable("\nAnswers and citations, %", answers),
		printTable("\nEach way, % (95% interval)", ways),
		printTable("\nChilpan less each baseline, in points (95% interval)", differences),
	)
}

type (
	cell struct{ column, text string }
	row  []cell
)

func evalRow(h eval.Heading, figures ...cell) row {
	const longest = 48 // a longer path keeps its end, which says the most
	set := []rune(h.Set)
	if len(set) > longest {
		set = append([]rune("…"), set[len(set)-longest:]...)
	}
	return append(row{{"SET", string(set)}, {"CATEGORY", h.Category}, {"VARIED", h.Varied}, {"QUESTIONS", fmt.Sprint(h.Questions)}}, figures...)
}

func percentCell(column string, percent *float64) cell {
	if percent == nil {
		return cell{column, ""}
	}
	return cell{column, fmt.Sprintf("%.1f", *percent)}
}

func estimateCells(all eval.Estimates, number string) row {
	text := func(x *eval.Estimate) string {
		if x == nil {
			return ""
		}
		return fmt.Sprintf(number+" ("+number+" to "+number+")", x.Value, x.Low, x.High)
	}
	return row{{"MATCH", text(all.Match)}, {"JUDGED", text(all.Judged)}, {"F1", text(all.F1)}}
}

// printTable leaves out the columns that are empty in every row.
func printTable(title string, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	var header []string
	for i, c := range rows[0] {
		if slices.ContainsFunc(rows, func(r row) bool { return r[i].text != "" }) {
			header = append(header, c.column)
		}
	}
	_, err := fmt.Println(title)
	table := cli.NewTable(header...)
	for _, r := range rows {
		var cells []any
		for _, c := range r {
			if slices.Contains(header, c.column) {
				cells = append(cells, cmp.Or(c.text, "-"))
			}
		}
		err = errors.Join(err, table.Row(cells...))
	}
	return errors.Join(err, table.Flush())
}
