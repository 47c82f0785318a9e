package main

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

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
gets another go with the reply among its inputs. A tool call needs --approve or --refuse.`,
		Example: `  coordinator reply t9 "Use the 2025 price list."
  coordinator reply t4 --approve
  coordinator reply t4 --refuse "Refunds above 100 need a manager."`,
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
				}
				if err := a.print(t, "task %s is %s", t.ID, state); err != nil {
					return err
				}
				return a.sayHowToGoOn(ctx, board, t.Run, "FILE")
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&approve, "approve", false, "let the tool call run")
	flags.BoolVar(&refuse, "refuse", false, "refuse the tool call, with TEXT as the reason; or dismiss an escalation")
	flags.StringVar(&data, "data", "", "`JSON` to go with the text")
	flags.Uint64Var(&r.Token, "token", 0, "reply only if the task still asks what the inbox showed with this token")
	flags.StringVar(&r.Author, "author", protocol.DefaultAuthor, "who replies")
	cmd.MarkFlagsMutuallyExclusive("approve", "refuse")
	return cmd
}

// sayHowToGoOn tells where a reply or a retry has left a run, unless an agent is there to carry it on.
func (a *app) sayHowToGoOn(ctx context.Context, board *bb.Client, id bb.EntryID, teamFile string) error {
	run, err := board.Run(ctx, id)
	if err != nil {
		return err
	}
	if run.State != bb.RunRunning {
		cli.Note("run %s is %s: %s", run.ID, run.State, run.Reason)
		return nil
	}
	resume := []string{"coordinator", "run", "--team", teamFile, "--resume", id.String()}
	paths, err := runs.PathsToPost(ctx, board, run)
	if err != nil {
		return err
	}
	if paths != nil { // no agent posts items
		for _, path := range paths {
			resume = append(resume, "--each", path)
		}
		cli.Note("It has items still to post. From the folder where it started, and with the same input, run:\n  %s", a.CommandLine(resume...))
		return nil
	}
	agents, err := board.Agents(ctx)
	if err == nil && !protocol.CanLease(agents, bb.Task{Team: run.Team, Run: id}) {
		cli.Note("No agent of team %s is running. Finish the run with:\n  %s", run.Team, a.CommandLine(resume...))
	}
	return err
}
