package main

import (
	"context"
	"iter"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
)

var agentColumns = columns[bb.Agent]{
	[]string{"AGENT", "TEAM", "ROLES", "SLOTS", "STATE", "TASKS"},
	func(a bb.Agent) []any { return []any{a.ID, a.Team, joined(a.Roles), a.Slots, a.State, joined(a.Tasks)} },
}

func (a *app) agents() *cobra.Command {
	return &cobra.Command{
		Use:     "agents",
		Short:   "List the agents that are connected",
		Example: "  coordinator agents",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, bb.Filter{}, agentColumns, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.Agent, error] {
				return each(board.Agents(ctx))
			})
		},
	}
}
