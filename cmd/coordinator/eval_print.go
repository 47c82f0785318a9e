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
		text := "  " + cli.OneLine(e.describeAnswer(a), 0)
		if heading != last {
			last, text = heading, heading+"\n"+text
		}
		return printText("%s", text)
	}
}

// shownTeam returns a team's name if there are several to tell apart, or else "".
func (e *evalCommand) shownTeam(name string) string {
	if len(e.teams) < 2 {
		return ""
	}
	return name
}

// describeAnswer is as in "chilpan (match, judged correct): Five days [e3]".
func (e *evalCommand) describeAnswer(a eval.Answer) string {
	who := a.Way
	if team := e.shownTeam(a.Team); team != "" {
		who = team + ", " + who
	}
	if a.Outage != "" {
		return who + " (not scored): " + a.Outage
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
	return fmt.Sprintf("%s (%s): %s", who, strings.Join(marks, ", "), cmp.Or(a.Text, a.Reason))
}

func (e *evalCommand) printReport(r eval.Report) error {
	if e.json {
		return errors.Join(printRows(r.Recall), printRows(r.Answers), printRows(r.Ways), printRows(r.Differences), printRows(r.Versus))
	}
	if len(r.Answers) > 0 && len(r.Recall) > 0 {
		fmt.Println() // after the last answer; the later tables bring their own
	}
	return e.printTables(r)
}

func printRows[T any](rows []T) error {
	for _, row := range rows {
		if err := printJSON(row); err != nil {
			return err
		}
	}
	return nil
}

// printTables writes a report to standard output as tables.
func (e *evalCommand) printTables(r eval.Report) error {
	var recall, answers, ways []row
	for _, x := range r.Recall {
		recall = append(recall, e.row(x.Heading,
			cell{"BUDGET", fmt.Sprint(x.Budget)}, percentCell("NEWEST", &x.Newest), percentCell("BM25", &x.BM25),
			percentCell("CHILPAN", &x.Words), percentCell("+EMBEDDINGS", x.Embeddings),
		))
	}
	for _, x := range r.Answers {
		var states []string
		for _, state := range slices.Sorted(maps.Keys(x.States)) {
			states = append(states, fmt.Sprintf("%d %s", x.States[state], state))
		}
		answers = append(answers, e.row(x.Heading,
			percentCell("MATCH", x.Match), percentCell("JUDGED", x.Judged), percentCell("F1", x.F1),
			percentCell("CITE PRECISION", x.CitationPrecision), percentCell("CITE RECALL", x.CitationRecall),
			cell{"TOKENS", fmt.Sprint(x.Usage.Tokens())}, cell{"STATES", strings.Join(states, ", ")},
		))
	}
	for _, x := range r.Ways {
		figures := append(row{{"WAY", x.Way}}, estimateCells(x.Estimates, "%.1f")...)
		ways = append(ways, e.row(x.Heading, append(figures,
			percentCell("EVIDENCE", x.Evidence), cell{"CITING", fmt.Sprint(x.Citing)}, cell{"TOKENS", fmt.Sprint(x.Usage.Tokens())},
		)...))
	}
	return errors.Join(
		printTable("Evidence whole in the view, %", recall),
		printTable("\nAnswers and citations, %", answers),
		printTable("\nEach team less the first, in points (95% interval)", e.differenceRows(r.Versus)),
		printTable("\nEach way, % (95% interval)", ways),
		printTable("\nChilpan less each baseline, in points (95% interval)", e.differenceRows(r.Differences)),
	)
}

func (e *evalCommand) differenceRows(differences []eval.DifferenceRow) (rows []row) {
	for _, x := range differences {
		rows = append(rows, e.row(x.Heading, append(row{pathCell("BASELINE", x.Baseline)}, estimateCells(x.Estimates, "%+.1f")...)...))
	}
	return rows
}

type (
	cell struct{ column, text string }
	row  []cell
)

func (e *evalCommand) row(h eval.Heading, figures ...cell) row {
	return append(row{
		pathCell("SET", h.Set), {"CATEGORY", h.Category}, {"VARIED", h.Varied},
		pathCell("TEAM", e.shownTeam(h.Team)), {"QUESTIONS", fmt.Sprint(h.Questions)},
	}, figures...)
}

func pathCell(column, path string) cell {
	const longest = 48 // a longer path keeps its end, which says the most
	if runes := []rune(path); len(runes) > longest {
		path = "…" + string(runes[len(runes)-longest:])
	}
	return cell{column, path}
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
