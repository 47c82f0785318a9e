package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) retry() *cobra.Command {
	var (
		r        bb.Retry
		teamName string
	)
	cmd := &cobra.Command{
		Use:   "retry RUN|TASK",
		Short: "Retry failed tasks, or a run that met a limit",
		Long: `Retry a run's failed tasks, or one task. Finished work is kept, but the
gathers above those tasks run again, and what they had produced is retracted.

For a run that stopped at a limit, raise the limit in the team file and give --team.
One that stopped at a daily cap needs neither once the day has ended, at midnight
UTC. To raise the cap of a board's attached team, attach the edited file first.`,
		Example: "  coordinator retry e7\n  coordinator retry t9\n  coordinator retry e7 --team team.yaml",
		Args: cobra.MatchAll(oneID("a run (e7) or a task (t9)"), func(_ *cobra.Command, args []string) error {
			if id := []byte(args[0]); r.Run.UnmarshalText(id) != nil && r.Task.UnmarshalText(id) != nil {
				return fmt.Errorf("%.40q is not the id of a run (e7) or a task (t9)", id)
			}
			return nil
		}),
		RunE: a.reading(func(ctx context.Context, board *bb.Client) (err error) {
			if teamName != "" {
				if r.Limits, err = limitsFor(ctx, board, r, teamName); err != nil {
					return err
				}
			}
			run, err := board.Retry(ctx, r)
			if err != nil {
				return err
			}
			if err := a.print(run, "run %s is reopened", run.ID); err != nil {
				return err
			}
			return a.noteReopened(ctx, board, run, teamName)
		}),
	}
	cmd.Flags().StringVar(&teamName, "team", "", "the run's team file, whose limits apply where they are now higher")
	return cmd
}

// limitsFor returns the named team's limits. It fails if the run belongs to another team.
func limitsFor(ctx context.Context, board *bb.Client, r bb.Retry, teamName string) (bb.Limits, error) {
	runTeam, err := team.Load(teamName)
	if err != nil {
		return bb.Limits{}, err
	}
	if r.Task != 0 {
		task, err := board.Task(ctx, r.Task)
		if err != nil {
			return bb.Limits{}, err
		}
		r.Run = task.Run
	}
	_, err = runs.Resume(ctx, board, runTeam, r.Run)
	return runTeam.Rules().Limits, err
}

func (a *app) cancel() *cobra.Command {
	var id bb.EntryID
	return &cobra.Command{
		Use:     "cancel RUN",
		Short:   "Stop a run",
		Example: "  coordinator cancel e7",
		Args:    entryArg("a run, such as e7", &id),
		RunE: a.reading(func(ctx context.Context, board *bb.Client) error {
			run, err := board.Cancel(ctx, id)
			switch {
			case err != nil:
				return err
			case run.HandedOver:
				return a.print(run, "run %s had already ended: %s. It holds the later runs of its scope until its escalation has a reply; see: %s",
					run.ID, run.State, a.CommandLine("coordinator", "inbox", "--run", run.ID.String()))
			case run.State != bb.RunCancelled:
				return a.print(run, "run %s had already ended: %s", run.ID, run.State)
			}
			return cmp.Or(a.print(run, "run %s is cancelled", run.ID), a.noteUnknownOutcomes(ctx, board, run.ID))
		}),
	}
}

// noteReopened says what a person should know of a run that a retry or a correction has reopened, and how to go on.
func (a *app) noteReopened(ctx context.Context, board *bb.Client, run bb.Run, teamName string) error {
	if run.Dropped != nil {
		cli.Note("%s", describeDropped(run.Dropped))
	}
	return cmp.Or(a.noteUnknownOutcomes(ctx, board, run.ID), a.printNextStep(ctx, board, run.ID, teamName))
}

func describeDropped(ids []bb.EntryID) string {
	return "These entries by people were retracted with the work that they stood on; look at them again: " + joined(ids)
}
