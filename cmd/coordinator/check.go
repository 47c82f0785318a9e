package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) check() *cobra.Command {
	var rules bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Find the mistakes in a team file",
		Long: `Find kinds that nobody writes, roles that nothing wakes, a result that cannot be
reached, instructions over their share of the budget, and tools with no never_when.
FILE may be the name of a built-in team. No key, model or board is needed.

Name the kinds that you post yourself in the team file, as in posted: [ticket, policy]

Exit codes: 0 clean; 1 findings; 2 the file does not load.`,
		Example: "  coordinator check team.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("give one team file, or the name of a built-in team")
			}
			return nil
		},
		ValidArgsFunction: cli.CompleteTeams,
		RunE: func(_ *cobra.Command, args []string) error {
			t, err := team.Load(args[0])
			if err != nil {
				return err
			}
			if rules {
				return printJSON(t.Rules())
			}
			findings, err := agent.Lint(t)
			if err != nil {
				return err
			}
			for _, f := range findings {
				if err := a.print(f, "%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message); err != nil {
					return err
				}
			}
			cli.Note("%s: %s", args[0], cli.Count(len(findings), "finding"))
			if len(findings) > 0 {
				return cli.Failed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&rules, "rules", false, "print the team's rules instead, as the JSON that the HTTP API takes")
	return cmd
}
