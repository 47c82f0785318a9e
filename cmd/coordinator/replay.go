package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/aymanbagabas/go-udiff"
	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/service/replay"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A comparison is what replay prints of one call with --json.
type comparison struct {
	replay.Result
	State string `json:"state"` // same, differs, new or gone
	Diff  string `json:"diff,omitempty"`
}

func (a *app) replay() *cobra.Command {
	var (
		run      bb.EntryID
		teamName string
	)
	cmd := &cobra.Command{
		Use:   "replay RUN --team T",
		Short: "Show how a team's prompts now differ from those of a recorded run",
		Long: `Derive each call of a recorded run again, from the board as that call read it, and
show a diff wherever the prompt now differs. It calls no model and writes nothing.
The exit code is 1 if anything differs.`,
		Example: "  coordinator replay e7 --team team.yaml",
		Args:    entryArg("a run, such as e7", &run),
		RunE: func(cmd *cobra.Command, _ []string) error {
			t, err := team.Load(teamName)
			if err != nil {
				return err
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error { return a.compareRun(ctx, board, t, run) })
		},
	}
	cmd.Flags().StringVar(&teamName, "team", "", "a team file, or the name of a built-in team")
	requireFlags(cmd, "team")
	return cmd
}

func (a *app) compareRun(ctx context.Context, board *bb.Client, t *team.Team, run bb.EntryID) error {
	calls, differing, old := 0, 0, false
	for replayed, err := range replay.Run(ctx, board, t, run) {
		if err != nil {
			return err
		}
		c := compare(replayed)
		old = old || replayed.PredatesDates()
		if calls++; c.State != "same" {
			differing++
		}
		if a.json {
			err = printJSON(c)
		} else if c.State != "same" {
			_, err = os.Stdout.WriteString(c.String())
		}
		if err != nil {
			return err
		}
	}
	if differing == 0 {
		cli.Note("%s replayed, with no difference.", cli.Count(calls, "call"))
		return nil
	}
	cli.Note("%s replayed, %d with a difference.", cli.Count(calls, "call"), differing)
	if old {
		cli.Note("An earlier version of Chilpan recorded this run, so it differs whatever the team. Prompts now have dates and no scores, " +
			"and search, history and long documents are read differently. To use a run as a test, record it again.")
	}
	return cli.Failed
}

func compare(r replay.Result) comparison {
	switch {
	case r.Was == "":
		return comparison{r, "new", ""}
	case r.Now == "":
		return comparison{r, "gone", ""}
	}
	if diff := udiff.Unified("recorded", "now", llm.FormatRequest(r.Was), llm.FormatRequest(r.Now)); diff != "" {
		return comparison{r, "differs", diff}
	}
	return comparison{r, "same", ""}
}

func (c comparison) String() string {
	what := fmt.Sprintf("%s call of task %s (%s)", c.Purpose, c.Task, c.Role)
	switch c.State {
	case "new":
		return fmt.Sprintf("A further %s would be made.\n", what)
	case "gone":
		return strings.TrimSpace(fmt.Sprintf("%s, the %s, would not be made. %s", c.Call, what, cli.OneLine(c.Reason, 0))) + "\n"
	}
	var b strings.Builder
	fmt.Fprintf(&b, "%s, the %s, differs:\n", c.Call, what)
	for _, line := range strings.Split(strings.TrimSuffix(cli.Safe(c.Diff), "\n"), "\n")[2:] {
		if style, marked := map[string]cli.Style{"-": cli.Red, "+": cli.Green, "@": cli.Dim}[line[:min(len(line), 1)]]; marked {
			line = style.Paint(os.Stdout, line)
		}
		b.WriteString(line + "\n")
	}
	return b.String() + "\n"
}
