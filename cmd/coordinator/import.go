package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// maxRoutineSkips limits how many hidden, ignored, binary or empty files are named.
// Files skipped for any other reason are always named.
const maxRoutineSkips = 20

func (a *app) importFiles() *cobra.Command {
	var o documents.Options
	cmd := &cobra.Command{
		Use:   "import --board B PATH...",
		Short: "Write files and folders to a board",
		Long: `Write files and folders to a board: Markdown, text, source code, HTML, PDF, DOCX,
PPTX, XLSX, CSV, TSV, JSON, JSON Lines, e-mail and Jupyter notebooks. A document
becomes passages, and a row or a line of JSON one entry. What .gitignore names and
what looks like a secret stay out.

Repeating an import writes only what has changed, and retracts the files that have
left a folder. If a file cannot be read it stays as it was, the rest are still
imported, and the exit code is 1.`,
		Example: "  coordinator import --board handbook docs notes.md",
		Args:    someArgs("a file or folder to import"),
		RunE: func(cmd *cobra.Command, paths []string) error {
			if err := cmp.Or(bb.CheckName("board", o.Board), documents.CheckPaths(paths...)); err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				report, err := withProgressBar(ctx, o, func(o documents.Options) (documents.Report, error) {
					return documents.Import(ctx, board, o, paths...)
				})
				if err != nil {
					return err
				}
				noteFiles(report)
				if err := a.print(report, "%s", importSummary(report)); err != nil {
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
	cmd.Flags().Var(boundFlag{&o.Scope}, "scope", "keep the entries from tasks in other scopes")
	cmd.Flags().BoolVar(&o.Wake, "wake", false, "let new or changed entries start runs of the board's team; implies --keep")
	cmd.Flags().BoolVar(&o.Keep, "keep", false, "leave the files that have left a folder on the board")
	encodingFlag(cmd, &o.Encoding, "the text files")
	requireFlags(cmd, "board")
	return cmd
}

// withProgressBar runs an import and draws its progress. It redraws on a timer,
// because one long PDF reports nothing for many seconds.
func withProgressBar(ctx context.Context, o documents.Options, work func(documents.Options) (documents.Report, error)) (documents.Report, error) {
	bar := cli.NewBar()
	defer bar.Clear()
	var drawing sync.WaitGroup
	defer drawing.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()

	var draw atomic.Pointer[func()]
	o.Progress = func(done, total int64, text string) { draw.Store(new(func() { bar.Set(done, total, text) })) }
	drawing.Go(func() {
		everyTick(ctx, frameInterval, func(int) {
			if latest := draw.Load(); latest != nil {
				(*latest)()
			}
		})
	})
	return work(o)
}

func importSummary(r documents.Report) string {
	summary := cli.Count(r.Files, "file") + ", nothing new"
	if r.Added+r.Replaced+r.Retracted > 0 {
		summary = fmt.Sprintf("%s: %s added, %d replaced, %d retracted", cli.Count(r.Files, "file"), cli.Count(r.Added, "entry"), r.Replaced, r.Retracted)
	}
	if r.Moved > 0 {
		summary += fmt.Sprintf(", %d moved", r.Moved)
	}
	return summary
}

// noteFiles says what an import did that its user may not expect.
func noteFiles(r documents.Report) {
	noteSkips(r)
	for _, note := range r.Notes {
		cli.Note("%s", cli.OneLine(note, 0))
	}
	for _, file := range r.Removed {
		cli.Note("retracted %s, which %s", cli.OneLine(file.Path, 0), file.Reason)
	}
	if r.Withheld > 0 {
		cli.Note("left out %s that somebody had retracted", cli.Count(r.Withheld, "entry"))
	}
}

func noteSkips(r documents.Report) {
	routine := 0
	for _, skip := range r.Skipped {
		if skip.Routine() {
			if routine++; routine > maxRoutineSkips {
				continue
			}
		}
		if !strings.HasPrefix(skip.Reason, skip.Path+":") {
			skip.Reason = skip.Path + ": " + skip.Reason
		}
		if skip.Part {
			skip.Reason = "part of " + skip.Reason
		}
		cli.Note("skipped %s", cli.OneLine(skip.Reason, 0))
	}
	if routine > maxRoutineSkips {
		cli.Note("skipped %d more that are hidden, ignored by git, binary or empty", routine-maxRoutineSkips)
	}
}
