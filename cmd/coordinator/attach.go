package main

import (
	"context"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
)

func (a *app) attach() *cobra.Command {
	var name, teamName string
	cmd := &cobra.Command{
		Use:     "attach --board B --team T",
		Short:   "Make entries posted to a board start runs of a team",
		Long:    "From now on, an entry posted to the board that wakes one of the team's roles\nstarts a run. Agents work it: start them with agent --team T.",
		Example: "  coordinator attach --board support --team triage.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := bb.CheckName("board", name); err != nil {
				return err
			}
			t, err := team.Load(teamName)
			if err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				b, err := board.Attach(ctx, name, t.Rules())
				if err != nil {
					return err
				}
				return a.print(b, "team %s is attached to board %s", b.Team, b.Name)
			})
		},
	}
	cmd.Flags().StringVar(&name, "board", "", "the board, which is made if it is new")
	cmd.Flags().StringVar(&teamName, "team", "", "a team file, or the name of a built-in team")
	require(cmd, "board", "team")
	return cmd
}
