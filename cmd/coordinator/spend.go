package main

import (
	"cmp"
	"context"
	"iter"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (a *app) spend() *cobra.Command {
	var f bb.SpendingFilter
	cmd := &cobra.Command{
		Use:   "spend",
		Short: "Show today's spend against the daily caps",
		Long: `Show what each board has spent on model calls today, against limits.daily.
With --board, show its scopes too, against limits.daily_per_scope.

A day starts at midnight UTC. RESERVED is the tokens set aside for calls in flight.`,
		Example: "  coordinator spend\n  coordinator spend --board support\n  coordinator spend --board support --scope kim --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, bb.Filter{Board: f.Board, Limit: f.Limit}, spendingColumns,
				func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.Spending, error] {
					return sliceSeq(board.Spending(ctx, f))
				})
		},
	}
	cmd.Flags().StringVar(&f.Board, "board", "", "show this board and its scopes")
	cmd.Flags().Var(boundFlag{&f.Scope}, "scope", "of the board's scopes, show only this one")
	cmd.Flags().IntVar(&f.Limit, "limit", 100, "show at most this many scopes, those that took most tokens")
	return cmd
}

var spendingColumns = columns[bb.Spending]{
	[]string{"BOARD", "SCOPE", "CALLS", "TOKENS", "RESERVED", "CAP", "COST", "COST CAP", "RESETS"},
	func(s bb.Spending) []any {
		return []any{
			s.Board, cmp.Or(s.Scope, "(all)"), s.Spent.Calls, s.Spent.Tokens(), s.Reserved.Tokens(), blankIfZero(s.Cap.Tokens),
			formatCost(s.Spent), blankIfZero(s.Cap.Cost), s.Resets.Format("2006-01-02 15:04 MST"),
		}
	},
}
