package main

import (
	"context"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/replay"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) view() *cobra.Command {
	var (
		q              = protocol.Query{As: &bb.Reader{}}
		o              view.SelectOptions
		file, teamName string
		encoding       documents.Encoding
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
				return a.preview(cmd, teamName, q.As.Role, args)
			}
			queries, err := viewQueries(file, encoding, args)
			if err != nil {
				return err
			}
			if o.Budget < 0 {
				return bb.ErrInvalid.With("--budget must not be negative")
			}
			if teamName != "" {
				if o.Team, err = team.Load(teamName); err != nil {
					return err
				}
				if !o.Team.Embeds() {
					cli.Note("Team %s has no embeddings, so the search is by words alone.", o.Team.Rules().Team)
				}
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				for _, q.Text = range queries {
					s, err := view.Select(ctx, board, q, o)
					if err == nil {
						err = a.printView(s, q.Text, o.Budget, file != "")
					}
					if err != nil {
						return err
					}
				}
				return nil
			})
		},
	}
	queryFlags(cmd, &q.Board, &q.Kinds, q.As)
	cmd.Flags().IntVar(&o.Budget, "budget", 4000, "tokens that the sources may take")
	cmd.Flags().StringVar(&file, "queries", "", "a `file` with one query a line, in place of QUERY")
	encodingFlag(cmd, &encoding, "--queries")
	cmd.Flags().StringVar(&o.Tokenizer, "tokenizer", "o200k_base", "o200k_base or cl100k_base")
	cmd.Flags().StringVar(&teamName, "team", "", "the team of --role; with --board, search with its embeddings too")
	return cmd
}

func viewQueries(file string, encoding documents.Encoding, args []string) ([]string, error) {
	if (file == "") == (len(args) == 0) {
		return nil, bb.ErrInvalid.With("give either a query or --queries FILE")
	}
	if file == "" {
		return []string{strings.Join(args, " ")}, nil
	}
	text, err := documents.ReadText(file, encoding)
	var queries []string
	for line := range strings.Lines(text) {
		if line = strings.TrimSpace(line); line != "" {
			queries = append(queries, line)
		}
	}
	return queries, err
}

func (a *app) printView(s view.Selection, query string, budget int, oneOfMany bool) error {
	if a.json {
		return printJSON(s)
	}
	if oneOfMany {
		s.Text = "# " + query + "\n" + s.Text + "\n"
	}
	_, err := os.Stdout.WriteString(cli.Safe(s.Text))
	cli.Note("%d of %d tokens: %d kept, %d left out", s.Tokens, budget, len(s.Included), len(s.Omitted))
	return err
}

// preview implements "view --team T --role R ID".
func (a *app) preview(cmd *cobra.Command, teamName, role string, args []string) error {
	var entry bb.EntryID
	if teamName == "" || role == "" || len(args) != 1 {
		return bb.ErrInvalid.With("give either --board B and a query, or --team T --role R and the id of an entry")
	}
	if err := entry.UnmarshalText([]byte(args[0])); err != nil {
		return err
	}
	t, err := team.Load(teamName)
	if err != nil {
		return err
	}
	return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
		r, err := replay.Preview(ctx, board, t, role, entry)
		if err != nil {
			return err
		}
		prompt := llm.FormatRequest(r.Request)
		err = a.print(struct {
			view.Selection
			Budget  int            `json:"budget"`
			Layers  map[string]int `json:"layers"`
			Notes   []string       `json:"notes,omitempty"`
			Request string         `json:"request"`
		}{view.Selection{Text: prompt, Tokens: r.Tokens, Included: r.Included, Omitted: r.Omitted}, r.Budget, r.Layers, r.Notes, r.Request}, "%s", prompt)
		cli.Note("%d tokens, and %d for the reply, of %d: %d kept, %d left out", r.Tokens, r.Layers["reply"], r.Budget, len(r.Included), len(r.Omitted))
		for _, note := range r.Notes {
			cli.Note("Note: %s", note)
		}
		return err
	})
}
