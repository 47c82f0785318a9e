package main

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// checkPatience is how long check waits for a coordinator, which it can do without.
const checkPatience = 5 * time.Second

func (a *app) check() *cobra.Command {
	var rules bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Find the mistakes in a team file",
		Long: `Find kinds that nobody writes, roles that nothing wakes, a result that cannot be
reached, instructions over their share of the budget, and tools with no never_when.
FILE may be the name of a built-in team. No key, model or board is needed.

If there is a board, also name the open runs and tool calls that the file would break.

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
		RunE: func(cmd *cobra.Command, args []string) error {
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
			broken, err := a.printBreaks(cmd, t, args[0])
			if err != nil {
				return err
			}
			cli.Note("%s: %s", args[0], cli.Count(len(findings)+broken, "finding"))
			if len(findings)+broken > 0 {
				return cli.Failed
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&rules, "rules", false, "print the team's rules instead, as the JSON that the HTTP API takes")
	return cmd
}

// printBreaks prints a finding for each way in which the file breaks an open run, and returns their number.
func (a *app) printBreaks(cmd *cobra.Command, t *team.Team, file string) (int, error) {
	breaks, err := a.findBreaks(cmd, t)
	if err != nil {
		cli.Note("The board cannot be read, so its open runs were not checked: %v", err)
		return 0, cmd.Context().Err()
	}
	for _, b := range breaks {
		finding := struct {
			team.Finding
			runs.Break
		}{team.Finding{File: file, Code: "broken_role", Message: b.Message}, b}
		if b.Tool != "" {
			finding.Code = "broken_call"
		}
		if err := a.print(finding, "%s: run %s: %s", file, b.Run, b.Message); err != nil {
			return 0, err
		}
	}
	if len(breaks) > 0 {
		cli.Note("This file cannot finish those runs. %s", runs.WaysForward("RUN", file))
	}
	return len(breaks), nil
}

func (a *app) findBreaks(cmd *cobra.Command, t *team.Team) (breaks []runs.Break, err error) {
	if a.lacksBoard() {
		return nil, nil
	}
	err = a.read(cmd, func(ctx context.Context, board *bb.Client) error {
		asking, cancel := context.WithTimeout(ctx, checkPatience)
		defer cancel()
		if _, err = board.Seq(asking); asking.Err() != nil {
			return bb.ErrUnavailable
		} else if err == nil {
			breaks, err = runs.Breaks(ctx, board, t)
		}
		return err
	})
	return breaks, err
}
