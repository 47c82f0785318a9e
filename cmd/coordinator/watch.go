package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) watch() *cobra.Command {
	var (
		f       bb.Filter
		after   uint64
		onlyNew bool
	)
	cmd := &cobra.Command{
		Use:     "watch",
		Short:   "Print every entry written so far, then each new one as it lands",
		Example: "  coordinator watch --board support --new",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if f.Limit < 0 {
				return errNegativeLimit
			}
			err := a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
				if onlyNew {
					if after, err = board.Seq(ctx); err != nil {
						return err
					}
				}
				return a.followEntries(ctx, board, f, after)
			})
			if cmd.Context().Err() != nil {
				return nil // an interrupt is how a watch is meant to end
			}
			return err
		},
	}
	entryFilterFlags(cmd, &f)
	cmd.Flags().BoolVar(&onlyNew, "new", false, "leave out what is already there")
	cmd.Flags().Uint64Var(&after, "after", 0, "start after the entry with this `seq`")
	cmd.MarkFlagsMutuallyExclusive("new", "after")
	return cmd
}

func (a *app) followEntries(ctx context.Context, board *bb.Client, f bb.Filter, after uint64) error {
	table, printed := cli.NewTable(entryColumns.header...), 0
	f.History = true
	for change, err := range board.Watch(ctx, bb.Filter{Board: f.Board, Run: f.Run}, after) {
		if err != nil {
			return err
		}
		if change.State != bb.EntryWritten {
			continue
		}
		e, err := board.Entry(ctx, change.Entry)
		switch {
		case errors.Is(err, bb.ErrNotFound): // pruned since
			continue
		case err != nil:
			return err
		case !f.Match(e):
			continue
		case a.json:
			err = printJSON(e)
		default:
			if err = table.Row(entryColumns.cells(e)...); err == nil {
				err = table.Flush()
			}
		}
		if printed++; err != nil || printed == f.Limit {
			return err
		}
	}
	return nil
}
