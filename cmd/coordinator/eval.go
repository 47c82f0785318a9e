package main

import (
	"context"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/eval"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// minRecallBudget is the budget at which --min-recall applies, unless --budget is given.
const minRecallBudget = 2000

// An evalCommand holds the flags of "coordinator eval".
type evalCommand struct {
	*app
	options             eval.Options
	entries, questions  string
	teams               []string
	judgeTeam           string
	encoding            documents.Encoding
	skip, limit         int
	minRecall, minMatch float64
}

func (a *app) eval() *cobra.Command {
	e := &evalCommand{app: a}
	cmd := &cobra.Command{
		Use:   "eval PATH...",
		Short: "Measure how much evidence reaches a view, and how well a team answers",
		Long: `Measure how much labelled evidence reaches a view, and how well a team answers.

Each PATH is a folder with questions.jsonl and either entries.jsonl or a folder docs,
or a folder of such folders. A question is one line, with evidence, answers or both.
Evidence is entry keys, file:line ranges or quoted text:

  {"question": "How long do refunds take?", "evidence": ["billing.md:7-9"], "answers": ["five days"]}

It works on a temporary board and never touches yours.`,
		Example: `  coordinator eval labelled --budget 2000 --min-recall 85
  coordinator eval --entries docs --questions questions.jsonl --team research --limit 20 --vary
  coordinator eval labelled --team team.yaml --compare --judge --resume answers.jsonl
  coordinator eval labelled --team old.yaml --team new.yaml --min-match 80`,
		RunE: func(cmd *cobra.Command, paths []string) error {
			sets, err := e.prepare(cmd, paths)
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
	flags.Float64Var(&e.minMatch, "min-match", 0, "exit 1 if under this `percent` of any team's answers to a PATH match")
	flags.IntVar(&e.limit, "limit", 0, "ask this many questions of each PATH, the same ones every time")
	flags.IntVar(&e.skip, "skip", 0, "pass over this many questions of each PATH, in the order that --limit takes them")
	flags.BoolVar(&o.ByCategory, "by-category", false, "also report each category of question")
	flags.StringArrayVar(&e.teams, "team", nil, "run this `team` on each question, and search with its embeddings too; repeat it to compare teams")
	flags.BoolVar(&o.RecallOnly, "recall-only", false, "use the team's embeddings, but do not run it")
	flags.BoolVar(&o.Compare, "compare", false, "also ask the team's model in a bare prompt, with the team's passages and with plain BM25's")
	flags.BoolVar(&o.Judge, "judge", false, "have a model judge each answer, by default the first team's")
	flags.StringVar(&o.JudgeModel, "judge-model", "", "judge with the model of this `name`, at the same endpoint")
	flags.StringVar(&e.judgeTeam, "judge-team", "", "judge with the model and endpoint of this `team`")
	flags.StringVar(&o.Resume, "resume", "", "keep answers and verdicts in this `file`, and ask only for those that it lacks")
	flags.BoolVar(&o.Vary, "vary", false, "also try other chunk sizes and, with a team, source formats and positions")
	flags.IntVar(&o.Slots, "slots", defaultSlots, "the team's tasks to work at once")
	encodingFlag(cmd, &e.encoding, "the entries' text files")
	refuseRepeats(flags)
	cmd.MarkFlagsRequiredTogether("entries", "questions")
	return cmd
}

func (e *evalCommand) measure(ctx context.Context, sets []eval.Set) (_ eval.Report, err error) {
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

// checkReport prints what went wrong. It fails the command if recall or match is too low, if a
// provider failed, or if all of a team's runs did, since their scores then measure nothing.
func (e *evalCommand) checkReport(r eval.Report) (err error) {
	for _, row := range r.Recall {
		if row.Headline && row.Recall < e.minRecall {
			cli.Note("%s: recall at %d tokens is %.1f, under --min-recall %v. --json lists the questions missed.", e.about(row.Heading), row.Budget, row.Recall, e.minRecall)
			err = cli.Failed
		}
	}
	for _, row := range r.Answers {
		if !row.Headline {
			continue
		}
		for _, state := range slices.Sorted(maps.Keys(row.Reasons)) {
			cli.Note("%s: %s ended as %s; first, %s", e.about(row.Heading), cli.Count(row.States[state], "run"), state, cli.OneLine(row.Reasons[state], 0))
		}
		if row.States[bb.RunFailed] == row.Questions {
			err = cli.Failed
		}
		// Under --min-match, only outages can leave a row with no match, and they fail the command below.
		if row.Match != nil && *row.Match < e.minMatch {
			cli.Note("%s: match is %.1f, under --min-match %v.", e.about(row.Heading), *row.Match, e.minMatch)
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

// about names a row in a message, as in "labelled" or "labelled, new.yaml".
func (e *evalCommand) about(h eval.Heading) string {
	if team := e.shownTeam(h.Team); team != "" {
		return h.Set + ", " + team
	}
	return h.Set
}
