package main

import (
	"context"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) why() *cobra.Command {
	var (
		role string
		id   bb.EntryID
	)
	cmd := &cobra.Command{
		Use:   "why --role R ID",
		Short: "Say why a role has not run on an entry",
		Long: `Say why a role has not run on an entry, or that it has. The rules are those that
the entry's run started with, or else those of the team attached to its board.`,
		Example: "  coordinator why --role writer e7",
		Args:    entryArg("an entry", &id),
		RunE: func(cmd *cobra.Command, _ []string) error {
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				w, err := explain.Why(ctx, board, role, id)
				if err != nil {
					return err
				}
				return a.printCause(w, w.Cause)
			})
		},
	}
	cmd.Flags().StringVar(&role, "role", "", "the role that you expected to run")
	require(cmd, "role")
	return cmd
}

// printCause prints an answer to a why.
func (a *app) printCause(answer any, c explain.Cause) error {
	text := cli.Wrap("", c.Text)
	if c.Setting != "" {
		text += "\n" + cli.Wrap("look at: ", c.Setting)
	}
	return a.print(answer, "%s", text)
}
