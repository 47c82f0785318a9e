package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/cli"
	"github.com/chilpan/chilpan/internal/documents"
)

// namedSkips is how many files that were never meant to be read are named. Every
// file that failed is.
const namedSkips = 20

func (a *app) importFiles() *cobra.Command {
	var o documents.Options
	cmd := &cobra.Command{
		Use:   "import --board B PATH...",
		Short: "Write files and folders to a board",
		Long: `Write files and folders to a board. Documents become passage entries, and each line
of a .jsonl file becomes one entry. Repeating an import adds nothing. If a file
cannot be read the rest are still imported, and the exit code is 1.`,
		Example: "  coordinator import --board handbook docs notes.md",
		Args:    someArgs("a file or folder to import"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := cmp.Or(bb.CheckName("board", o.Board), documents.Check(paths...)); err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				report, err := documents.Import(ctx, board, o, paths...)
				if err != nil {
					return err
				}
				noteSkips(report)
				if err := a.print(report, "%s", summary(report)); err != nil {
					return err
				}
				if slices.ContainsFunc(report.Skipped, func(s documents.Skip) bool { return s.Failed }) {
					return cli.Failed
				}
				return nil
			})
		},
	}
	cmd.Flags().StringVar(&o.Board, "board", "", "the board, which is made if it is new")
	cmd.Flags().StringVar(&o.Scope, "scope", "", "keep the entries from tasks in other scopes")
	cmd.Flags().BoolVar(&o.Wake, "wake", false, "let the entries start runs of the board's team")
	require(cmd, "board")
	return cmd
}

func summary(r documents.Report) string {
	if r.Added+r.Replaced+r.Retracted == 0 {
		return cli.Count(r.Files, "file") + ", nothing new"
	}
	return fmt.Sprintf("%s: %s added, %d replaced, %d retracted", cli.Count(r.Files, "file"), cli.Count(r.Added, "entry"), r.Replaced, r.Retracted)
}

func noteSkips(r documents.Report) {
	passed := 0
	for _, skip := range r.Skipped {
		if !skip.Failed {
			if passed++; passed > namedSkips {
				continue
			}
		}
		if !strings.HasPrefix(skip.Reason, skip.Path+":") {
			skip.Reason = skip.Path + ": " + skip.Reason
		}
		cli.Note("skipped %s", cli.OneLine(skip.Reason, 0))
	}
	if passed > namedSkips {
		cli.Note("skipped %d more that are hidden, binary or empty", passed-namedSkips)
	}
}
