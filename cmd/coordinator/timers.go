package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var timerColumns = columns[bb.ArmedTimer]{
	[]string{"TIMER", "BOARD", "DUE", "SINCE", "SCOPE"},
	func(t bb.ArmedTimer) []any {
		return []any{t.Name, t.Board, formatTime(t.Due), blankIfZero(t.Since), t.Scope}
	},
}

func (a *app) timers() *cobra.Command {
	var f bb.TimerFilter
	cmd := &cobra.Command{
		Use:   "timers",
		Short: "List the timers that are armed, and when each is due",
		Long: "List the timers that are armed, and when each is due. A cron timer has one row.\n" +
			"A timer with \"after\" has a row for each scope in which it is waiting.",
		Example: "  coordinator timers\n  coordinator timers --board support --scope acme --json",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, bb.Filter{Board: f.Board, Limit: f.Limit}, timerColumns, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.ArmedTimer, error] {
				return board.Timers(ctx, f)
			})
		},
	}
	cmd.Flags().StringVar(&f.Board, "board", "", "only this board")
	cmd.Flags().Var(boundFlag{&f.Scope}, "scope", "only this scope")
	cmd.Flags().IntVar(&f.Limit, "limit", 0, "stop after this many")
	return cmd
}
