package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/service/eval"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// printEvalTables writes a report to standard output as tables.
func printEvalTables(r eval.Report) error {
	var recall, answers []row
	for _, x := range r.Recall {
		recall = append(recall, evalRow(x.Heading,
			cell{"BUDGET", fmt.Sprint(x.Budget)}, figure("NEWEST", &x.Newest), figure("BM25", &x.BM25),
			figure("CHILPAN", &x.Words), figure("+EMBEDDINGS", x.Embeddings),
		))
	}
	for _, x := range r.Answers {
		var states []string
		for _, state := range slices.Sorted(maps.Keys(x.States)) {
			states = append(states, fmt.Sprintf("%d %s", x.States[state], state))
		}
		answers = append(answers, evalRow(x.Heading,
			figure("MATCH", x.Match), figure("F1", x.F1),
			figure("CITE PRECISION", x.CitationPrecision), figure("CITE RECALL", x.CitationRecall),
			cell{"TOKENS", fmt.Sprint(x.Usage.Tokens())}, cell{"STATES", strings.Join(states, ", ")},
		))
	}
	return errors.Join(printTable("Evidence whole in the view, %", recall), printTable("\nAnswers and citations, %", answers))
}

type (
	cell struct{ column, text string }
	row  []cell
)

func evalRow(h eval.Heading, figures ...cell) row {
	const longest = 48 // of a path, whose end says the most
	set := []rune(h.Set)
	if len(set) > longest {
		set = append([]rune("…"), set[len(set)-longest:]...)
	}
	return append(row{{"SET", string(set)}, {"CATEGORY", h.Category}, {"VARIED", h.Varied}, {"QUESTIONS", fmt.Sprint(h.Questions)}}, figures...)
}

func figure(column string, percent *float64) cell {
	if percent == nil {
		return cell{column, ""}
	}
	return cell{column, fmt.Sprintf("%.1f", *percent)}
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
