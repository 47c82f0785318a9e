package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/sheet"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// An exportedEntry adds the source of the item, if any, that an entry is beneath.
type exportedEntry struct {
	bb.Entry
	ItemSource string `json:"item_source,omitempty"`
}

// source is the value of the CSV's source column.
func (e exportedEntry) source() string { return cmp.Or(e.Place(), e.ItemSource) }

func (a *app) export() *cobra.Command {
	var (
		f      bb.Filter
		format string
	)
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print entries as JSON Lines or CSV",
		Long: `Print entries, oldest first. Import reads the JSON Lines back, links included.
CSV has a column for each field of the entries' data, and is safe to open in a spreadsheet.`,
		Example: "  coordinator export --board notes > notes.jsonl\n  coordinator export --run e7 --kind row --format csv > rows.csv",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			write := map[string]func(context.Context, *bb.Client, bb.Filter, io.Writer) error{"jsonl": exportJSONL, "csv": exportCSV}[format]
			switch {
			case write == nil:
				return bb.ErrInvalid.With("--format is jsonl or csv, not %.40q", format)
			case a.json && format != "jsonl":
				return bb.ErrInvalid.With("give --json or --format %s, not both", format)
			case f.Limit < 0:
				return errNegativeLimit
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				out := bufio.NewWriter(os.Stdout)
				return cmp.Or(write(ctx, board, f, out), out.Flush())
			})
		},
	}
	entryFilterFlags(cmd, &f)
	cmd.Flags().BoolVar(&f.History, "history", false, "replaced and retracted entries too")
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl or csv")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions([]string{"jsonl", "csv"}, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

func exportJSONL(ctx context.Context, board *bb.Client, f bb.Filter, out io.Writer) error {
	return eachExported(ctx, board, f, func(e exportedEntry) error { return writeJSON(out, e) })
}

// exportCSV reads the entries twice, since the header depends on them all. Any
// that are written meanwhile are left out.
func exportCSV(ctx context.Context, board *bb.Client, f bb.Filter, out io.Writer) error {
	sheet, last := newSheet(), bb.EntryID(0)
	err := eachExported(ctx, board, f, func(e exportedEntry) error {
		last = e.ID
		return sheet.AddColumns(e.Entry, e.source())
	})
	if err != nil {
		return err
	}
	if err := sheet.Begin(out); err != nil {
		return err
	}
	err = eachExported(ctx, board, f, func(e exportedEntry) error {
		if e.ID > last {
			return nil
		}
		return sheet.Write(e.Entry, e.source())
	})
	return cmp.Or(err, sheet.End())
}

// newSheet returns a writer of CSV for standard output.
func newSheet() *sheet.CSVWriter {
	w := sheet.NewCSVWriter()
	if cli.Width(os.Stdout) > 0 {
		w.Clean = cli.Safe
	}
	return w
}

func eachExported(ctx context.Context, board *bb.Client, f bb.Filter, visit func(exportedEntry) error) error {
	for e, err := range board.Entries(ctx, f) {
		item := e
		for err == nil && item.Kind != bb.KindItem && item.Scope != "" && item.Parent != 0 { // an item has a scope
			item, err = board.Entry(ctx, item.Parent)
		}
		if err != nil {
			return err
		}
		row := exportedEntry{Entry: e}
		if item.Kind == bb.KindItem {
			row.ItemSource = item.Place()
		}
		if err := visit(row); err != nil {
			return err
		}
	}
	return nil
}
