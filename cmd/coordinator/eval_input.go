package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/eval"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// refuseRepeats makes a second value an error for each flag that holds only one. By default, the
// last would win in silence.
func refuseRepeats(flags *pflag.FlagSet) {
	flags.VisitAll(func(f *pflag.Flag) {
		if _, isList := f.Value.(pflag.SliceValue); !isList && f.Value.Type() != "bool" {
			f.Value = &singleValue{Value: f.Value}
		}
	})
}

// A singleValue also refuses an empty value, as from an unset variable, which would pass for no flag.
type singleValue struct {
	pflag.Value
	given string
}

func (v *singleValue) Set(text string) error {
	switch {
	case text == "":
		return errors.New("give a value, or leave the flag out")
	case v.given != "" && v.given != text:
		return fmt.Errorf("it takes one value, and already has %q", v.given)
	}
	v.given = text
	return v.Value.Set(text)
}

// prepare reads and checks all the input.
func (e *evalCommand) prepare(cmd *cobra.Command, paths []string) ([]eval.Set, error) {
	given := cmd.Flags().Changed
	if err := e.checkFlags(given, paths); err != nil {
		return nil, err
	}
	o := &e.options
	if given("min-recall") && !given("budget") {
		o.Budgets = []int{minRecallBudget}
	}
	o.Budgets = slices.Compact(slices.Sorted(slices.Values(o.Budgets)))
	o.Judge = e.judges()
	if err := e.loadTeams(); err != nil {
		return nil, err
	}
	sets, err := e.readSets(cmd.Context(), paths)
	if err != nil {
		return nil, err
	}
	var contents []eval.Contents
	for _, set := range sets {
		if err := set.Sample(e.skip, e.limit); err != nil {
			return nil, err
		}
		c := set.Contents()
		if err := e.checkContents(c); err != nil {
			return nil, err
		}
		contents = append(contents, c)
	}
	e.noteLeftOut(contents)
	e.noteUnusedFlags(cmd, contents)
	return sets, nil
}

func (e *evalCommand) judges() bool {
	return e.options.Judge || e.options.JudgeModel != "" || e.judgeTeam != ""
}

func (e *evalCommand) checkFlags(given func(flag string) bool, paths []string) error {
	const notPercent = "%s is a percentage from 1 to 100, such as 85, not %v"
	isPercent := func(x float64) bool { return x >= 1 && x <= 100 }
	switch o := e.options; {
	case (len(paths) == 0) == (e.entries == ""):
		return bb.ErrInvalid.With("give either a folder with entries.jsonl and questions.jsonl, or --entries and --questions")
	case len(o.Budgets) == 0 || slices.Min(o.Budgets) < 1 || o.Slots < 1:
		return bb.ErrInvalid.With("--budget and --slots must be at least 1")
	case e.limit < 0:
		return errNegativeLimit
	case e.skip < 0:
		return bb.ErrInvalid.With("--skip cannot be negative")
	case e.minRecall != 0 && !isPercent(e.minRecall):
		return bb.ErrInvalid.With(notPercent, "--min-recall", e.minRecall)
	case given("min-match") && !isPercent(e.minMatch):
		return bb.ErrInvalid.With(notPercent, "--min-match", e.minMatch)
	case (given("min-match") || o.Compare || e.judges() || o.Resume != "") && (len(e.teams) == 0 || o.RecallOnly):
		return bb.ErrInvalid.With("--min-match, --compare, --judge and --resume are about a team's answers; give --team, and not --recall-only")
	case given("judge") && !o.Judge && e.judges():
		return bb.ErrInvalid.With("--judge-model and --judge-team ask for a judge, and --judge=false for none; leave one out")
	}
	return nil
}

// loadTeams gives models longer to answer than they have elsewhere, unless the user has said
// how long: an evaluation measures what a model says, and a local one is slow.
func (e *evalCommand) loadTeams() error {
	const variable, patient = "CHILPAN_TIMEOUT", "15m"
	if err := os.Setenv(variable, cmp.Or(os.Getenv(variable), patient)); err != nil {
		return err
	}
	o := &e.options
	for _, name := range e.teams {
		t, err := loadEvalTeam(name)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(o.Teams, func(other eval.Team) bool { return other.Name == t.Name }) {
			return bb.ErrInvalid.With("--team %s is given twice; to see how far two runs of one team differ, give a copy of its file", t.Name)
		}
		o.Teams = append(o.Teams, t)
	}
	if e.judgeTeam == "" {
		return nil
	}
	judge, err := loadEvalTeam(e.judgeTeam)
	o.JudgeTeam = &judge
	return err
}

