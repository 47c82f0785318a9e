package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/internal/service/runs"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// shownAsks is how many of a run's asks are listed unasked.
const shownAsks = 5

// A result is what run prints with --json.
type result struct {
	runs.Report
	Inbox []bb.Ask `json:"inbox,omitempty"`
}

var exitCodes = map[bb.RunState]cli.Exit{bb.RunWaiting: 3, bb.RunEscalated: 3, bb.RunPartial: 4}

// report prints how the run ended or what it waits for, and returns its exit code.
func (c *runCommand) report(ctx context.Context, board *bb.Client, run bb.Run) error {
	asks, err := board.Inbox(ctx, bb.Filter{Run: run.ID})
	if err != nil {
		return err
	}
	r := result{Inbox: asks}
	if r.Report, err = runs.Resolve(ctx, board, run); err != nil {
		return err
	}
	for i, source := range r.Sources {
		r.Sources[i].Source = c.pathOf(source)
	}

	if c.resume != 0 {
		r.Stale = append(r.Stale, c.staleFiles(ctx, board, run)...)
	}

	for _, text := range []string{c.outcomeText(run), rerunText(r.Report), c.staleText(r.Stale), c.howToReply(run, asks)} {
		if text != "" {
			cli.Note("%s", text)
		}
	}
	if r.Result != nil && !c.json && cli.Width(os.Stdout) > 0 {
		cli.Note("")
	}
	if r.Result != nil || c.json {
		if err := c.print(r, "%s", r); err != nil {
			return err
		}
	}
	if run.State == bb.RunDone {
		return nil
	}
	return cmp.Or(exitCodes[run.State], cli.Failed)
}

// pathOf turns a source under --docs into a path that opens from the working directory.
func (c *runCommand) pathOf(e bb.Source) string {
	if name, err := documents.BoardFor(c.docs); c.docs == "" || err != nil || name != e.Board {
		return e.Source
	}
	path := filepath.Join(c.docs, e.Source)
	if info, err := os.Stat(c.docs); err == nil && !info.IsDir() && e.Source == info.Name() {
		path = c.docs
	}
	if _, err := os.Stat(path); err != nil {
		return e.Source // a .jsonl line may name a source that is no file
	}
	return path
}

func (r result) String() string {
	var b strings.Builder
	b.WriteString(r.Result.Content())
	for i, source := range r.Sources {
		if i == 0 {
			b.WriteString("\n\nSources:")
		}
		b.WriteString("\n  " + runs.Describe(source))
	}
	return b.String()
}

func (c *runCommand) outcomeText(run bb.Run) string {
	spent := cli.Count(run.Tasks, "task")
	if u := run.Usage; u.Calls > 0 || run.RerunOf != 0 {
		spent += fmt.Sprintf(", %s, %d tokens", cli.Count(u.Calls, "call"), u.Tokens())
	}
	if run.Usage.Cost > 0 {
		spent += fmt.Sprintf(", cost %.4f", run.Usage.Cost)
	}
	text := fmt.Sprintf("run %s %s (%s, %s)", run.ID, run.State, spent, elapsed(run.Started, run.Updated))
	tasks := c.CommandLine("coordinator", "tasks", "--run", run.ID.String())
	switch run.State {
	case bb.RunDone, bb.RunCancelled:
		return text
	case bb.RunLimit:
		if run.StoppedForTheDay() {
			return fmt.Sprintf("%s: %s\nSee: %s\nOnce the cap has reset or is raised: %s", text, run.Reason, c.CommandLine("coordinator", "spend", "--board", run.Board),
				c.CommandLine("coordinator", "retry", run.ID.String(), "--team", c.teamName))
		}
		return fmt.Sprintf("%s: %s\nRaise the limit in the team file, or see: %s\nOnce it is raised: %s", text, run.Reason, tasks,
			c.CommandLine("coordinator", "retry", run.ID.String(), "--team", c.teamName))
	case bb.RunWaiting:
		return text + ": " + run.Reason
	}
	if run.Failed > 0 {
		tasks += "\nTo retry: " + c.CommandLine("coordinator", "retry", run.ID.String())
	}
	return fmt.Sprintf("%s: %s\nSee: %s", text, run.Reason, tasks)
}

