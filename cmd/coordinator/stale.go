package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) stale() *cobra.Command {
	s := staleSearch{app: a}
	cmd := &cobra.Command{
		Use:   "stale",
		Short: "List the results whose sources have changed",
		Long: `List the results that rest on an entry which has since been replaced or retracted,
with its old and new text. The files of --each are compared as they are now. A folder
of --docs counts as its board last read it, unless you give --sync.`,
		Example: "  coordinator stale\n  coordinator stale --sync\n  coordinator stale --board support --json",
		Args:    cobra.NoArgs,
		RunE: a.reading(func(ctx context.Context, board *bb.Client) (err error) {
			if s.origins, err = origin.Load(a.Dir); err != nil {
				return err
			}
			stale := map[bb.EntryID]bool{}
			err = s.find(ctx, board, func(row bb.Stale) error {
				stale[row.Run] = true
				if row.Result == 0 {
					return a.print(row, "run %s (%s): %s", row.Run, row.Team, describeStale(row))
				}
				return a.print(row, "run %s (%s), result %s: %s", row.Run, row.Team, row.Result, describeStale(row))
			})
			if len(stale) > 0 {
				cli.Note("%s stale. Refresh with: %s", cli.Count(len(stale), "run"), a.CommandLine("coordinator", "rerun", "--stale", "--team", "FILE"))
			} else if err == nil {
				cli.Note("Nothing that a result rests on has changed on the board.")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&s.board, "board", "", "only runs on this board, and changes to it")
	cmd.Flags().BoolVar(&s.sync, "sync", false, "first bring the folders of --docs in step, as run does")
	return cmd
}

// A staleSearch finds stale results, on the board and by the files that runs were started from.
type staleSearch struct {
	*app
	origins     origin.Record
	board, team string // if set, only these
	sync        bool
}

// find calls visit with each row. If it cannot read a run's folder it says so, goes on, and ends with [cli.Failed].
func (s staleSearch) find(ctx context.Context, board *bb.Client, visit func(bb.Stale) error) (failure error) {
	checked := map[string]bool{"": true}
	var uncompared []bb.EntryID
	for run, err := range board.Runs(ctx, bb.Filter{}) {
		if err != nil {
			return err
		}
		o := s.origins.Of(run)
		if run.ReplacedBy != 0 || s.team != "" && run.Team != s.team {
			continue
		}
		onBoard := s.board == "" || s.board == run.Board
		if docs, _ := o.DocsOptions(); !checked[o.Docs] && (onBoard || docs.Board == s.board) {
			checked[o.Docs], err = true, s.checkDocs(ctx, board, o)
		}
		if o.Each == nil && onBoard && run.Delivered() {
			if posting, _ := runs.PostingTask(ctx, board, run); posting.ID != 0 { // the listing below meets any error again
				uncompared = append(uncompared, run.ID)
			}
		}
		var rows []bb.Stale
		if err == nil && onBoard {
			rows, err = o.StaleItems(ctx, board, run)
		}
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			cli.Note("The files of run %s cannot be compared: %v", run.ID, err)
			failure = s.unreadable()
		}
		for _, row := range rows {
			if err := visit(row); err != nil {
				return err
			}
		}
	}
	if n := len(uncompared); n > 0 {
		cli.Note("The items of %s, such as %s, are not compared with any files, since their paths are not known here.", cli.Count(n, "run"), uncompared[n-1])
	}
	for row, err := range board.Stale(ctx, bb.Filter{Board: s.board}) {
		if err == nil && (s.team == "" || row.Team == s.team) {
			err = visit(row)
		}
		if err != nil {
			return err
		}
	}
	return failure
}

// unreadable is the exit code for a folder that is gone. It fails only a command that was to bring it in step.
func (s staleSearch) unreadable() error {
	if s.sync {
		return cli.Failed
	}
	return nil
}

// checkDocs brings a run's --docs in step, or else says if they are not.
func (s staleSearch) checkDocs(ctx context.Context, board *bb.Client, o origin.Origin) error {
	if s.sync {
		encoding, err := o.ParsedEncoding()
		if err == nil {
			_, err = (&runCommand{app: s.app, docs: shortPath(o.Docs), encoding: encoding}).syncDocs(ctx, board)
		}
		return err
	}
	unread, err := o.UnreadDocs(ctx, board)
	if len(unread) > 0 {
		cli.Note("%s has %s since its board read it, such as %s. To see what that puts in doubt: %s",
			shortPath(o.Docs), cli.Count(len(unread), "file")+" changed", cli.OneLine(unread[0], 0), s.CommandLine("coordinator", "stale", "--sync"))
	}
	return err
}

// describeStale names a changed entry, and gives the lines of it that differ.
func describeStale(row bb.Stale) string {
	what := strings.Join(strings.Fields(fmt.Sprintf("%s %s %s", row.Kind, blankIfZero(row.Passage), row.Place)), " ")
	text, was, now := what+" was "+row.State, row.Old, row.New
	if row.Title != row.NewTitle && row.State == bb.EntryReplaced {
		was, now = "# "+row.Title+"\n"+was, "# "+row.NewTitle+"\n"+now
	}
	ended := func(text string) string { return strings.TrimPrefix(strings.TrimSpace(text)+"\n", "\n") }
	diff, _ := udiff.ToUnified("", "", ended(was), udiff.Lines(ended(was), ended(now)), 0) // the edits are of that text
	for line := range strings.SplitSeq(diff, "\n") {
		isHeader := line == "--- " || line == "+++ "
		if !isHeader && (strings.HasPrefix(line, "-") || strings.HasPrefix(line, "+")) {
			text += "\n  " + line[:1] + " " + line[1:]
		}
	}
	return text
}

// shownStale is how many changed entries are named beside a result.
const shownStale = 5

// staleText says that a result is stale and why, or is empty if it is not.
func (a *app) staleText(rows []bb.Stale) string {
	if len(rows) == 0 {
		return ""
	}
	lines := []string{fmt.Sprintf("%s is stale: what it rests on has changed.", cmp.Or(blankIfZero(rows[0].Result), "The run"))}
	for _, row := range rows[:min(len(rows), shownStale)] {
		lines = append(lines, describeStale(row))
	}
	if len(rows) > shownStale {
		lines = append(lines, "And more; see: "+a.CommandLine("coordinator", "stale"))
	}
	return strings.Join(append(lines, "To refresh it: "+a.CommandLine("coordinator", "rerun", rows[0].Run.String())), "\n")
}

// staleFiles returns the changes to the files of a run's --each, and says if its --docs have any that the board has not read.
func (a *app) staleFiles(ctx context.Context, board *bb.Client, run bb.Run) []bb.Stale {
	origins, err := origin.Load(a.Dir)
	if err != nil || run.ReplacedBy != 0 || run.Result == 0 {
		return nil
	}
	o := origins.Of(run)
	rows, err := o.StaleItems(ctx, board, run)
	if err = cmp.Or(err, staleSearch{app: a}.checkDocs(ctx, board, o)); err != nil {
		cli.Note("The files of run %s cannot be compared: %v", run.ID, err)
	}
	return rows
}

// staleFilesOf is staleFiles if an entry is a run's first or its result.
func (a *app) staleFilesOf(ctx context.Context, board *bb.Client, run, entry bb.EntryID) []bb.Stale {
	if r, err := board.Run(ctx, run); err == nil && (entry == r.ID || entry == r.Result) {
		return a.staleFiles(ctx, board, r)
	}
	return nil
}

// shortPath gives an absolute path from the working directory, if it is beneath that.
func shortPath(path string) string {
	if dir, err := os.Getwd(); err == nil && path != "" {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			return relative
		}
	}
	return path
}
