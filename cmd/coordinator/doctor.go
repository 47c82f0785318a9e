package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A diagnosis is what doctor prints with --json.
type diagnosis struct {
	Roles     []explain.Checkup `json:"roles"`
	Endpoints []gate.Probe      `json:"endpoints,omitempty"`
}

func (a *app) doctor() *cobra.Command {
	var boardName, teamName string
	cmd := &cobra.Command{
		Use:   "doctor",
		Short: "Look for quiet decay in each role, and test endpoints",
		Long: fmt.Sprintf(`Compare each role's recent tasks with its earlier ones: evidence left out, repairs,
failed checks, escalations, failures, confidence, sources never cited, and token
counts against the server's. A role needs %d finished tasks for that.

With --team, examine only that team, and test each of its endpoints and keys with
one request of a few tokens.

Exit codes: 0 no findings; 1 findings.`, explain.EnoughTasks),
		Example: "  coordinator doctor\n  coordinator doctor --team team.yaml --board support",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d, only := diagnosis{Roles: []explain.Checkup{}}, ""
			if teamName != "" {
				t, err := team.Load(teamName)
				if err != nil {
					return err
				}
				d.Endpoints, only = gate.ProbeTeam(cmd.Context(), t), t.Rules().Team
			}
			if !a.lacksBoard() || boardName != "" {
				if err := a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
					d.Roles, err = explain.Doctor(ctx, board, boardName, only)
					return err
				}); err != nil {
					return err
				}
			}
			return cmp.Or(cmd.Context().Err(), a.showDiagnosis(d, teamName != ""))
		},
	}
	cmd.Flags().StringVar(&boardName, "board", "", "only this board")
	cmd.Flags().StringVar(&teamName, "team", "", "a team file, or the name of a built-in team")
	return cmd
}

func (a *app) showDiagnosis(d diagnosis, probed bool) (err error) {
	var text strings.Builder
	findings := 0
	addLine := func(style cli.Style, verdict, what, setting string) {
		head := style.Paint(os.Stdout, fmt.Sprintf("%-9s", verdict))
		fmt.Fprintln(&text, cli.Wrap(head, what))
		if setting != "" {
			findings++
			fmt.Fprintln(&text, cli.Wrap(fmt.Sprintf("%9slook at: ", ""), setting))
		}
	}
	for _, c := range d.Roles {
		role := c.Team + "/" + c.Role
		for _, f := range c.Findings {
			addLine(cli.Red, "warning", role+": "+f.Text, f.Setting)
		}
		switch {
		case c.Earlier == 0:
			addLine(cli.Dim, "too new", fmt.Sprintf("%s: %s, and a comparison needs %d", role, cli.Count(c.Tasks, "task"), explain.EnoughTasks), "")
		case len(c.Findings) == 0:
			addLine(cli.Green, "steady", fmt.Sprintf("%s: the last %d tasks against %d earlier ones", role, c.Recent, c.Earlier), "")
		}
	}
	for _, p := range d.Endpoints {
		model := fmt.Sprintf("model %s (%s)", p.Model, cmp.Or(strings.Join(p.Roles, ", "), "embeddings"))
		if p.Problem == "" {
			addLine(cli.Green, "answers", model, "")
		} else {
			addLine(cli.Red, "fails", model+": "+p.Problem, p.Setting)
		}
	}

	if a.json {
		err = printJSON(d)
	} else {
		_, err = os.Stdout.WriteString(text.String())
		if len(d.Roles) == 0 {
			cli.Note("No role has finished a task yet.")
		}
		if !probed {
			cli.Note("To test endpoints and keys too, give --team.")
		}
	}
	if err == nil && findings > 0 {
		return cli.Failed
	}
	return err
}
