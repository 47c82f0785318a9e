package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/teamtest"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A testCommand holds the flags of "coordinator test".
type testCommand struct {
	*app
	from     bb.EntryID
	teamName string
	timeout  time.Duration
}

func (a *app) test() *cobra.Command {
	c := &testCommand{app: a}
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Test a team with scripted replies",
		Long: `Run the cases in each FILE. A case gives a goal and scripts the replies of models, tools
and people, so it needs no key and has no side effect. Each runs on a board of its own.

With --from, write a case from a recorded run instead: to FILE, which must be new, or
else to standard output. It holds the text that the run saw.

Exit codes: 0 every case passes; 1 a case fails; 2 a file does not load.`,
		Example: "  coordinator test team.test.yaml\n  coordinator test --from e7 --team team.yaml refund.test.yaml",
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case c.timeout <= 0:
				return errors.New("--timeout must be above zero")
			case cmd.Flags().Changed("from") && len(args) > 1:
				return errors.New("--from writes one file")
			case !cmd.Flags().Changed("from") && len(args) == 0:
				return errors.New("give the case files to run, or --from RUN to write one")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("from") {
				return c.runFiles(cmd.Context(), args)
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error { return c.record(ctx, board, strings.Join(args, "")) })
		},
	}
	flags := cmd.Flags()
	flags.Var(entryFlag{&c.from}, "from", "write a case from this run")
	flags.StringVar(&c.teamName, "team", "", "a team file or built-in team (default the one that the file or the run names)")
	flags.DurationVar(&c.timeout, "timeout", 2*time.Minute, "how long one case may take")
	_ = cmd.RegisterFlagCompletionFunc("from", a.fromBoard(runCandidates)) // a run, where that of init is a team
	return cmd
}

// loadFiles reads every file before any case runs.
func (c *testCommand) loadFiles(paths []string) (files []*teamtest.File, err error) {
	var other *team.Team
	if c.teamName != "" {
		if other, err = teamtest.LoadTeam(".", c.teamName); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		file, err := teamtest.Load(path, other)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}

func (c *testCommand) runFiles(ctx context.Context, paths []string) error {
	files, err := c.loadFiles(paths)
	if err != nil {
		return err
	}
	var passed, failed int
	for _, file := range files {
		// An item is named by its path from the working directory, and views show that name.
		if err := os.Chdir(file.Dir); err != nil {
			return err
		}
		for result, err := range file.Run(ctx, c.timeout) {
			if err == nil {
				err = c.print(result, "%s", describeResult(result))
			}
			switch {
			case err != nil:
				return err
			case result.Pass:
				passed++
			default:
				failed++
			}
		}
	}
	if cli.Note("%s: %d passed, %d failed", cli.Count(passed+failed, "case"), passed, failed); failed > 0 {
		return cli.Failed
	}
	return nil
}

func describeResult(r teamtest.Result) string {
	text := "ok    "
	if !r.Pass {
		text = "FAIL  "
	}
	text += r.File + ": " + cli.OneLine(r.Name, 0)
	for _, f := range r.Failures {
		text += fmt.Sprintf("\n  %s:%d:%d: %s", r.File, f.Line, f.Column, cli.OneLine(f.Message, 0))
		for line := range strings.Lines(f.Detail) {
			text += "\n      " + strings.TrimSuffix(line, "\n")
		}
	}
	return text
}

// record writes a case to path, or to standard output if that is empty.
func (c *testCommand) record(ctx context.Context, board *bb.Client, path string) error {
	o, err := c.recordOptions(ctx, board, path)
	if err != nil {
		return err
	}
	source, result, err := teamtest.Record(ctx, board, o)
	if err != nil {
		return err
	}
	source = cli.SafeJSON(source) // all that it escapes is in double quotes, where YAML reads escapes as JSON does
	if path == "" {
		err = c.print(map[string]any{"case": string(source), "pass": result.Pass}, "%s", source)
	} else if err = createNew(path, source); err == nil {
		err = c.print(map[string]any{"file": path, "pass": result.Pass}, "wrote %s", path)
	}
	switch {
	case errors.Is(err, fs.ErrExist):
		return bb.ErrInvalid.With("%s already exists; give another name", path)
	case err != nil || result.Pass:
		return err
	}
	result.File = cmp.Or(path, "stdout")
	cli.Note("The case does not pass as it is. Either the team has changed since run %s, or the case needs an edit:\n%s", c.from, describeResult(result))
	return cli.Failed
}

// recordOptions finds the run's team, and the path that leads to it from the case file.
func (c *testCommand) recordOptions(ctx context.Context, board *bb.Client, path string) (teamtest.RecordOptions, error) {
	o := teamtest.RecordOptions{Run: c.from, Timeout: c.timeout}
	run, err := board.Run(ctx, c.from)
	if err != nil {
		return o, err
	}
	if o.TeamPath = cmp.Or(c.teamName, c.teamOf(ctx, board, run)); o.TeamPath == "" {
		switch {
		case isFile(run.Team + ".yaml"):
			o.TeamPath = run.Team + ".yaml"
		case slices.Contains(configs.Teams(), run.Team):
			o.TeamPath = run.Team
		default:
			return o, bb.ErrInvalid.With("run %s belongs to team %s; name its file with --team", run.ID, run.Team)
		}
	}
	if o.Team, err = teamtest.LoadTeam(".", o.TeamPath); err != nil || !isFile(o.TeamPath) {
		return o, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if relative, unrelated := filepath.Rel(dir, filepath.Join(o.Team.Dir, filepath.Base(o.TeamPath))); unrelated == nil {
		o.TeamPath = filepath.ToSlash(relative)
	}
	return o, err
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}
