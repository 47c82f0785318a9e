package main

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/origin"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

const defaultSlots = 8

// A runCommand holds the flags and state of "coordinator run".
type runCommand struct {
	*app
	teamName string
	docs     string
	each     []string
	encoding documents.Encoding
	slots    int
	resume   bb.EntryID
	goal     bb.Entry

	namedFrom string // the directory from which items are named, if not the working one
	dryRun    bool   // the board is a copy

	items *documents.Items // of --each, once they are found
	team  *team.Team
	agent *agent.Agent // nil with no slots, or if people or external programs work every role
}

func (a *app) run() *cobra.Command {
	c := &runCommand{app: a, goal: bb.Entry{Kind: bb.KindGoal}}
	cmd := &cobra.Command{
		Use:   "run GOAL",
		Short: "Give a team a goal, and print the result",
		Long: `Give a team a goal, and print the result. With "-" as GOAL, the goal is standard input.
On a terminal it prompts for whatever needs a person.

With --each, every file, row or line becomes an item beneath the goal, in a scope
of its own. A diff gives an item for each changed file, and "-" is standard input.

Exit codes: 0 done; 1 failed, stalled, cancelled or at a limit; 2 wrong usage;
3 waiting for a person, or escalated; 4 partial; 130 interrupted.`,
		Example: `  coordinator run --docs docs "What happens when an agent crashes?"
  coordinator run --team team.yaml --slots 0 "Summarise last week's incidents."
  coordinator run --team extract --each contracts "Who signed, and when does it end?"
  git diff | coordinator run --team diff-review --each - "Review this change."
  coordinator run --team team.yaml --resume e7`,
		Args: func(cmd *cobra.Command, args []string) error {
			if c.each != nil {
				return nil // the arguments before the goal are paths
			}
			return oneText("the goal")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			screen := &screen{}
			log, err := a.Logger(screen, zap.WarnLevel)
			if err != nil {
				return err
			}
			if err := c.prepare(cmd.Context(), args, log); err != nil {
				return err
			}
			return a.connect(cmd.Context(), log, 30*time.Second, func(ctx context.Context, board *bb.Client) error {
				run, unlist, err := c.agent.Expect(ctx, board, func() (bb.Run, error) { return c.start(ctx, board) })
				if err != nil {
					return err
				}
				defer unlist()
				return c.follow(ctx, board, run, screen)
			})
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&c.teamName, "team", "", "a team file or built-in team (default research, quotes if no model is set, or extract with --each)")
	flags.StringVar(&c.goal.Board, "board", "", "the board to run on (default a new one)")
	flags.Var(boundFlag{&c.goal.Scope}, "scope", "the scope of the goal and all beneath it")
	c.inputFlags(cmd)
	flags.Var(entryFlag{&c.resume}, "resume", "follow and finish this run, in place of a new goal")
	cmd.MarkFlagsMutuallyExclusive("resume", "board")
	cmd.MarkFlagsMutuallyExclusive("resume", "scope")
	return cmd
}

// inputFlags adds the flags that run and rerun share.
func (c *runCommand) inputFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&c.docs, "docs", "", "a folder or file of documents to draw on")
	flags.StringArrayVar(&c.each, "each", nil, "make an item of each file, row or line at this `path`")
	encodingFlag(cmd, &c.encoding, "the text files of --docs and --each")
	flags.IntVar(&c.slots, "slots", defaultSlots, "tasks to work at once; 0 leaves them to agents")
}

var errNegativeSlots = bb.ErrInvalid.With("--slots must not be negative")

// prepare checks all that can be checked before a board is touched.
func (c *runCommand) prepare(ctx context.Context, args []string, log *zap.Logger) (err error) {
	if args, err = c.splitEachPaths(args); err != nil {
		return err
	}
	if c.goal.Text, err = textArg(ctx, args); err != nil {
		return err
	}
	switch hasGoal := strings.TrimSpace(c.goal.Text) != ""; {
	case hasGoal == (c.resume != 0):
		return bb.ErrInvalid.With("give either a goal, in quotes, or --resume RUN")
	case c.slots < 0:
		return errNegativeSlots
	case c.resume != 0 && c.lacksBoard():
		return bb.ErrNotFound.With("there is no run %s in %s", c.resume, c.Dir)
	}
	if err := cmp.Or(c.goal.Validate(), bb.CheckName("board", cmp.Or(c.goal.Board, "new"))); err != nil {
		return err
	}
	if c.docs != "" {
		if err := documents.CheckPaths(c.docs); err != nil {
			return err
		}
	}
	if c.teamName == "" {
		c.teamName = c.defaultTeam()
	}
	if c.team, err = team.Load(c.teamName); err != nil {
		return err
	}
	if c.agent, err = runs.LocalAgent(c.team, c.slots, log); err != nil {
		return err
	}
	return c.prepareItems(ctx)
}

func (c *runCommand) defaultTeam() string {
	if c.each != nil {
		return "extract"
	}
	if os.Getenv("OPENAI_API_KEY")+os.Getenv("OPENAI_BASE_URL") != "" {
		return "research"
	}
	if c.resume == 0 {
		cli.Note("No model is set, so team quotes answers in quoted passages. To add one, set OPENAI_API_KEY or OPENAI_BASE_URL.")
	}
	return "quotes"
}

// start posts the goal, or finds the run to resume.
func (c *runCommand) start(ctx context.Context, board *bb.Client) (bb.Run, error) {
	if c.resume != 0 {
		return runs.Resume(ctx, board, c.team, c.resume)
	}
	if c.items != nil {
		c.goal.Tags = c.items.Sources
	}
	reads, err := c.syncDocs(ctx, board)
	if err != nil {
		return bb.Run{}, err
	}
	run, err := runs.Start(ctx, board, c.rules(), c.goal, reads...)
	if err == nil {
		c.saveOrigin(run)
	}
	return run, err
}

