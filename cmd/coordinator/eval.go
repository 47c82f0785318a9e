package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/eval"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// minRecallBudget is the budget at which --min-recall applies, unless --budget is given.
const minRecallBudget = 2000

// An evalCommand holds the flags of "coordinator eval".
type evalCommand struct {
	*app
	options                      eval.Options
	entries, questions, teamName string
	judgeTeam                    string
	encoding                     documents.Encoding
	skip, limit                  int
	minRecall                    float64
}

func (a *app) eval() *cobra.Command {
	e := &evalCommand{app: a}
	cmd := &cobra.Command{
		Use:   "eval PATH...",
		Short: "Measure how much evidence reaches a view, and how well a team answers",
		Long: `Measure how much labelled evidence reaches a view, and how well a team answers.

Each PATH is a folder with questions.jsonl and either entries.jsonl or a folder docs,
or a folder of such folders. A question is one line, whose evidence is entry keys,
file:line ranges or quoted text:

  {"question": "How long do refunds take?", "evidence": ["billing.md:7-9"], "answers": ["five days"]}

It works on a temporary board and never touches yours.`,
		Example: `  coordinator eval labelled --budget 2000 --min-recall 85
  coordinator eval --entries docs --questions questions.jsonl --team research --limit 20 --vary
  coordinator eval labelled --team team.yaml --compare --judge --resume answers.jsonl`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			if cmd.Flags().Changed("min-recall") && !cmd.Flags().Changed("budget") {
				e.options.Budgets = []int{minRecallBudget}
			}
			sets, err := e.prepare(cmd.Context(), paths)
			if err != nil {
				return err
			}
			report, err := e.measure(cmd.Context(), sets)
			if err != nil {
				return err
			}
			if err := e.printReport(report); err != nil {
				return err
			}
			return e.checkReport(report)
		},
	}
	flags, o := cmd.Flags(), &e.options
	flags.StringVar(&e.entries, "entries", "", "a .jsonl file, a document or a folder of them, in place of PATH")
	flags.StringVar(&e.questions, "questions", "", "the `file` of questions about --entries")
	flags.IntSliceVar(&o.Budgets, "budget", []int{500, 1000, minRecallBudget, 4000}, "`tokens` that the sources may take; a list with commas")
	flags.StringVar(&o.Tokenizer, "tokenizer", "o200k_base", "o200k_base or cl100k_base")
	flags.Float64Var(&e.minRecall, "min-recall", 0, "exit 1 if a PATH is under this `percent` at any budget, by default 2000")
	flags.IntVar(&e.limit, "limit", 0, "ask this many questions of each PATH, the same ones every time")
	flags.IntVar(&e.skip, "skip", 0, "pass over this many questions of each PATH, in the order that --limit takes them")
	flags.BoolVar(&o.ByCategory, "by-category", false, "also report each category of question")
	flags.StringVar(&e.teamName, "team", "", "run this team on each question, and search with its embeddings too")
	flags.BoolVar(&o.RecallOnly, "recall-only", false, "use the team's embeddings, but do not run it")
	flags.BoolVar(&o.Compare, "compare", false, "also ask the team's model in a bare prompt, with the team's passages and with plain BM25's")
	flags.BoolVar(&o.Judge, "judge", false, "have a model judge each answer, by default the team's")
	flags.StringVar(&o.JudgeModel, "judge-model", "", "judge with the model of this `name`, at the same endpoint")
	flags.StringVar(&e.judgeTeam, "judge-team", "", "judge with the model and endpoint of this `team`")
	flags.StringVar(&o.Resume, "resume", "", "keep answers and verdicts in this `file`, and ask only for those that it lacks")
	flags.BoolVar(&o.Vary, "vary", false, "also try other chunk sizes and, with a team, source formats and positions")
	flags.IntVar(&o.Slots, "slots", defaultSlots, "the team's tasks to work at once")
	encodingFlag(cmd, &e.encoding, "the entries' text files")
	cmd.MarkFlagsRequiredTogether("entries", "questions")
	return cmd
}

