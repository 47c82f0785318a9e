package main

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// columns describes the table for one type of record.
type columns[T any] struct {
	header []string
	cells  func(T) []any
}

// A fetchFunc fetches the records of a list.
type fetchFunc[T any] func(*bb.Client, context.Context, bb.Filter) iter.Seq2[T, error]

// list prints records, as a table or one object a line.
func list[T any](a *app, cmd *cobra.Command, f bb.Filter, c columns[T], fetch fetchFunc[T]) error {
	switch {
	case f.Limit < 0:
		return errNegativeLimit
	case a.lacksBoard() && f.Board == "" && f.Run == 0:
		cli.Note("There is no board in %s yet.", a.Dir)
		return nil
	}
	return a.read(cmd, func(ctx context.Context, board *bb.Client) error {
		table, found := cli.NewTable(c.header...), false
		for record, err := range fetch(board, ctx, f) {
			found = true
			if err == nil && a.json {
				err = printJSON(record)
			} else if err == nil {
				err = table.Row(c.cells(record)...)
			}
			if err != nil {
				return err
			}
		}
		if !found && !a.json {
			cli.Note("None found.")
		}
		return table.Flush()
	})
}

// sliceSeq adapts a call that returns a slice to the iterator that list takes.
func sliceSeq[T any](records []T, err error) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, record := range records {
			if !yield(record, nil) {
				return
			}
		}
	}
}

func (a *app) listCommands() []*cobra.Command {
	return []*cobra.Command{
		unfilteredList(a, "boards", "List boards", boardColumns, (*bb.Client).Boards),
		filteredList(a, "runs", "List runs and how they ended", runColumns, (*bb.Client).Runs),
		filteredList(a, "tasks", "List tasks", taskColumns, func(board *bb.Client, ctx context.Context, f bb.Filter) iter.Seq2[listedTask, error] {
			return listTasks(ctx, board, f)
		}),
		filteredList(a, "calls", "List model calls", callColumns, (*bb.Client).Calls),
		unfilteredList(a, "agents", "List the agents that are connected", agentColumns, (*bb.Client).Agents),
	}
}

// filteredList returns a list command that takes --board, --run and --limit.
func filteredList[T any](a *app, name, short string, c columns[T], fetch fetchFunc[T]) *cobra.Command {
	var f bb.Filter
	cmd := &cobra.Command{
		Use:     name,
		Short:   short,
		Example: fmt.Sprintf("  coordinator %s\n  coordinator %[1]s --run e7 --json", name),
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return list(a, cmd, f, c, fetch) },
	}
	filterFlags(cmd, &f)
	return cmd
}

// unfilteredList returns a list command with no flags of its own.
func unfilteredList[T any](a *app, name, short string, c columns[T], fetch func(*bb.Client, context.Context) ([]T, error)) *cobra.Command {
	return &cobra.Command{
		Use:     name,
		Short:   short,
		Example: "  coordinator " + name,
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, bb.Filter{}, c, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[T, error] {
				return sliceSeq(fetch(board, ctx))
			})
		},
	}
}

var boardColumns = columns[bb.Board]{
	[]string{"BOARD", "ENTRIES", "RUNS", "UPDATED", "TEAM"},
	func(b bb.Board) []any { return []any{b.Name, b.Entries, b.Runs, formatTime(b.Updated), b.Team} },
}

var runColumns = columns[bb.Run]{
	[]string{"RUN", "BOARD", "TEAM", "STATE", "TASKS", "TOKENS", "REASON"},
	func(r bb.Run) []any {
		if r.RerunOf != 0 {
			r.Reason = strings.TrimSuffix(fmt.Sprintf("rerun of %s; %s", r.RerunOf, r.Reason), "; ")
		}
		return []any{r.ID, r.Board, r.Team, r.State, r.Tasks, r.Usage.Tokens(), r.Reason}
	},
}

// A listedTask has the place of its item, for the table alone.
type listedTask struct {
	bb.Task
	item string
}

func listTasks(ctx context.Context, board *bb.Client, f bb.Filter) iter.Seq2[listedTask, error] {
	return func(yield func(listedTask, error) bool) {
		for t, err := range withItems(ctx, board, board.Tasks(ctx, f), func(t bb.Task) (bb.EntryID, int) { return t.Entry, len(t.Reason) }) {
			if !yield(listedTask{t.record, t.item}, err) {
				return
			}
		}
	}
}

var taskColumns = columns[listedTask]{
	[]string{"TASK", "RUN", "ROLE", "ON", "STATE", "TRIES", "TOOK", "OUTCOME"},
	func(t listedTask) []any {
		return []any{t.ID, t.Run, t.Role, t.Entry, t.State, t.Attempts, elapsed(t.Started, t.Finished), onItem(t.item, cmp.Or(t.Delay, t.Reason)+joined(t.Outputs))}
	},
}

