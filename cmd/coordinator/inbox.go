package main

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// shownInputs is how many of its inputs an ask quotes. The rest are only named.
const shownInputs = 20

var askColumns = columns[bb.Ask]{
	[]string{"TASK", "RUN", "ROLE", "REASON", "SINCE", "ASKS"},
	func(a bb.Ask) []any { return []any{a.ID, a.Run, a.Role, a.Reason, clock(a.Since), gist(a)} },
}

func (a *app) inbox() *cobra.Command {
	var f bb.Filter
	cmd := &cobra.Command{
		Use:     "inbox [TASK]",
		Short:   "List what waits for a person, or show one item whole",
		Example: "  coordinator inbox\n  coordinator inbox --run e7 --json\n  coordinator inbox t9",
		Args:    cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return list(a, cmd, f, askColumns, func(board *bb.Client, ctx context.Context, f bb.Filter) iter.Seq2[bb.Ask, error] {
					return each(board.Inbox(ctx, f))
				})
			}
			var id bb.TaskID
			if err := id.UnmarshalText([]byte(args[0])); err != nil {
				return err
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				ask, err := findAsk(ctx, board, id)
				if err != nil {
					return err
				}
				text, err := describeAsk(ctx, board, ask)
				if err != nil {
					return err
				}
				return a.print(ask, "%s\n\nReply with: %s", text, a.replyCommand(ask))
			})
		},
	}
	filterFlags(cmd, &f)
	return cmd
}

func findAsk(ctx context.Context, board *bb.Client, id bb.TaskID) (bb.Ask, error) {
	t, err := board.Task(ctx, id)
	if err != nil {
		return bb.Ask{}, err
	}
	asks, err := board.Inbox(ctx, bb.Filter{Run: t.Run})
	if err != nil {
		return bb.Ask{}, err
	}
	if i := slices.IndexFunc(asks, func(a bb.Ask) bool { return a.ID == id }); i >= 0 {
		return asks[i], nil
	}
	return bb.Ask{}, bb.ErrNotFound.With("task %s is not in the inbox; it is %s", id, t.State)
}

// gist is an ask in a line. Arguments are escaped, not stripped: a person must see all that they approve.
func gist(a bb.Ask) string {
	switch a.Reason {
	case bb.AskApproval:
		return a.Tool + " " + string(cli.SafeJSON(a.Arguments))
	case bb.AskPerson:
		return fmt.Sprintf("%s (%s %s: %s)", a.Text, a.Entry.Kind, a.Entry.ID, cli.OneLine(a.Entry.Content(), 200))
	}
	return a.Text
}

// describeAsk is all that a person needs in order to reply.
func describeAsk(ctx context.Context, board *bb.Client, a bb.Ask) (string, error) {
	var b strings.Builder
	quote := func(e bb.Entry) {
		fmt.Fprintf(&b, "[%s] %s\n  │ %s\n\n", e.ID, e.Kind, strings.ReplaceAll(e.Content(), "\n", "\n  │ "))
	}
	for _, id := range a.Inputs[:min(len(a.Inputs), shownInputs)] {
		e, err := board.Entry(ctx, id)
		if err != nil {
			return "", err
		}
		quote(e)
	}
	if len(a.Inputs) > shownInputs {
		fmt.Fprintf(&b, "Further inputs: %s\n\n", joined(a.Inputs[shownInputs:]))
	}
	quote(a.Entry)
	switch a.Reason {
	case bb.AskApproval:
		fmt.Fprintf(&b, "%s %s wants to call: %s", a.ID, a.Role, gist(a))
	case bb.AskEscalation:
		fmt.Fprintf(&b, "%s %s cannot go on: %s", a.ID, a.Role, cli.OneLine(a.Text, 0))
	default:
		fmt.Fprintf(&b, "%s %s asks you: %s", a.ID, a.Role, a.Text)
	}
	if a.Schema != nil {
		fmt.Fprintf(&b, "\nIt needs JSON data that satisfies: %s", a.Schema)
	}
	return b.String(), nil
}

func (a *app) replyCommand(ask bb.Ask) string {
	command := a.CommandLine("coordinator", "reply", ask.ID.String())
	switch {
	case ask.Reason == bb.AskApproval:
		return fmt.Sprintf("%s --token %d --approve (or --refuse)", command, ask.Token)
	case ask.Schema != nil:
		return command + " --data JSON TEXT"
	}
	return command + " TEXT"
}
