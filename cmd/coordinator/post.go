package main

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) post() *cobra.Command {
	var (
		w       bb.Write
		version int
		data    string
		cites   []string
	)
	cmd := &cobra.Command{
		Use:   "post --board B --kind K TEXT",
		Short: "Write an entry",
		Long:  `Write an entry and print its id. With "-" as TEXT, the text is standard input.`,
		Example: `  coordinator post --board notes --kind fact --key owner "Billing belongs to the payments team."
  coordinator post --board notes --kind fact --key owner --if-version 1 "Billing belongs to finance."`,
		Args: oneText("the text"),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if w.Text, err = textArg(cmd.Context(), args); err != nil {
				return err
			}
			w.Data = json.RawMessage(data)
			if cmd.Flags().Changed("if-version") {
				if w.IfVersion = &version; w.Key == "" {
					return bb.ErrInvalid.With("--if-version needs a key; give --key")
				}
			}
			w.Cites = make([]bb.EntryID, len(cites))
			for i, cite := range cites {
				if err := w.Cites[i].UnmarshalText([]byte(cite)); err != nil {
					return err
				}
			}
			if err := cmp.Or(bb.CheckName("board", w.Board), w.Validate(), contract.CheckPost(w.Entry)); err != nil {
				return err
			}
			return a.write(cmd, func(ctx context.Context, board *bb.Client) error {
				e, err := board.Post(ctx, w)
				if err != nil {
					return err
				}
				if e.Run == e.ID {
					cli.Note("It is the first entry of a run; see: %s", a.CommandLine("coordinator", "tasks", "--run", e.ID.String()))
				}
				return a.print(e, "%s", e.ID)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&w.Board, "board", "", "the board, which is made if it is new")
	flags.StringVar(&w.Kind, "kind", "", "what sort of entry it is")
	flags.StringVar(&w.Key, "key", "", "a name; writing it again makes a new version")
	flags.IntVar(&version, "if-version", 0, "write only if the key is at this version; 0 means only if it is new")
	flags.Var(boundFlag{&w.Scope}, "scope", "keep it from tasks in other scopes")
	flags.StringVar(&data, "data", "", "`JSON` to go with the text")
	flags.BoolVar(&w.Pinned, "pin", false, "put it in every view that may see it")
	flags.StringSliceVar(&w.VisibleTo, "visible-to", nil, "show it only to this `role`; may be repeated")
	flags.Var(entryFlag{&w.Parent}, "parent", "put it beneath this entry")
	flags.StringSliceVar(&cites, "cite", nil, "an `entry` that it rests on or corrects; may be repeated")
	flags.StringVar(&w.Author, "author", protocol.DefaultAuthor, "who wrote it")
	flags.StringVar(&w.Title, "title", "", "a title")
	flags.StringVar(&w.Source, "source", "", "where it came from")
	flags.StringSliceVar(&w.Tags, "tag", nil, "a tag; may be repeated")
	requireFlags(cmd, "board", "kind")
	return cmd
}

func (a *app) retract() *cobra.Command {
	var id bb.EntryID
	return &cobra.Command{
		Use:     "retract ID",
		Short:   "Take an entry out of views and search, leaving it in history",
		Example: "  coordinator retract e17",
		Args:    entryArg("an entry, such as e17", &id),
		RunE: a.reading(func(ctx context.Context, board *bb.Client) error {
			e, err := board.Retract(ctx, id)
			if err != nil {
				return err
			}
			if err := a.print(e, "%s is retracted", e.ID); err != nil || e.Run == 0 {
				return err
			}
			return a.noteUnknownOutcomes(ctx, board, e.Run)
		}),
	}
}
