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
		fmt.Fprintf(&b, "\n  %-31s %s --token %d %s", meaning, a.CommandLine("coordinator", "reply", ask.ID.String()), ask.Token, words)
	}
	choice("Give its real outcome:", "TEXT")
	if !ask.Stopped {
		choice("Run it again with the same key:", "--approve")
	}
	choice("Do not run it again:", "--refuse")
	return "Find out what happened, then choose one." + b.String()
}

// unknownOutcomes describes the first few of a run's calls that may have run, with their choices.
func (a *app) unknownOutcomes(asks []bb.Ask) string {
	asks = slices.DeleteFunc(slices.Clone(asks), func(ask bb.Ask) bool { return !mayHaveRun(ask) })
	var b strings.Builder
	for _, ask := range asks[:min(len(asks), shownAsks)] {
		fmt.Fprintf(&b, "%s %s: %s\n%s\n%s\n", ask.ID, ask.Role, cli.OneLine(askSummary(ask), 200), callFacts(ask), a.outcomeChoices(ask))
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
