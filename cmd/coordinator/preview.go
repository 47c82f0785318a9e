package main

import (
	"context"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/surface/cli"
	"github.com/chilpan/chilpan/roles"
)

// preview is view --team T --role R ID.
func (a *app) preview(cmd *cobra.Command, teamName, role string, args []string) error {
	var entry bb.EntryID
	if teamName == "" || role == "" || len(args) != 1 {
		return bb.ErrInvalid.With("give either --board B and a query, or --team T --role R and the id of an entry")
	}
	if err := entry.UnmarshalText([]byte(args[0])); err != nil {
		return err
	}
	team, err := roles.Load(teamName)
	if err != nil {
		return err
	}
	return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
		r, err := team.Preview(ctx, board, role, entry)
		if err != nil {
			return err
		}
		prompt := llm.Transcribe(r.Request)
		err = a.print(struct {
			roles.Selection
			Budget  int            `json:"budget"`
			Layers  map[string]int `json:"layers"`
			Notes   []string       `json:"notes,omitempty"`
			Request string         `json:"request"`
		}{roles.Selection{Text: prompt, Tokens: r.Tokens, Included: r.Included, Omitted: r.Omitted}, r.Budget, r.Layers, r.Notes, r.Request}, "%s", prompt)
		cli.Note("%d tokens, and %d for the reply, of %d: %d kept, %d left out", r.Tokens, r.Layers["reply"], r.Budget, len(r.Included), len(r.Omitted))
		for _, note := range r.Notes {
			cli.Note("Note: %s", note)
		}
		return err
	})
}
