package main

import (
	"context"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

func (a *app) retract() *cobra.Command {
	var id bb.EntryID
	return &cobra.Command{
		Use:     "retract ID",
		Short:   "Take an entry out of views and search, leaving it in history",
		Example: "  coordinator retract e17",
		Args:    entryArg("an entry, such as e17", &id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				e, err := board.Retract(ctx, id)
				if err != nil {
					return err
				}
				return a.print(e, "%s is retracted", e.ID)
			})
		},
	}
}
