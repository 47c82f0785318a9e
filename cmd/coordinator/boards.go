package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var boardColumns = columns[bb.Board]{
	[]string{"BOARD", "ENTRIES", "RUNS", "UPDATED", "TEAM"},
	func(b bb.Board) []any { return []any{b.Name, b.Entries, b.Runs, clock(b.Updated), b.Team} },
}

func (a *app) boards() *cobra.Command {
	return &cobra.Command{
		Use:     "boards",
		Short:   "List boards",
		Example: "  coordinator boards",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, bb.Filter{}, boardColumns, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.Board, error] {
				return each(board.Boards(ctx))
			})
		},
	}
}