// shownOutputs is how many of a rerun's changed outputs are named unasked.
const shownOutputs = 10

// rerunText says what a rerun saved and changed, whether a run has been replaced by one, and what a correction dropped.
func rerunText(r runs.Report) string {
	var lines []string
	if r.ReplacedBy != 0 {
		lines = append(lines, fmt.Sprintf("This result has been replaced by that of its rerun, %s.", r.ReplacedBy))
	}
	if r.Dropped != nil {
		lines = append(lines, describeDropped(r.Dropped))
	}
	if r.Saved != nil {
		lines = append(lines, "It reused "+describeSaving(*r.Saved)+".")
	}
	if r.Kept > 0 {
		lines = append(lines, fmt.Sprintf("It kept %d of people's answers, decisions and corrections.", r.Kept))
	}
	if c := r.Outputs; c != nil {
		lines = append(lines, fmt.Sprintf("Outputs against %s: %d the same, %d changed, %d new, %d gone.", c.With, c.Same, c.Changed, c.New, c.Gone))
		for _, o := range c.Outputs[:min(len(c.Outputs), shownOutputs)] {
			line := fmt.Sprintf("  %-7s %s %s", o.State, o.Kind, cmp.Or(o.Entry, o.Was))
			if o.Item != "" {
				line += " of " + cli.OneLine(o.Item, 0)
			}
			if o.Entry != 0 && o.Was != 0 {
				line += ", was " + o.Was.String()
			}
			lines = append(lines, line)
		}
		if more := c.Changed + c.New + c.Gone - shownOutputs; more > 0 {
			lines = append(lines, fmt.Sprintf("  and %d more", more))
		}
		if c.Dropped != nil {
			lines = append(lines, "It did not keep these corrections or posts; look at them again: "+joined(c.Dropped))
		}
	}
	return strings.Join(lines, "\n")
}

func describeSaving(u bb.Usage) string {
	text := fmt.Sprintf("%s, saving %d tokens", cli.Count(u.Calls, "call"), u.Tokens())
	if u.Cost > 0 {
		text += fmt.Sprintf(" and a cost of %.4f", u.Cost)
	}
	return text
}

// howToReply lists the first few asks of a run, each with the command that answers it.
func (c *runCommand) howToReply(run bb.Run, asks []bb.Ask) string {
	var b strings.Builder
	b.WriteString(c.unknownOutcomes(asks))
	if run.OnHold {
		return fmt.Sprintf("%sSee: %s\nAfter replying, finish the run with:\n  %s", &b,
			c.CommandLine("coordinator", "inbox", "--run", run.Behind.String()), c.resumeCommand(run.ID))
	}
	if run.State == bb.RunLimit || !slices.ContainsFunc(asks, func(ask bb.Ask) bool { return !ask.Stopped }) {
		return strings.TrimSuffix(b.String(), "\n") // no reply takes the run further
	}
	asks = slices.DeleteFunc(slices.Clone(asks), mayHaveRun)
	for _, ask := range asks[:min(len(asks), shownAsks)] {
		fmt.Fprintf(&b, "  %s %s (%s): %s\n    %s\n", ask.ID, ask.Role, ask.Reason, cli.OneLine(onItem(ask.Item, laterNote(ask)+askSummary(ask)), 200), c.replyCommand(ask))
	}
	fmt.Fprintf(&b, "All that waits: %s\n", c.CommandLine("coordinator", "inbox", "--run", run.ID.String()))
	return b.String() + "After replying, finish the run with:\n  " + c.resumeCommand(run.ID)
}
