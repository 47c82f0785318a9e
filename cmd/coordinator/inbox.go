package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// shownInputs is how many of its inputs an ask quotes. The rest are only named.
const shownInputs = 20

var askColumns = columns[bb.Ask]{
	[]string{"TASK", "RUN", "ROLE", "REASON", "SINCE", "ASKS"},
	func(a bb.Ask) []any {
		return []any{a.ID, a.Run, a.Role, a.Reason, formatTime(a.Since), onItem(a.Item, laterNote(a)+askSummary(a))}
	},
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
					asks, err := board.Inbox(ctx, f)
					return sliceSeq(asks, cmp.Or(err, a.noteAbandonedActions(ctx, board, f)))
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
				if mayHaveRun(ask) {
					return a.print(ask, "%s\n\n%s", text, a.outcomeChoices(ask))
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

// askSummary puts an ask on one line. Control characters in a tool's arguments are
// escaped, not stripped, because a person must see all that they approve.
func askSummary(a bb.Ask) string {
	call := cli.OneLine(a.Tool, 0) + " " + string(cli.SafeJSON(a.Arguments))
	switch {
	case mayHaveRun(a) && a.RanBeforeUnconfirmed:
		return fmt.Sprintf("another turn may have made this call, in %s: %s", a.RanBefore, call)
	case mayHaveRun(a) && a.RanBefore != 0:
		return fmt.Sprintf("another turn made this call, in %s: %s", a.RanBefore, call)
	case mayHaveRun(a):
		return "this call may have run: " + call
	case a.Reason == bb.AskApproval && a.RanBefore != 0:
		return fmt.Sprintf("again, after %s: %s", a.RanBefore, call)
	case a.Reason == bb.AskApproval:
		return call
	case a.Reason == bb.AskPerson:
		return fmt.Sprintf("%s (%s %s: %s)", a.Text, a.Entry.Kind, a.Entry.ID, cli.OneLine(a.Entry.Content(), 200))
	}
	return a.Text
}

// laterNote starts the line of an ask whose customer has written since, which may have made it moot.
func laterNote(a bb.Ask) string {
	if a.Later == nil {
		return ""
	}
	return fmt.Sprintf("(said since: %s) ", cli.OneLine(a.Later[len(a.Later)-1].Text, 60))
}

// describeAsk returns all that a person needs in order to reply.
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
	if a.MoreLater {
		fmt.Fprintf(&b, "Said since, of which these are the last %d:\n\n", len(a.Later))
	} else if a.Later != nil {
		b.WriteString("Said since:\n\n")
	}
	for _, e := range a.Later {
		quote(e)
	}
	switch {
	case mayHaveRun(a):
		fmt.Fprintf(&b, "%s %s: %s\n%s", a.ID, a.Role, askSummary(a), callFacts(a))
	case a.Reason == bb.AskApproval:
		fmt.Fprintf(&b, "%s %s wants to call: %s", a.ID, a.Role, askSummary(a))
	case a.Reason == bb.AskEscalation:
		fmt.Fprintf(&b, "%s %s cannot go on: %s", a.ID, a.Role, cli.OneLine(a.Text, 0))
	default:
		fmt.Fprintf(&b, "%s %s asks you: %s", a.ID, a.Role, a.Text)
	}
	if a.RanBeforeUnconfirmed {
		fmt.Fprintf(&b, "\nAnother turn started this same call, in %s. Its tool never confirmed that it took effect.", a.RanBefore)
	} else if a.RanBefore != 0 {
		fmt.Fprintf(&b, "\nAnother turn has already made this same call, in %s.", a.RanBefore)
	}
	if a.Item != "" {
		fmt.Fprintf(&b, "\nIts item is %s.", a.Item)
	}
	if !a.Deadline.IsZero() {
		fmt.Fprintf(&b, "\nIts deadline is %s.", formatTime(a.Deadline))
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
	case ask.Reason == bb.AskEscalation:
		return command + " TEXT (or --as-result TEXT, to answer in the role's place)"
	}
	return command + " TEXT"
}

func (a *app) reply() *cobra.Command {
	var (
		r               bb.Reply
		data            string
		approve, refuse bool
	)
	cmd := &cobra.Command{
		Use:   "reply TASK [TEXT]",
		Short: "Answer an item of the inbox",
		Long: `Answer an item of the inbox. With "-" as TEXT, the text is standard input.

For a person's role, the reply is that role's output. For an escalation, the task
is retried with the reply among its inputs. A tool call needs --approve or --refuse.

For a call that may have run already, TEXT alone is its real outcome, which the model
gets as the call's result. --approve runs it again with the same key.

With --as-result, TEXT becomes the role's output: an escalated task is not retried,
and a call that waits for approval is not run.`,
		Example: `  coordinator reply t9 "Use the 2025 price list."
  coordinator reply t9 --as-result "I have sent you a new kettle."
  coordinator reply t4 --approve
  coordinator reply t4 --refuse "Refunds above 100 need a manager."
  coordinator reply t6 "The refund went through as R-1042."`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("give the id of a task in the inbox, such as t9")
			}
			return errors.Join(r.Task.UnmarshalText([]byte(args[0])), oneText("the reply")(cmd, args[1:]))
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if r.Text, err = textArg(cmd.Context(), args[1:]); err != nil {
				return err
			}
			if r.Data = json.RawMessage(data); approve || refuse {
				r.Approve = &approve
			}
			return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
				t, err := board.Reply(ctx, r)
				if err != nil {
					return err
				}
				state := string(t.State)
				if t.Dismissed {
					state = "dismissed"
				} else if t.State == bb.TaskCancelled {
					state = "still cancelled, and your reply is recorded"
				}
				if err := a.print(t, "task %s is %s", t.ID, state); err != nil {
					return err
				}
				return a.printNextStep(ctx, board, t.Run, "")
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&approve, "approve", false, "let the tool call run, or run again")
	flags.BoolVar(&refuse, "refuse", false, "refuse the tool call, with TEXT as the reason; or dismiss an escalation")
	flags.BoolVar(&r.AsResult, "as-result", false, "answer in the role's place, with TEXT as its output")
	flags.StringVar(&data, "data", "", "`JSON` to go with the text")
	flags.Uint64Var(&r.Token, "token", 0, "reply only if the task still asks what the inbox showed with this token")
	flags.StringVar(&r.Author, "author", protocol.DefaultAuthor, "who replies")
	cmd.MarkFlagsMutuallyExclusive("approve", "refuse", "as-result")
	return cmd
}

// printNextStep says how a run stands after a reply or a retry, and how to resume it.
// It prints nothing if an agent will carry the run on.
func (a *app) printNextStep(ctx context.Context, board *bb.Client, id bb.EntryID, teamFile string) error {
	run, err := board.Run(ctx, id)
	if err != nil {
		return err
	}
	if run.State != bb.RunRunning {
		cli.Note("run %s is %s: %s", run.ID, run.State, run.Reason)
		return nil
	}
	paths, err := runs.PathsToPost(ctx, board, run)
	if err != nil {
		return err
	}
	teamFile = cmp.Or(teamFile, a.teamOf(ctx, board, run), "FILE")
	resume := (&runCommand{app: a, teamName: teamFile, each: paths, slots: defaultSlots}).resumeCommand(id)
	if paths != nil { // only the run command posts items, never an agent
		cli.Note("It has items still to post. From the folder where it started, and with the same input, run:\n  %s", resume)
		return nil
	}
	agents, err := board.Agents(ctx)
	if err == nil && !protocol.CanLease(agents, bb.Task{Team: run.Team, Run: id}) {
		cli.Note("No agent of team %s is running. Finish the run with:\n  %s", run.Team, resume)
	}
	return err
}