func loadEvalTeam(nameOrPath string) (eval.Team, error) {
	t, err := team.Load(nameOrPath)
	return eval.Team{Name: filepath.Clean(nameOrPath), Team: t}, err
}

func (e *evalCommand) readSets(ctx context.Context, paths []string) (sets []eval.Set, err error) {
	if e.entries != "" {
		set, err := eval.Open(ctx, e.entries, e.questions, e.encoding)
		return []eval.Set{set}, err
	}
	for _, path := range paths {
		set, err := eval.Find(ctx, path, e.encoding)
		if err != nil {
			return nil, err
		}
		sets = append(sets, set)
	}
	return sets, nil
}

// checkContents refuses a set that would yield no figure, or that could not fail a minimum.
func (e *evalCommand) checkContents(c eval.Contents) error {
	asked := c.Set
	if e.skip+e.limit > 0 {
		asked += " that --skip and --limit keep"
	}
	switch {
	case c.WithEvidence == 0 && e.minRecall > 0:
		return bb.ErrInvalid.With(`no question of %s has "evidence", so --min-recall could not fail; add some, or use --min-match with --team`, asked)
	case c.WithAnswers == 0 && e.minMatch > 0:
		return bb.ErrInvalid.With(`no question of %s has "answers", so --min-match could not fail; add some, or use --min-recall`, asked)
	case c.WithEvidence == 0 && !e.options.RunsTeams():
		return bb.ErrInvalid.With(`no question of %s has "evidence", so there is no recall to measure; to score answers, give --team, and not --recall-only`, asked)
	}
	return nil
}

// noteLeftOut says which parts of the input the figures will not reflect.
func (e *evalCommand) noteLeftOut(contents []eval.Contents) {
	for _, c := range contents {
		if n := c.Questions - c.WithEvidence; n > 0 && c.WithEvidence > 0 {
			cli.Note(`%s: recall and citation scores leave out %s with no "evidence".`, c.Set, cli.Count(n, "question"))
		}
		if n := c.Questions - c.WithAnswers; n > 0 && e.minMatch > 0 {
			cli.Note(`%s: --min-match leaves out %s with no "answers".`, c.Set, cli.Count(n, "question"))
		}
	}
	for _, t := range e.options.Teams {
		switch reads := t.Rules().Reads; {
		case e.options.RecallOnly && !t.Embeds():
			cli.Note("Team %s has no embeddings, so with --recall-only it changes nothing.", t.Name)
		case !e.options.RecallOnly && len(reads) > 0:
			cli.Note("Team %s reads the given entries in place of %s.", t.Name, joined(reads))
		}
	}
}

// noteUnusedFlags names each flag that was given and changes nothing. The figures are right without it.
func (e *evalCommand) noteUnusedFlags(cmd *cobra.Command, contents []eval.Contents) {
	unused := func(applies bool, why string, flags ...string) {
		for _, name := range flags {
			if applies && cmd.Flags().Changed(name) {
				cli.Note("--%s has no effect: %s.", name, why)
			}
		}
	}
	var evidence, answers, categories int
	for _, c := range contents {
		evidence, answers, categories = evidence+c.WithEvidence, answers+c.WithAnswers, categories+c.WithCategory
	}
	unused(evidence == 0, `it is for recall, and no question has "evidence"`, "budget", "tokenizer")
	unused(answers == 0, `no question has "answers"`, "judge", "judge-model", "judge-team")
	unused(categories == 0, `no question has a "category"`, "by-category")
	unused(len(e.teams) == 0, "there is no --team", "recall-only")
	unused(!e.options.RunsTeams(), "no team is run", "slots")
	unused(true, "eval works on a temporary board", "dir", "server", "space", "creds", "tls-ca", "tls-cert", "tls-key")
}
