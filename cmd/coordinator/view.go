package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/surface/cli"
	"github.com/chilpan/chilpan/roles"
)

func (a *app) view() *cobra.Command {
	var (
		q          = bb.Query{As: &bb.Reader{}}
		o          roles.SelectOptions
		file, team string
	)
	cmd := &cobra.Command{
		Use:   "view --board B --budget N QUERY",
		Short: "Show the sources that a query would get, or the prompt that a role would",
		Long: `Show the sources that a query would get within a budget. With --team T --role R ID
and no --board, show the whole prompt that the role would get now for that entry.
Neither calls a chat model.`,
		Example: `  coordinator view --board handbook --budget 2000 "When does a lease end?"
  coordinator view --team research --role researcher e12`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if q.Board == "" {
				return a.preview(cmd, team, q.As.Role, args)
			}
			queries, err := viewQueries(file, args)
			if err != nil {
				return err
			}
			if o.Budget < 0 {
				return bb.ErrInvalid.With("--budget must not be negative")
			}
			if team != "" {
				if o.Team, err = roles.Load(team); err != nil {
					return err
				}
				if !o.Team.Embeds() {
					cli.Note("Team %s has no embeddings, so the search is by words alone.", o.Team.Rules().Team)
				}
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				for _, q.Text = range queries {
					view, err := roles.Select(ctx, board, q, o)
					if err == nil {
						err = a.printView(view, q.Text, o.Budget, file != "")
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	queryFlags(cmd, &q, q.As)
	cmd.Flags().IntVar(&o.Budget, "budget", 4000, "tokens that the sources may take")
	cmd.Flags().StringVar(&file, "queries", "", "a `file` with one query a line, in place of QUERY")
	cmd.Flags().StringVar(&o.Tokenizer, "tokenizer", "o200k_base", "o200k_base or cl100k_base")
	cmd.Flags().StringVar(&team, "team", "", "the team of --role; with --board, search with its embeddings too")
	return cmd
}

func viewQueries(file string, args []string) ([]string, error) {
	if (file == "") == (len(args) == 0) {
		return nil, bb.ErrInvalid.With("give either a query or --queries FILE")
	}
	if file == "" {
		return []string{strings.Join(args, " ")}, nil
	}
	text, err := documents.ReadText(file)
	var queries []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			queries = append(queries, line)
		}
	}
	return queries, err
}

func (a *app) printView(view roles.Selection, query string, budget int, oneOfMany bool) error {
	if a.json {
		return printJSON(view)
	}
	if oneOfMany {
		view.Text = "# " + query + "\n" + view.Text + "\n"
	}
	_, err := os.Stdout.WriteString(cli.Safe(view.Text))
	cli.Note("%d of %d tokens: %d kept, %d left out", view.Tokens, budget, len(view.Included), len(view.Omitted))
	return err
}
