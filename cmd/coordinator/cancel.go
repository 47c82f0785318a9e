package main

import (
	"context"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (a *app) cancel() *cobra.Command {
	var id bb.EntryID
	return &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run",
		Example: "  coordinator cancel e7",
		Args:    entryArg("a run, such as e7", &id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				run, err := board.Cancel(ctx, id)
				switch {
				case err != nil:
					return err
				case run.State != bb.RunCancelled:
					return a.print(run, "run %s had already ended: %s", run.ID, run.State)
				}
				return a.print(run, "run %s is cancelled", run.ID)
			})
		},
	}
}
