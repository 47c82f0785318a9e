package main

import (
	"context"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/explain"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func (a *app) show() *cobra.Command {
	var (
		request, reply, all bool
		about               bb.EntryID
	)
	cmd := &cobra.Command{
		Use:   "show ID",
		Short: "Show an entry (e17), a task (t9) or a call's receipt (c5)",
		Long: `Show an entry (e17), a task (t9) or a call's receipt (c5).

A receipt has the budget by layer, and each entry that was kept, cut or left out.
With --entry it says why the call did not see that entry, wherever it is.`,
		Example: "  coordinator show e17\n  coordinator show c5\n  coordinator show c5 --entry e12\n  coordinator show c5 --request",
		Args:    oneID("an entry (e17), a task (t9) or a call (c5)"),
		RunE: func(cmd *cobra.Command, args []string) error {
			var (
				id    = []byte(args[0])
				entry bb.EntryID
				task  bb.TaskID
				call  bb.CallID
			)
			switch {
			case call.UnmarshalText(id) == nil && cmd.Flags().Changed("entry"):
				return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
					s, err := explain.WhyNotSeen(ctx, board, call, about)
					if err != nil {
						return err
					}
					return a.printCause(s, s.Cause)
				})
			case call.UnmarshalText(id) == nil:
				return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
					r, err := board.Receipt(ctx, call)
					switch {
					case err != nil:
						return err
					case r.Pruned && (request || reply):
						return bb.ErrNotFound.With("the receipt of %s has been %s", call, protocol.Fate(r))
					case r.Pruned:
						return a.print(r, "%s is %s and was charged %d tokens; its receipt has been %s", call, r.State, r.Usage.Tokens(), protocol.Fate(r))
					case request:
						return printBody(r.Request)
					case reply:
						return printBody(r.Reply)
					}
					return a.showReceipt(ctx, board, r, all)
				})
			case request || reply:
				return bb.ErrInvalid.With("--request and --reply need the id of a call, such as c5")
			case all || cmd.Flags().Changed("entry"):
				return bb.ErrInvalid.With("--entry and --all need the id of a call, such as c5")
			case entry.UnmarshalText(id) == nil:
				return a.read(cmd, func(ctx context.Context, board *bb.Client) error { return a.showEntry(ctx, board, entry) })
			case task.UnmarshalText(id) == nil:
				return a.read(cmd, func(ctx context.Context, board *bb.Client) error { return a.showTask(ctx, board, task) })
			}
			return bb.ErrInvalid.With("%.40q is not the id of an entry (e17), a task (t9) or a call (c5)", args[0])
		},
	}
	cmd.Flags().BoolVar(&request, "request", false, "print the exact body that a call sent")
	cmd.Flags().BoolVar(&reply, "reply", false, "print the exact body that a call received")
	cmd.Flags().Var(entryFlag{&about}, "entry", "say why a call did not see this entry")
	cmd.Flags().BoolVar(&all, "all", false, "list all that a call left out, not only the best")
	cmd.MarkFlagsMutuallyExclusive("request", "reply", "entry", "all")
	return cmd
}

// printBody writes body byte for byte, except that it is made safe for a terminal.
func printBody(body string) error {
	if cli.Width(os.Stdout) > 0 {
		return printText("%s", body)
	}
	_, err := os.Stdout.WriteString(body)
	return err
}

func (a *app) showEntry(ctx context.Context, board *bb.Client, id bb.EntryID) error {
	e, err := runs.EntryOf(ctx, board, id)
	if err != nil {
		return err
	}
	if run, err := board.Run(ctx, id); err == nil && run.Result != 0 { // the first entry stands for its run
		if e.Stale, err = board.StaleSources(ctx, run.Result); err != nil {
			return err
		}
	}
	e.Stale = append(e.Stale, a.staleFilesOf(ctx, board, e.Run, id)...)
	state := entryStatus(e.Entry)
	if len(e.Stale) > 0 {
		state = strings.TrimPrefix(state+", stale", ", ")
	}
	var confidence string
	if e.Confidence != nil {
		confidence = fmt.Sprint(*e.Confidence)
	}
	return a.print(e, "%s\n%s\n\n%s", formatFields(
		"entry", e.ID.String(), "state", state, "kind", e.Kind, "board", e.Board, "scope", e.Scope,
		"key", e.Key, "version", blankIfZero(e.Version), "author", e.Author, "time", formatTime(e.Time),
		"run", blankIfZero(e.Run), "task", blankIfZero(e.Task), "parent", blankIfZero(e.Parent), "cites", joined(e.Cites), "corrects", blankIfZero(e.Corrects),
		"source", e.Place(), "title", e.Title, "tags", joined(e.Tags), "confidence", confidence,
		"pinned", blankIfZero(e.Pinned), "visible to", joined(e.VisibleTo), "system", blankIfZero(e.System), "data", string(e.Data),
	), e.Text, a.staleText(e.Stale))
}

func (a *app) showTask(ctx context.Context, board *bb.Client, id bb.TaskID) error {
	t, err := board.Task(ctx, id)
	if err != nil {
		return err
	}
	item, err := itemOfTask(ctx, board, t)
	if err != nil {
		return err
	}
	version := t.File
	if version != "" {
		run, err := board.Run(ctx, t.Run)
		if err != nil {
			return err
		}
		rules, err := board.Rules(ctx, run.Rules)
		if err != nil {
			return err
		}
		if rules.File != "" && rules.File != version {
			version += ", not its run's " + rules.File
		}
	}
	return a.print(t, "%s", formatFields(
		"task", t.ID.String(), "state", string(t.State), "reason", t.Reason, "delay", t.Delay, "role", t.Role, "on", t.Entry.String(), "item", item,
		"run", t.Run.String(), "board", t.Board, "waits for", blankIfZero(t.WaitsFor), "attempts", fmt.Sprint(t.Attempts),
		"agent", t.Agent, "team file", version, "started", formatTime(t.Started), "took", elapsed(t.Started, t.Finished), "outputs", joined(t.Outputs),
	))
}

func (a *app) why() *cobra.Command {
	var (
		role string
		id   bb.EntryID
	)
	cmd := &cobra.Command{
		Use:   "why --role R ID",
		Short: "Say why a role has not run on an entry",
		Long: `Say why a role has not run on an entry, or that it has. The rules are those that
the entry's run started with, or else those of the team attached to its board.`,
		Example: "  coordinator why --role writer e7",
		Args:    entryArg("an entry", &id),
		RunE: a.reading(func(ctx context.Context, board *bb.Client) error {
			w, err := explain.Why(ctx, board, role, id)
			if err != nil {
				return err
			}
			return a.printCause(w, w.Cause)
		}),
	}
	cmd.Flags().StringVar(&role, "role", "", "the role that you expected to run")
	requireFlags(cmd, "role")
	return cmd
}

// printCause prints the answer of "why" or "show --entry".
func (a *app) printCause(answer any, c explain.Cause) error {
	text := cli.Wrap("", c.Text)
	if c.Setting != "" {
		text += "\n" + cli.Wrap("look at: ", c.Setting)
	}
	return a.print(answer, "%s", text)
}
