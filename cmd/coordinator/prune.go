package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// ageFlag is a flag that holds a duration, which may be in days.
type ageFlag struct{ age *time.Duration }

func (f ageFlag) Type() string   { return "AGE" }
func (f ageFlag) String() string { return blankIfZero(*f.age) }

func (f ageFlag) Set(text string) error {
	const century = 100 * 365 * 24 * time.Hour
	age, err := timing.ParseDuration(text)
	if err != nil || age <= 0 || age > century {
		return errors.New("give an age such as 30d, 12h or 90m")
	}
	*f.age = age
	return nil
}

func (a *app) prune() *cobra.Command {
	var p bb.Pruning
	cmd := &cobra.Command{
		Use:   "prune --older-than AGE",
		Short: "Remove old runs, receipts and outdated entries for good",
		Long: `Remove the runs that ended more than AGE ago, with their entries, tasks, calls and
receipts, while work goes on. A run loses only its receipts if it holds a pinned
entry, a playbook or the last version of a key, or if an entry that stays cites it.
The items of run --each, and their documents, go with their run.

Also remove the passages and other entries outside runs that were replaced or
retracted more than AGE ago, unless something that stays cites or has read them.`,
		Example: "  coordinator prune --older-than 30d --dry-run\n  coordinator prune --older-than 7d --receipts",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, board *bb.Client) error {
			n, err := board.Prune(ctx, p)
			if err != nil {
				return err
			}
			return a.print(struct {
				bb.Pruned
				DryRun bool `json:"dry_run"`
			}{n, p.DryRun}, "%s", describePruned(p, n))
		}),
	}
	cmd.Flags().Var(ageFlag{&p.OlderThan}, "older-than", "how long ago a run or an entry must have ended, as in 30d or 12h")
	cmd.Flags().StringVar(&p.Board, "board", "", "only this board")
	cmd.Flags().BoolVar(&p.Receipts, "receipts", false, "remove only receipts, and keep runs, entries and calls")
	cmd.Flags().BoolVar(&p.DryRun, "dry-run", false, "count, and remove nothing")
	requireFlags(cmd, "older-than")
	return cmd
}

func describePruned(p bb.Pruning, n bb.Pruned) string {
	verb := "pruned"
	if p.DryRun {
		verb = "would prune"
	}
	if p.Receipts {
		return verb + " " + cli.Count(n.Receipts, "receipt")
	}
	text := fmt.Sprintf("%s %s with %s, %s and %s, and %s", verb,
		cli.Count(n.Runs, "run"), cli.Count(n.Entries-n.Outdated, "entry"), cli.Count(n.Tasks, "task"), cli.Count(n.Calls, "call"), cli.Count(n.Requests, "request id"))
	if n.Outdated > 0 {
		text += fmt.Sprintf("\n%s %s", verb, cli.Count(n.Outdated, "replaced or retracted entry"))
	}
	if n.InUse > 0 {
		text += fmt.Sprintf("\n%s only the %s of %s still in use", verb, cli.Count(n.Receipts, "receipt"), cli.Count(n.InUse, "old run"))
	}
	return text
}
