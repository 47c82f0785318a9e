package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/service/documents/sheet"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) query() *cobra.Command {
	var (
		q      bb.SQL
		format string
	)
	cmd := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Count, sum and filter entries with SQL",
		Long: `Run one SQLite SELECT over the current entries of a board or a run. Each kind is a
table, with the fields of its entries and of their data as columns, and so is each
imported table. With no SQL, list the tables. With "-", read the SQL from standard input.`,
		Example: `  coordinator query --board sales "select count(*) as n, sum(value) as total from deal where year = 2027"
  coordinator query --run e7 --format csv "select source, amount from row order by amount desc"`,
		Args: oneText("the SQL"),
		RunE: func(cmd *cobra.Command, args []string) error {
			spreadsheet, err := newSheetWriter(format)
			if err != nil {
				return err
			}
			show := map[string]func(bb.Table) error{"table": showTable, "jsonl": showObjects}[format]
			if spreadsheet != nil {
				show = func(t bb.Table) error { return showSheet(spreadsheet, t) }
			}
			switch {
			case show == nil:
				return bb.ErrInvalid.With("--format is table, jsonl, csv or xlsx, not %.40q", format)
			case a.json && format != "jsonl" && cmd.Flags().Changed("format"):
				return bb.ErrInvalid.With("give --json or --format %s, not both", format)
			case q.Board == "" && q.Run == 0:
				return bb.ErrInvalid.With("give --board or --run")
			case a.json:
				show = showObjects
			}
			if q.Text, err = textArg(cmd.Context(), args); err != nil {
				return err
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				t, err := board.Query(ctx, q)
				if err != nil {
					return err
				}
				for _, note := range t.Notes {
					cli.Note("note: %s", note)
				}
				return show(t)
			})
		},
	}
	cmd.Flags().StringVar(&q.Board, "board", "", "the board to read")
	cmd.Flags().Var(entryFlag{&q.Run}, "run", "read only this run's entries")
	cmd.Flags().StringVar(&format, "format", "table", "table, jsonl, csv or xlsx")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"table", "jsonl", "csv", "xlsx"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func showTable(t bb.Table) error {
	if len(t.Rows) == 0 {
		cli.Note("no rows")
	}
	header := make([]string, len(t.Columns))
	for i, name := range t.Columns {
		header[i] = cli.OneLine(name, 0)
	}
	table := cli.NewTable(header...)
	for _, row := range t.Rows {
		cells := make([]any, len(row))
		for i, value := range row {
			var text string // which null leaves blank
			if json.Unmarshal(value, &text) != nil {
				text = string(value)
			}
			cells[i] = text
		}
		if err := table.Row(cells...); err != nil {
			return err
		}
	}
	return table.Flush()
}

// showObjects prints an object for each row, with its fields in the order of the columns.
func showObjects(t bb.Table) error {
	out, fields := bufio.NewWriter(os.Stdout), make([]string, len(t.Columns))
	for _, row := range t.Rows {
		for i, value := range row {
			name, _ := plainjson.Marshal(t.Columns[i]) // a string
			fields[i] = string(name) + ":" + string(value)
		}
		if err := writeJSON(out, json.RawMessage("{"+strings.Join(fields, ",")+"}")); err != nil {
			return err
		}
	}
	return out.Flush()
}

func showSheet(w *sheet.Writer, t bb.Table) error {
	out := bufio.NewWriter(os.Stdout)
	return cmp.Or(w.WriteTable(out, t), out.Flush())
}
