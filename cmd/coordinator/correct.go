package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) correct() *cobra.Command {
	var (
		c              bb.Correction
		data, teamName string
	)
	cmd := &cobra.Command{
		Use:   "correct ID [TEXT]",
		Short: "Replace a role's output with your own",
		Long: `Replace a role's output, and print the id of the new entry. Whichever of TEXT and
--data is left out stays as it was. With "-" as TEXT, the text is standard input.

The correction must satisfy the role's writes. The old entry stays in history. The
run is reopened as by retry, and what stood on the old entry is redone.`,
		Example: `  coordinator correct e17 "The notice is 60 days [e4]."
  coordinator correct e17 --data '{"party": "Acme", "amount": 1200}'`,
		Args: func(cmd *cobra.Command, args []string) error {
			return cmp.Or(entryArg("an entry, such as e17", &c.Entry)(cmd, args[:min(len(args), 1)]), oneText("the text")(cmd, args[min(len(args), 1):]))
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if c.Text, err = textArg(cmd.Context(), args[1:]); err != nil {
				return err
			}
			c.Data = json.RawMessage(data)
			return a.read(cmd, func(ctx context.Context, board *bb.Client) (err error) {
				if teamName != "" {
					if c.Writes, err = writesOf(ctx, board, c.Entry, teamName); err != nil {
						return err
					}
				}
				e, err := board.Correct(ctx, c)
				if err != nil {
					return err
				}
				cli.Note("%s replaces %s.", e.ID, c.Entry)
				run, err := board.Run(ctx, e.Run)
				if err = cmp.Or(a.print(e, "%s", e.ID), err); err != nil {
					return err
				}
				return a.noteReopened(ctx, board, run, teamName)
			})
		},
	}
	cmd.Flags().StringVar(&data, "data", "", "`JSON` in place of all the entry's data")
	cmd.Flags().StringVar(&c.Author, "author", protocol.DefaultAuthor, "who corrects it")
	cmd.Flags().StringVar(&teamName, "team", "", "the run's team, which only a run of the first release needs")
	return cmd
}

// writesOf returns what the named team asks of the role that wrote an entry, or nil if no role of it did.
func writesOf(ctx context.Context, board *bb.Client, id bb.EntryID, teamName string) (*bb.Contract, error) {
	t, err := team.Load(teamName)
	if err != nil {
		return nil, err
	}
	e, err := board.Entry(ctx, id)
	if err != nil || e.Task == 0 {
		return nil, err
	}
	task, err := board.Task(ctx, e.Task)
	return t.Declared.Role(task.Role).Output, err
}

// teamOf returns what to give as --team to go on with a run, or "" if that is not known here.
func (a *app) teamOf(ctx context.Context, board *bb.Client, run bb.Run) string {
	rules, _ := board.Rules(ctx, run.Rules) // without them, the team is only not known
	origins, _ := origin.Load(a.Dir)
	return teamFor(origins.Of(run), rules)
}

// teamFor returns the file or built-in team that a run was started with, or "" if that is not known.
func teamFor(o origin.Origin, rules bb.Rules) string {
	if t, err := team.BuiltIn(rules.Team); o.Team == "" && err == nil && t.Declared.File == rules.File {
		return rules.Team
	}
	return shortPath(o.Team)
}
