package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/originfile"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// shownErased is how many ids of the entries that go are printed without --json.
const shownErased = 20

func (a *app) erase() *cobra.Command {
	var (
		o   bb.Erasure
		yes bool
	)
	cmd := &cobra.Command{
		Use:   "erase {--board B --scope S | ID...} [--yes]",
		Short: "Remove a scope or some entries from every file, for good",
		Long: `Remove a scope, or some entries, with their versions, runs, summaries, vectors, tool
results and approvals, and blank the receipts that showed them. Afterwards no byte of
them is in the board's folder. Work on everything else goes on.

Without --yes it shows what would go, and changes nothing. Either way it names what it
cannot reach: other entries that were written from them, and backups.`,
		Example: "  coordinator erase --board desk --scope ann\n  coordinator erase e17 e18 --yes",
		Args: func(cmd *cobra.Command, args []string) error {
			o.Entries = make([]bb.EntryID, len(args))
			for i, arg := range args {
				if err := o.Entries[i].UnmarshalText([]byte(arg)); err != nil {
					return err
				}
			}
			return o.Validate()
		},
		RunE: a.reading(func(ctx context.Context, board *bb.Client) error {
			o.DryRun = !yes
			erased, err := board.Erase(ctx, o)
			if err != nil {
				return err
			}
			if yes && a.ServerURL() != "" { // the coordinator has another folder
				if err := originfile.Erase(a.Dir, func(run bb.EntryID) bool { return slices.Contains(erased.Runs, run) }); err != nil {
					return fmt.Errorf("the entries are erased, but the paths that their runs were started from are still in %s: %w", a.Dir, err)
				}
			}
			return a.print(struct {
				bb.Erased
				DryRun bool `json:"dry_run"`
			}{erased, o.DryRun}, "%s", describeErased(o, erased))
		}),
	}
	cmd.Flags().StringVar(&o.Board, "board", "", "the board that has the scope")
	cmd.Flags().Var(boundFlag{&o.Scope}, "scope", "the scope to erase")
	cmd.Flags().BoolVar(&yes, "yes", false, "really erase; without it nothing changes")
	return cmd
}

func describeErased(o bb.Erasure, e bb.Erased) string {
	erased, stopped, blanked := "erased", "stopped", "blanked"
	if o.DryRun {
		erased, stopped, blanked = "would erase", "would stop", "would blank"
	}
	lines := []string{"found no entry to erase"}
	if n := len(e.Entries); n > 0 {
		ids := joined(e.Entries[:min(n, shownErased)])
		if n > shownErased {
			ids += fmt.Sprintf(" and %d more, which --json lists", n-shownErased)
		}
		lines[0] = fmt.Sprintf("%s %s with %s, %s and %s: %s", erased,
			cli.Count(n, "entry"), cli.Count(len(e.Runs), "run"), cli.Count(e.Tasks, "task"), cli.Count(e.Calls, "call"), ids)
	}
	add := func(count int, format string, args ...any) {
		if count > 0 {
			lines = append(lines, fmt.Sprintf(format, args...))
		}
	}
	add(e.Stopped, "%s %s that had not ended", stopped, cli.Count(e.Stopped, "run"))
	add(e.Receipts, "%s %s in other runs", blanked, cli.Count(e.Receipts, "receipt"))
	add(e.Tokens, "%s %s for that scope alone", erased, cli.Count(e.Tokens, "token"))

	lines = append(lines, "out of reach:")
	add(len(e.Derived), "  %s that may repeat them, to read and then erase by id: %s", cli.Count(len(e.Derived), "other entry"), joined(e.Derived))
	add(len(e.OtherBoards), "  the scope of the same name on other boards: %s", strings.Join(e.OtherBoards, " "))
	add(len(e.Backups), "  other board files in the coordinator's folder: %s", cli.OneLine(strings.Join(e.Backups, " "), 0))
	lines = append(lines, "  backups and exports made earlier, files that were imported, and what models and tools were sent")
	if o.DryRun {
		lines = append(lines, "nothing has changed; to erase, add --yes")
	}
	return strings.Join(lines, "\n")
}
