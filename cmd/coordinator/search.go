package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var hitColumns = columns[bb.Hit]{
	slices.Insert(slices.Clone(entryColumns.header), 1, "SCORE"),
	func(h bb.Hit) []any {
		return slices.Insert(entryColumns.cells(h.Entry), 1, any(fmt.Sprintf("%.2f", h.Score)))
	},
}

func (a *app) search() *cobra.Command {
	var (
		q      bb.Query
		reader bb.Reader
	)
	cmd := &cobra.Command{
		Use:     "search --board B QUERY",
		Short:   "Find the entries that hold a query's words, best first",
		Long:    "Find the entries that hold a query's words, best first. It looks in every scope\nunless --scope or --role puts it where a task would stand.",
		Example: `  coordinator search --board handbook --limit 5 "lease renewal"`,
		Args:    someArgs("the words to search for"),
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Text = strings.Join(args, " ")
			if cmd.Flags().Changed("scope") || cmd.Flags().Changed("role") {
				q.As = &reader
			}
			return list(a, cmd, bb.Filter{Board: q.Board, Limit: q.Limit}, hitColumns, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.Hit, error] {
				return board.Hits(ctx, q)
			})
		},
	}
	queryFlags(cmd, &q.Board, &q.Kinds, &reader)
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "stop after this many")
	require(cmd, "board")
	return cmd
}

func queryFlags(cmd *cobra.Command, board *string, kinds *[]string, reader *bb.Reader) {
	cmd.Flags().StringVar(board, "board", "", "the board to read")
	cmd.Flags().StringSliceVar(kinds, "kind", nil, "only this kind; may be repeated")
	cmd.Flags().StringVar(&reader.Scope, "scope", "", "read as a task in this scope")
	cmd.Flags().StringVar(&reader.Role, "role", "", "read as this role")
}