// prepare reads and checks all the input.
func (e *evalCommand) prepare(ctx context.Context, paths []string) (sets []eval.Set, err error) {
	o := &e.options
	o.Budgets = slices.Compact(slices.Sorted(slices.Values(o.Budgets)))
	o.Judge = o.Judge || o.JudgeModel != "" || e.judgeTeam != ""
	switch {
	case (len(paths) == 0) == (e.entries == ""):
		return nil, bb.ErrInvalid.With("give either a folder with entries.jsonl and questions.jsonl, or --entries and --questions")
	case len(o.Budgets) == 0 || o.Budgets[0] < 1 || o.Slots < 1:
		return nil, bb.ErrInvalid.With("--budget and --slots must be at least 1")
	case e.limit < 0:
		return nil, errNegativeLimit
	case e.skip < 0:
		return nil, bb.ErrInvalid.With("--skip cannot be negative")
	case (o.Compare || o.Judge || o.Resume != "") && (e.teamName == "" || o.RecallOnly):
		return nil, bb.ErrInvalid.With("--compare, --judge and --resume are about a team's answers; give --team, and not --recall-only")
	case e.minRecall != 0 && !(e.minRecall >= 1 && e.minRecall <= 100):
		return nil, bb.ErrInvalid.With("--min-recall is a percentage from 1 to 100, such as 85, not %v", e.minRecall)
	case e.teamName != "":
		if err := e.loadTeams(); err != nil {
			return nil, err
		}
	}
	for _, path := range paths {
		set, err := eval.Find(ctx, path, e.encoding)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	if e.entries != "" {
		set, err := eval.Open(ctx, e.entries, e.questions, e.encoding)
		return []eval.Set{set}, err
	}
	return sets, nil
}

// loadTeams gives models longer to answer than they have elsewhere, unless the user has said
// how long: an evaluation measures what a model says, and a local one is slow.
func (e *evalCommand) loadTeams() (err error) {
	const variable, patient = "CHILPAN_TIMEOUT", "15m"
	if err := os.Setenv(variable, cmp.Or(os.Getenv(variable), patient)); err != nil {
		return err
	}
	if e.options.Team, err = team.Load(e.teamName); err == nil && e.judgeTeam != "" {
		e.options.JudgeTeam, err = team.Load(e.judgeTeam)
	}
	return err
}

func (e *evalCommand) measure(ctx context.Context, sets []eval.Set) (_ eval.Report, err error) {
	for _, set := range sets {
		if err := set.Sample(e.skip, e.limit); err != nil {
			return eval.Report{}, err
		}
	}
	if t := e.options.Team; t != nil && !e.options.RecallOnly && len(t.Rules().Reads) > 0 {
		cli.Note("The team reads the given entries in place of %s.", joined(t.Rules().Reads))
	}
	screen := &screen{}
	defer screen.setStatus("")
	e.options.Progress = showSteps(screen)
	e.options.Answered = e.showAnswers(screen)
	if e.options.Logger, err = e.Logger(screen, zap.WarnLevel); err != nil {
		return eval.Report{}, err
	}
	return eval.Run(ctx, sets, e.options)
}

// showSteps returns a progress callback. It redraws one line on a terminal, and
// elsewhere prints a line at each quarter of the work.
func showSteps(screen *screen) func(step string, done, total int) {
	var (
		drawn    time.Time
		lastStep string
		quarters = -1
	)
	return func(step string, done, total int) {
		line := fmt.Sprintf("%d of %d · %s", done, total, cli.OneLine(step, 0))
		if cli.Width(os.Stderr) > 0 {
			if step != lastStep || time.Since(drawn) >= frameInterval {
				drawn, lastStep = time.Now(), step
				screen.setStatus(line)
			}
		} else if now := 4 * done / total; now > quarters {
			quarters = now
			fmt.Fprintln(screen, line)
		}
	}
}

// checkReport prints what went wrong. It fails the command if recall is too low, if a
// provider failed, or if all of a team's runs did, since their scores then measure nothing.
func (e *evalCommand) checkReport(r eval.Report) (err error) {
	for _, row := range r.Recall {
		if row.Headline && row.Recall < e.minRecall {
			cli.Note("%s: recall at %d tokens is %.1f, under --min-recall %v. --json lists the questions missed.", row.Set, row.Budget, row.Recall, e.minRecall)
			err = cli.Failed
		}
	}
	for _, row := range r.Answers {
		if !row.Headline {
			continue
		}
		for _, state := range slices.Sorted(maps.Keys(row.Reasons)) {
			cli.Note("%s: %s ended as %s; first, %s", row.Set, cli.Count(row.States[state], "run"), state, cli.OneLine(row.Reasons[state], 0))
		}
		if row.States[bb.RunFailed] == row.Questions {
			err = cli.Failed
		}
	}
	if r.Unreadable > 0 {
		cli.Note("The judge gave no readable verdict on %s, which JUDGED leaves out.", cli.Count(r.Unreadable, "answer"))
	}
	if r.Outages > 0 {
		cli.Note("The figures leave out %s that a provider failed to give or to judge. With --resume, running again asks only for what is missing.", cli.Count(r.Outages, "answer"))
		err = cli.Failed
	}
	return err
}