var callColumns = columns[bb.Call]{
	[]string{"CALL", "TASK", "ROLE", "PURPOSE", "STATE", "PROMPT", "REPLY", "BUDGET", "TOOK", "REASON"},
	func(c bb.Call) []any {
		return []any{c.ID, blankIfZero(c.Task), c.Role, c.Purpose, c.State, c.Usage.PromptTokens, c.Usage.CompletionTokens, c.Budget, elapsed(c.Started, c.Finished), callReason(c)}
	},
}

func callReason(c bb.Call) string {
	if c.Reuses == 0 {
		return c.Reason
	}
	return strings.TrimSuffix(fmt.Sprintf("reuses %s; %s", c.Reuses, c.Reason), "; ")
}

var agentColumns = columns[bb.Agent]{
	[]string{"AGENT", "TEAM", "ROLES", "SLOTS", "STATE", "TASKS", "DELAY"},
	func(a bb.Agent) []any {
		return []any{a.ID, a.Team, joined(a.Roles), a.Slots, a.State, joined(a.Tasks), a.Delay}
	},
}

var entryColumns = columns[bb.Entry]{
	[]string{"ID", "KIND", "FROM", "TEXT"},
	func(e bb.Entry) []any {
		text := e.Content()
		if e.Key != "" && e.Source == "" {
			text = e.Key + ": " + text
		}
		if len(e.VisibleTo) > 0 {
			text = "(only for " + strings.Join(e.VisibleTo, ", ") + ") " + text
		}
		if e.Scope != "" {
			text = "(" + e.Scope + ") " + text
		}
		if status := entryStatus(e); status != "" {
			text = "(" + status + ") " + text
		}
		return []any{e.ID, e.Kind, cmp.Or(e.Author, e.Place()), text}
	},
}

// entryStatus says why an entry is no longer current, if it is not.
func entryStatus(e bb.Entry) string {
	switch {
	case e.Retracted:
		return "retracted"
	case e.ReplacedBy != 0:
		return "replaced by " + e.ReplacedBy.String()
	}
	return ""
}

func (a *app) ls() *cobra.Command {
	var f bb.Filter
	cmd := &cobra.Command{
		Use:     "ls",
		Short:   "List entries, oldest first",
		Example: "  coordinator ls --board notes --kind fact\n  coordinator ls --board notes --key owner --history",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return list(a, cmd, f, entryColumns, (*bb.Client).Entries)
		},
	}
	entryFilterFlags(cmd, &f)
	cmd.Flags().BoolVar(&f.History, "history", false, "replaced and retracted entries too")
	return cmd
}

var hitColumns = columns[bb.Hit]{
	slices.Insert(slices.Clone(entryColumns.header), 1, "SCORE"),
	func(h bb.Hit) []any {
		return slices.Insert(entryColumns.cells(h.Entry), 1, any(fmt.Sprintf("%.2f", h.Score)))
	},
}

func (a *app) search() *cobra.Command {
	var (
		q      bb.Query
		reader bb.Reader
	)
	cmd := &cobra.Command{
		Use:     "search --board B QUERY",
		Short:   "Find the entries that hold a query's words, best first",
		Long:    "Find the entries that hold a query's words, best first. It looks in every scope\nunless --scope or --role puts it where a task would stand.",
		Example: `  coordinator search --board handbook --limit 5 "lease renewal"`,
		Args:    someArgs("the words to search for"),
		RunE: func(cmd *cobra.Command, args []string) error {
			q.Text = strings.Join(args, " ")
			if cmd.Flags().Changed("scope") || cmd.Flags().Changed("role") {
				q.As = &reader
			}
			return list(a, cmd, bb.Filter{Board: q.Board, Limit: q.Limit}, hitColumns, func(board *bb.Client, ctx context.Context, _ bb.Filter) iter.Seq2[bb.Hit, error] {
				return board.Hits(ctx, q)
			})
		},
	}
	queryFlags(cmd, &q.Board, &q.Kinds, &reader)
	cmd.Flags().IntVar(&q.Limit, "limit", 0, "stop after this many")
	requireFlags(cmd, "board")
	return cmd
}

func queryFlags(cmd *cobra.Command, board *string, kinds *[]string, reader *bb.Reader) {
	cmd.Flags().StringVar(board, "board", "", "the board to read")
	cmd.Flags().StringSliceVar(kinds, "kind", nil, "only this kind; may be repeated")
	cmd.Flags().StringVar(&reader.Scope, "scope", "", "read as a task in this scope")
	cmd.Flags().StringVar(&reader.Role, "role", "", "read as this role")
}
