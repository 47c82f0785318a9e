package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/service/replay"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A rerunCommand holds the flags of "coordinator rerun".
type rerunCommand struct {
	given                runCommand // the flags that it shares with run
	fresh, dryRun, stale bool
	board                string

	origins origin.Record
	screen  *screen
	log     *zap.Logger
}

func (a *app) rerun() *cobra.Command {
	var id bb.EntryID
	c := &rerunCommand{given: runCommand{app: a}, screen: &screen{}}
	cmd := &cobra.Command{
		Use:   "rerun RUN",
		Short: "Run a goal again, and pay only for what has changed",
		Long: `Start a new run of RUN's goal, with the team file and the folders as they are now.
A model call that RUN has made already is answered from the record, and people's
answers and corrections are kept. An action is never repeated unasked.

--team, --each and --docs default to what RUN was given, if it was started with
this --dir. The output and the exit codes are those of run.`,
		Example: `  coordinator rerun e7
  coordinator rerun e7 --team team.yaml --each contracts --dry-run
  coordinator rerun --stale --team team.yaml`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if id, err = c.prepare(args); err != nil {
				return err
			}
			if c.log, err = a.Logger(c.screen, zap.WarnLevel); err != nil {
				return err
			}
			work := func(ctx context.Context, board *bb.Client) error {
				if c.stale {
					return c.refresh(ctx, board)
				}
				return c.rerun(ctx, board, id)
			}
			return a.connect(cmd.Context(), c.log, 30*time.Second, func(ctx context.Context, board *bb.Client) error {
				if c.dryRun {
					return server.WithCopy(ctx, board, func(copied *bb.Client) error { return work(ctx, copied) })
				}
				return work(ctx, board)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.given.teamName, "team", "", "a team file or built-in team (default the run's)")
	c.given.inputFlags(cmd)
	flags.BoolVar(&c.dryRun, "dry-run", false, "say what would be redone and why, and change nothing")
	flags.BoolVar(&c.fresh, "fresh", false, "reuse nothing")
	flags.BoolVar(&c.stale, "stale", false, "in place of RUN, rerun every stale result of --team")
	flags.StringVar(&c.board, "board", "", "with --stale, only this board")
	cmd.MarkFlagsMutuallyExclusive("stale", "each")
	return cmd
}

// prepare checks the arguments, and returns the run that they name.
func (c *rerunCommand) prepare(args []string) (id bb.EntryID, err error) {
	if c.given.each != nil && len(args) > 1 { // a shell has expanded --each *.pdf, before or after RUN
		at := max(slices.IndexFunc(args, func(arg string) bool { return id.UnmarshalText([]byte(arg)) == nil }), 0)
		c.given.each, args = slices.Concat(c.given.each, args[:at], args[at+1:]), args[at:at+1]
	}
	switch {
	case c.stale && (len(args) > 0 || c.given.teamName == ""):
		return 0, bb.ErrInvalid.With("--stale takes no run, and needs the team whose results to refresh: --team FILE")
	case !c.stale && len(args) != 1:
		return 0, bb.ErrInvalid.With("give the id of a run, such as e7, or --stale --team FILE")
	case !c.stale && c.board != "":
		return 0, bb.ErrInvalid.With("--board goes with --stale; a rerun is on the board of its run")
	case c.given.slots < 0:
		return 0, errNegativeSlots
	case !c.stale:
		err = id.UnmarshalText([]byte(args[0]))
	}
	if err == nil && c.given.lacksBoard() {
		err = c.given.errNoBoard()
	}
	if err == nil {
		c.origins, err = origin.Load(c.given.Dir)
	}
	return id, err
}

// rerun starts one rerun, and follows or plans it.
func (c *rerunCommand) rerun(ctx context.Context, board *bb.Client, id bb.EntryID) error {
	old, err := board.Run(ctx, id)
	if err != nil {
		return err
	}
	rules, err := board.Rules(ctx, old.Rules)
	if err != nil {
		return err
	}
	r, err := c.commandFor(ctx, old, rules)
	if err != nil {
		return err
	}
	o := runs.RerunOptions{Rules: new(r.rules()), Fresh: c.fresh}
	if r.items != nil {
		o.Paths = r.items.Sources
	}
	if o.Reads, err = r.syncDocs(ctx, board); err != nil {
		return err
	}
	run, unlist, err := r.agent.Expect(ctx, board, func() (bb.Run, error) { return runs.Rerun(ctx, board, id, o) })
	if err != nil {
		return err
	}
	defer unlist()
	if err := noteUnreadInputs(ctx, board, run, o); err != nil {
		return err
	}
	if c.dryRun {
		return c.plan(ctx, board, r, run)
	}
	r.saveOrigin(run)
	return r.follow(ctx, board, run, c.screen)
}

// noteUnreadInputs says which of a rerun's inputs came from the board, and not from files.
func noteUnreadInputs(ctx context.Context, board *bb.Client, rerun bb.Run, o runs.RerunOptions) error {
	from, fromErr := runs.Latest(ctx, board, rerun.RerunOf, rerun.ID)
	posting, taskErr := runs.PostingTask(ctx, board, from)
	rules, rulesErr := board.Rules(ctx, rerun.Rules)
	if o.Reads == nil && slices.ContainsFunc(runs.AddedBoards(rules), runs.IsDocsBoard) {
		cli.Note("Its documents are as the board last read them. To read them again, give --docs.")
	}
	if o.Paths == nil && posting.ID != 0 {
		cli.Note("Its items are as run %s had them. To read them again, give --each.", from.ID)
	}
	return cmp.Or(fromErr, taskErr, rulesErr)
}

// commandFor returns the run command of one rerun: the given flags, and for the others those of the run.
func (c *rerunCommand) commandFor(ctx context.Context, old bb.Run, rules bb.Rules) (_ *runCommand, err error) {
	r, was := c.given, c.origins.Of(old)
	r.teamName, r.docs, r.namedFrom, r.dryRun = cmp.Or(r.teamName, teamFor(was, rules)), cmp.Or(r.docs, shortPath(was.Docs)), was.Dir, c.dryRun
	for i := 0; c.given.each == nil && i < len(was.Each); i++ {
		r.each = append(r.each, shortPath(was.Each[i]))
	}
	if r.encoding.String() == "" {
		if r.encoding, err = was.ParsedEncoding(); err != nil {
			return nil, err
		}
	}
	if r.teamName == "" {
		return nil, bb.ErrInvalid.With("the file of team %s, which run %s belongs to, is not known here; name it with --team", old.Team, old.ID)
	}
	if r.team, err = team.Load(r.teamName); err != nil {
		return nil, err
	}
	if !c.dryRun {
		if r.agent, err = runs.LocalAgent(r.team, r.slots, c.log); err != nil {
			return nil, err
		}
	}
	if r.each != nil {
		if err = r.prepareItems(ctx); errors.Is(err, bb.ErrInvalid) && c.given.each == nil {
			err = bb.ErrInvalid.With("%v; run %s took its items from there, so name them with --each", err, old.ID)
		}
	}
	return &r, err
}

// plan prints what a rerun on a copy of the board would redo.
func (c *rerunCommand) plan(ctx context.Context, copied *bb.Client, r *runCommand, run bb.Run) error {
	if _, err := r.postItems(ctx, copied, run); err != nil {
		return err
	}
	plan, err := replay.PlanRerun(ctx, copied, r.team, run)
	if err != nil {
		return err
	}
	if r.json {
		return printJSON(plan)
	}
	table, certain := cli.NewTable("REDONE", "ROLE", "ON", "WHY"), 0
	for _, redo := range plan.Redone {
		likelihood := "maybe"
		if !redo.Maybe {
			likelihood, certain = "yes", certain+1
		}
		if redo.Then != nil {
			redo.Why += fmt.Sprintf("; if its output changes, so may %s", strings.Join(redo.Then, ", "))
		}
		if redo.Corrections != nil {
			redo.Why += "; the correction " + joined(redo.Corrections) + " may not be kept"
		}
		if err := table.Row(likelihood, redo.Role, redo.On, redo.Why); err != nil {
			return err
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}
	return printText("A rerun of %s would redo %s, and maybe %d more. It would reuse %s.",
		plan.RerunOf, cli.Count(certain, "task"), len(plan.Redone)-certain, describeSaving(plan.Saved))
}
