package main

import (
	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/blackboard/server"
)

func (a *app) compact() *cobra.Command {
	return &cobra.Command{
		Use:   "compact",
		Short: "Give the board file's free space back to the disk",
		Long: `Give the board file's free space back to the disk. No coordinator may be running,
and the disk needs room for a second copy of what is in use.`,
		Example: "  coordinator prune --older-than 30d && coordinator compact",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := a.onlyHere(cmd); err != nil {
				return err
			}
			if a.lacksFile() {
				return a.noBoard()
			}
			before, after, err := server.Compact(a.Dir)
			if err != nil {
				return err
			}
			sizes := map[string]any{"file": a.boardFile(), "before": before, "after": after, "saved": before - after}
			return a.print(sizes, "saved %s: %s went from %s to %s", byteSize(before-after), a.boardFile(), byteSize(before), byteSize(after))
		},
	}
}
