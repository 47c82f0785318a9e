package main

import (
	"context"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

const (
	// The shell is frozen during completion, so we return what we have by this time.
	completionTimeout = 2 * time.Second
	maxCompletions    = 50
)

// recentRecords limits completion to the newest records.
var recentRecords = bb.Filter{Newest: true, Limit: 2000}

// A candidateFunc calls add for each possible completion, newest first.
type candidateFunc func(ctx context.Context, board *bb.Client, typed string, add func(word, about string))

// addCompletion gives every command shell completion, chosen by the names of its flags
// and by the placeholders in its usage line.
func (a *app) addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	boards, runs, ids := a.fromBoard(boardCandidates), a.fromBoard(runCandidates), a.fromBoard(idCandidates)
	flags := map[string]cobra.CompletionFunc{
		"board": boards, "run": runs, "resume": runs, "entry": ids, "parent": ids, "cite": ids, "task": a.fromBoard(taskCandidates),
		"team": cli.CompleteTeams, "from": cli.CompleteTeams, "role": a.completeRoles, "visible-to": a.completeRoles,
		"mcp-board": boards, "mcp-team": cli.CompleteTeams,
		"tokenizer": cobra.FixedCompletions([]string{"o200k_base", "cl100k_base"}, cobra.ShellCompDirectiveNoFileComp),
	}
	args := map[string]cobra.CompletionFunc{"RUN": runs, "ID": ids, "RUN|TASK": ids, "TASK": a.fromBoard(taskCandidates), "FILE": cli.CompleteFiles, "PATH": cli.CompleteFiles}

	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  coordinator help trace"
			continue
		case "completion":
			cmd.Example = "  source <(coordinator completion bash)"
			for _, shell := range cmd.Commands() {
				shell.Example = "  coordinator completion " + shell.Name()
			}
			continue
		}
		cmd.Flags().VisitAll(func(f *pflag.Flag) {
			if complete := flags[f.Name]; complete != nil {
				_ = cmd.RegisterFlagCompletionFunc(f.Name, complete) // fails if the flag already has one
			}
		})
		if cmd.ValidArgsFunction != nil {
			continue
		}
		cmd.ValidArgsFunction = cobra.NoFileCompletions
		for word := range strings.FieldsSeq(cmd.Use) {
			if complete := args[strings.Trim(word, "[].")]; complete != nil {
				cmd.ValidArgsFunction = complete
				break
			}
		}
	}
}

// fromBoard completes a word from the board, if there is one. It hides errors, which
// would be printed in the middle of the command line.
func (a *app) fromBoard(candidates candidateFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		if !a.lacksBoard() {
			_ = a.connect(ctx, zap.NewNop(), completionTimeout, func(ctx context.Context, board *bb.Client) error {
				candidates(ctx, board, typed, func(word, about string) {
					if strings.HasPrefix(word, typed) {
						words = append(words, cobra.CompletionWithDesc(word, cli.OneLine(about, 60)))
					}
				})
				return nil
			})
		}
		return words[:min(len(words), maxCompletions)], cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
	}
}

// untilError yields records up to the first error.
func untilError[T any](records iter.Seq2[T, error]) iter.Seq[T] {
	return func(yield func(T) bool) {
		for record, err := range records {
			if err != nil || !yield(record) {
				return
			}
		}
	}
}

func boardCandidates(ctx context.Context, board *bb.Client, _ string, add func(word, about string)) {
	boards, _ := board.Boards(ctx)
	slices.SortStableFunc(boards, func(a, b bb.Board) int { return b.Updated.Compare(a.Updated) })
	for _, b := range boards {
		add(b.Name, cli.Count(b.Entries, "entry"))
	}
}

func runCandidates(ctx context.Context, board *bb.Client, _ string, add func(word, about string)) {
	for run := range untilError(board.Runs(ctx, recentRecords)) {
		add(run.ID.String(), "run of "+run.Team+", "+string(run.State))
	}
}

func taskCandidates(ctx context.Context, board *bb.Client, _ string, add func(word, about string)) {
	for t := range untilError(board.Tasks(ctx, recentRecords)) {
		add(t.ID.String(), t.Role+", "+string(t.State))
	}
}

// idCandidates lists runs until the first letter typed selects tasks, calls or entries.
func idCandidates(ctx context.Context, board *bb.Client, typed string, add func(word, about string)) {
	switch {
	case typed == "":
		runCandidates(ctx, board, typed, add)
	case typed[0] == 't':
		taskCandidates(ctx, board, typed, add)
	case typed[0] == 'c':
		for c := range untilError(board.Calls(ctx, recentRecords)) {
			add(c.ID.String(), c.Role+", "+c.Purpose)
		}
	case typed[0] == 'e':
		for e := range untilError(board.Entries(ctx, recentRecords)) {
			add(e.ID.String(), e.Kind+": "+e.Text[:min(len(e.Text), 256)])
		}
	}
}

// completeRoles offers the roles of --team, or else those of every team on the board.
func (a *app) completeRoles(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if cmd.Flags().Changed("team") {
		return cli.CompleteRoles(cmd, args, typed)
	}
	return a.fromBoard(func(ctx context.Context, board *bb.Client, _ string, add func(word, about string)) {
		var digests []string
		boards, _ := board.Boards(ctx)
		for _, b := range boards {
			digests = append(digests, b.Rules)
		}
		for run := range untilError(board.Runs(ctx, recentRecords)) {
			digests = append(digests, run.Rules)
		}
		slices.Sort(digests)
		offered := map[string]bool{}
		for _, digest := range slices.Compact(digests) {
			rules, _ := board.Rules(ctx, digest)
			for _, role := range rules.Roles {
				if !offered[role.Name] {
					offered[role.Name] = true
					add(role.Name, "of team "+rules.Team)
				}
			}
		}
	})(cmd, args, typed)
}