// rules are the team's, with room for any items.
func (c *runCommand) rules() bb.Rules {
	rules := c.team.Rules()
	if c.items != nil {
		rules = runs.RulesForItems(c.team, c.items.Count, c.items.Bytes)
	}
	if c.dryRun { // It says what the rerun will do once its turn comes.
		rules.Serial = ""
	}
	return rules
}

// saveOrigin remembers the run's paths for rerun and stale. The run does not need them, so a failure does not stop it.
func (c *runCommand) saveOrigin(run bb.Run) {
	if _, err := os.Stat(c.Dir); err != nil { // a client of --server makes no folder
		return
	}
	absolute := func(path string) string {
		path, _ = filepath.Abs(path) // there is a working directory, since the path has been read
		return path
	}
	o := origin.Origin{Encoding: c.encoding.String(), Dir: absolute(c.namedFrom)}
	if isFile(c.teamName) {
		o.Team = absolute(c.teamName)
	}
	if c.docs != "" {
		o.Docs = absolute(c.docs)
	}
	if c.items != nil && !slices.Contains(c.each, documents.StandardInput) {
		for _, path := range c.each {
			o.Each, o.Stamp = append(o.Each, absolute(path)), c.items.Stamp
		}
	}
	if err := origin.Save(c.Dir, run, o); err != nil {
		cli.Note("A rerun will need this run's paths again, since they cannot be saved: %v", err)
	}
}

// syncDocs updates the board that mirrors --docs, and returns it as the boards to read.
func (c *runCommand) syncDocs(ctx context.Context, board *bb.Client) (reads []string, _ error) {
	if c.docs == "" {
		return nil, nil
	}
	name, err := documents.BoardFor(c.docs)
	if err != nil {
		return nil, err
	}
	report, err := withProgressBar(ctx, documents.Options{Board: name, Encoding: c.encoding}, func(o documents.Options) (documents.Report, error) {
		return documents.Sync(ctx, board, o, c.docs)
	})
	if err != nil {
		return nil, err
	}
	noteFiles(report)
	if report.Files == 0 {
		return nil, bb.ErrInvalid.With("%s holds no text that can be read", c.docs)
	}
	cli.Note("%s: %s (board %s)", c.docs, importSummary(report), name)
	return []string{name}, nil
}

// follow works the run and shows its progress, until it ends or needs a person who
// is not at the terminal. Then it prints the outcome.
func (c *runCommand) follow(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) error {
	cli.Note("run %s on board %s, team %s", run.ID, run.Board, run.Team)
	if c.resume != 0 && run.Leased > 0 {
		cli.Note("%s still leased. One whose agent is gone starts again when its lease runs out, or asks you if it was in an action.", cli.Count(run.Leased, "task"))
	}
	latest, err := c.await(ctx, board, run, screen)
	if ctx.Err() != nil {
		c.noteInterruption(ctx, board, run.ID)
		return cli.Interrupted
	}
	if err != nil {
		return err
	}
	return c.report(ctx, board, latest)
}

// noteInterruption says how to finish the run, and first of any action that the interrupt cut short.
func (c *runCommand) noteInterruption(ctx context.Context, board *bb.Client, run bb.EntryID) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	asks, _ := board.Inbox(ctx, bb.Filter{Run: run}) // if the coordinator is away, resuming shows them
	if text := c.unknownOutcomes(asks); text != "" {
		cli.Note("Interrupted.\n%sAfter replying, finish the run with:\n  %s", text, c.resumeCommand(run))
	} else {
		cli.Note("Interrupted. Nothing is lost; finish the run with:\n  %s", c.resumeCommand(run))
	}
	if slices.Contains(c.each, documents.StandardInput) {
		cli.Note("Give it the same standard input.")
	}
}

func (c *runCommand) await(ctx context.Context, board *bb.Client, run bb.Run, screen *screen) (bb.Run, error) {
	if run.Serial {
		latest, err := runs.ClearWay(ctx, board, c.agent, run.ID, func(earlier bb.EntryID) {
			cli.Note("Run %s comes first in this conversation, and no agent is working on it, so it is finished now.", earlier)
		})
		if err != nil || latest.OnHold {
			return latest, err
		}
	}
	batch, err := c.postItems(ctx, board, run)
	if err != nil {
		return run, err
	}
	p := &progress{
		board: board, run: run, screen: screen, agentCommand: c.CommandLine("agent", "--team", c.teamName), batch: batch,
		open: map[bb.TaskID]bb.Task{}, finished: map[bb.TaskID]bool{},
	}
	if err := p.start(ctx, c.resume != 0); err != nil {
		return run, err
	}
	return runs.Work(ctx, board, c.agent, run, func(ctx context.Context, _ bb.EntryID) (run bb.Run, err error) {
		person := newPrompter(board)
		for more := true; more && err == nil; {
			if run, err = p.waitForRun(ctx); err == nil {
				more, err = person.unblock(ctx, run)
			}
		}
		return run, err
	})
}

func (c *runCommand) resumeCommand(run bb.EntryID) string {
	words := []string{"coordinator", "run", "--team", c.teamName, "--resume", run.String()}
	for _, path := range c.each {
		words = append(words, "--each", path)
	}
	if c.docs != "" {
		words = append(words, "--docs", c.docs)
	}
	if label := c.encoding.String(); label != "" && c.each != nil {
		words = append(words, "--encoding", label)
	}
	if c.slots != defaultSlots {
		words = append(words, "--slots", strconv.Itoa(c.slots))
	}
	return c.CommandLine(words...)
}
