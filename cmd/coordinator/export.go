package main

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/service/documents/sheet"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// An exportedEntry adds the source of the item, if any, that an entry is beneath.
type exportedEntry struct {
	bb.Entry
	ItemSource string `json:"item_source,omitempty"`
}

// source is the value of a spreadsheet's source column.
func (e exportedEntry) source() string { return cmp.Or(e.Place(), e.ItemSource) }

var exportFormats = []string{"jsonl", "csv", "xlsx"}

func (a *app) export() *cobra.Command {
	var (
		f      bb.Filter
		format string
	)
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print entries as JSON Lines, CSV or an Excel workbook",
		Long: `Print entries, oldest first. Import reads the JSON Lines back, links included.
CSV and XLSX have a column for each field of the entries' data, and are safe to open in a
spreadsheet. In XLSX a number is a number, and text stays exactly as it is.`,
		Example: "  coordinator export --board notes > notes.jsonl\n  coordinator export --run e7 --kind row --format xlsx > rows.xlsx",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case !slices.Contains(exportFormats, format):
				return bb.ErrInvalid.With("--format is jsonl, csv or xlsx, not %.40q", format)
			case a.json && format != "jsonl":
				return bb.ErrInvalid.With("give --json or --format %s, not both", format)
			case f.Limit < 0:
				return errNegativeLimit
			}
			spreadsheet, err := newSheetWriter(format)
			if err != nil {
				return err
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				out := bufio.NewWriter(os.Stdout)
				if spreadsheet == nil {
					return cmp.Or(exportJSONL(ctx, board, f, out), out.Flush())
				}
				return cmp.Or(exportSheet(ctx, board, f, spreadsheet, out), out.Flush())
			})
		},
	}
	entryFilterFlags(cmd, &f)
	cmd.Flags().BoolVar(&f.History, "history", false, "replaced and retracted entries too")
	cmd.Flags().StringVar(&format, "format", "jsonl", "jsonl, csv or xlsx")
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(exportFormats, cobra.ShellCompDirectiveNoFileComp)))
	return cmd
}

// exportJSONL gives as retracted the entries of a run that a rerun has replaced, and of a rerun that has yet
// to deliver, since an import has no runs to tell that by.
func exportJSONL(ctx context.Context, board *bb.Client, f bb.Filter, out io.Writer) error {
	hidden, standing := map[bb.EntryID]bool{}, map[bb.EntryID]bool{}
	if f.History && f.Run == 0 {
		for run, err := range board.Runs(ctx, bb.Filter{Board: f.Board}) {
			if err != nil {
				return err
			}
			isPending := slices.ContainsFunc(run.Replaces, func(id bb.EntryID) bool { return standing[id] })
			hidden[run.ID], standing[run.ID] = run.ReplacedBy != 0 || isPending, run.ReplacedBy == 0
		}
	}
	return eachExported(ctx, board, f, func(e exportedEntry) error {
		e.Retracted = e.Retracted || e.Current() && hidden[access.RunOf(e.Entry)]
		return writeJSON(out, e)
	})
}

// exportSheet reads the entries twice, since the header depends on them all. Any
// that are written meanwhile are left out.
func exportSheet(ctx context.Context, board *bb.Client, f bb.Filter, w *sheet.Writer, out io.Writer) error {
	var last bb.EntryID
	err := eachExported(ctx, board, f, func(e exportedEntry) error {
		last = e.ID
		return w.AddColumns(e.Entry, e.source())
	})
	if err != nil {
		return err
	}
	if err := w.Begin(out); err != nil {
		return err
	}
	err = eachExported(ctx, board, f, func(e exportedEntry) error {
		if e.ID > last {
			return nil
		}
		return w.Write(e.Entry, e.source())
	})
	if err != nil {
		return err // with no end, so that a part of a workbook does not open as the whole
	}
	return w.End()
}

// newSheetWriter returns the writer of a --format for standard output, or nil if that is no spreadsheet.
func newSheetWriter(format string) (*sheet.Writer, error) {
	terminal := term.IsTerminal(int(os.Stdout.Fd()))
	switch {
	case format == "xlsx" && terminal:
		return nil, bb.ErrInvalid.With("a workbook cannot be shown on a terminal; send it to a file: --format xlsx > rows.xlsx")
	case format == "xlsx":
		return sheet.NewXLSXWriter(), nil
	case format == "csv" && terminal:
		return sheet.NewCSVWriter(cli.Safe), nil
	case format == "csv":
		return sheet.NewCSVWriter(nil), nil
	}
	return nil, nil
}

func eachExported(ctx context.Context, board *bb.Client, f bb.Filter, visit func(exportedEntry) error) error {
	for e, err := range withItems(ctx, board, board.Entries(ctx, f), func(e bb.Entry) (bb.EntryID, int) { return e.ID, len(e.Text) + len(e.Data) }) {
		if err == nil {
			err = visit(exportedEntry{Entry: e.record, ItemSource: e.item})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
