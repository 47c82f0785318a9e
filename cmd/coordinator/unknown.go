package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

// mayHaveRun reports whether an ask is about a tool call that may have taken effect already.
func mayHaveRun(ask bb.Ask) bool { return ask.MayHaveRun != "" }

// callFacts gives what a person needs, besides the call itself, to find out what came of it.
func callFacts(ask bb.Ask) string {
	return fmt.Sprintf("  Why: %s\n  Key: %s", cli.OneLine(ask.MayHaveRun, 0), cli.OneLine(ask.Key, 0))
}

// outcomeChoices gives each reply that a call which may have run can take, as a command.
func (a *app) outcomeChoices(ask bb.Ask) string {
	var b strings.Builder
	choice := func(meaning, words string) {
		fmt.Fprintf(&b, "\n  %-30s %s --token %d %s", meaning, a.CommandLine("coordinator", "reply", ask.ID.String()), ask.Token, words)
	}
	choice("It happened; give its outcome:", "TEXT")
	if !ask.Stopped {
		choice("Run it now, with this key:", "--approve")
	}
	choice("Do not run it:", "--refuse")
	return "Find out what happened, then choose one." + b.String()
}

// unknownOutcomes describes the first few of a run's calls that may have run, with their choices.
func (a *app) unknownOutcomes(asks []bb.Ask) string {
	asks = slices.DeleteFunc(slices.Clone(asks), func(ask bb.Ask) bool { return !mayHaveRun(ask) })
	var b strings.Builder
	for _, ask := range asks[:min(len(asks), shownAsks)] {
		fmt.Fprintf(&b, "%s %s: %s\n%s\n%s\n", ask.ID, ask.Role, cli.OneLine(onItem(ask.Item, askSummary(ask)), 200), callFacts(ask), a.outcomeChoices(ask))
	}
	if len(asks) > shownAsks {
		fmt.Fprintf(&b, "%d more may have run: %s\n", len(asks)-shownAsks, a.CommandLine("coordinator", "inbox", "--run", asks[0].Run.String()))
	}
	return b.String()
}

// noteUnknownOutcomes tells the person of a run's calls that may have run.
func (a *app) noteUnknownOutcomes(ctx context.Context, board *bb.Client, run bb.EntryID) error {
	asks, err := board.Inbox(ctx, bb.Filter{Run: run})
	if text := a.unknownOutcomes(asks); text != "" {
		cli.Note("%s", strings.TrimSuffix(text, "\n"))
	}
	return err
}

// noteAbandonedActions tells of actions in the newest runs that have not reached the inbox yet.
// After kill -9 of run, no coordinator stays up for long enough to see their leases run out.
func (a *app) noteAbandonedActions(ctx context.Context, board *bb.Client, f bb.Filter) error {
	if agents, err := board.Agents(ctx); err != nil || len(agents) > 0 {
		return err
	}
	for run, err := range board.Runs(ctx, bb.Filter{Board: f.Board, Newest: true, Limit: 100}) {
		if err != nil {
			return err
		}
		if run.Leased == 0 || f.Run != 0 && f.Run != run.ID {
			continue
		}
		for t, err := range board.Tasks(ctx, bb.Filter{Run: run.ID}) {
			if err != nil {
				return err
			}
			if t.State == bb.TaskLeased && t.Action != 0 {
				cli.Note("%s %s was in the tool call %s, which may have run, and no agent is connected. It comes here when its lease runs out. To wait for that:\n  %s",
					t.ID, t.Role, t.Action, (&runCommand{app: a, teamName: "FILE", slots: defaultSlots}).resumeCommand(run.ID))
			}
		}
	}
	return nil
}
