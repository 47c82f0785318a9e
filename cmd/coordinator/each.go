package main

import (
	"cmp"
	"context"
	"os"
	"slices"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
	"github.com/chilpan/chilpan/roles"
)

// What each item adds to a limit that the team file leaves at its default.
const (
	tasksPerItem  = 20
	tokensPerItem = 100_000
	timePerItem   = 5 * time.Minute
)

// takePaths gives --each the arguments before the goal, which is what a shell
// makes of --each *.pdf, and returns the rest.
func (l *launch) takePaths(args []string) ([]string, error) {
	if l.each == nil {
		return args, nil
	}
	paths := len(args)
	if l.resume == 0 {
		paths = max(paths-1, 0)
	}
	l.each, args = append(l.each, args[:paths]...), args[paths:]
	if l.goal.Scope != "" {
		return nil, bb.ErrInvalid.With("--each gives every item a scope of its own, so it cannot go with --scope; use a --board to keep runs apart")
	}
	for _, goal := range args {
		if goal == documents.StandardInput && slices.Contains(l.each, goal) {
			return nil, bb.ErrInvalid.With("standard input can hold the goal or the items, not both")
		}
		if _, err := os.Stat(goal); err == nil && paths > 0 {
			return nil, bb.ErrInvalid.With("the last argument, %q, is a file; give the goal after the paths", goal)
		}
	}
	return args, nil
}

// prepareItems checks that the team and --each suit each other, and finds the
// items of a new run.
func (l *launch) prepareItems(ctx context.Context) error {
	rules := l.team.Rules()
	worksOnGoal := slices.ContainsFunc(rules.Roles, func(r bb.Role) bool { return slices.Contains(r.When, bb.KindGoal) && r.Gather == nil })
	switch {
	case l.resume != 0:
		return nil
	case l.each == nil && takesItems(rules) && !worksOnGoal:
		return bb.ErrInvalid.With("team %s works on items; name them with --each PATH", rules.Team)
	case l.each == nil:
		return nil
	case !takesItems(rules):
		return bb.ErrInvalid.With("no role of team %s is woken by an item; one needs when: {kind: item}, as in: coordinator init --from extract", rules.Team)
	}
	return l.findItems(ctx)
}

func takesItems(rules bb.Rules) bool {
	return slices.ContainsFunc(rules.Roles, func(r bb.Role) bool { return slices.Contains(r.When, bb.KindItem) })
}

func (l *launch) findItems(ctx context.Context) (err error) {
	var input []byte
	if slices.Contains(l.each, documents.StandardInput) {
		if input, err = readInput(ctx, documents.MaxInputBytes+1); err != nil {
			return err
		}
	}
	if l.items, err = documents.FindItems(ctx, input, l.each...); err != nil {
		return err
	}
	if l.items.Count == 0 {
		noteSkips(l.items.Report())
		return bb.ErrInvalid.With("--each found no item to work on")
	}
	return nil
}

// rulesForItems are a team's rules for a run over count items.
func rulesForItems(team *roles.Team, count int) bb.Rules {
	rules, set := team.Rules(), team.Limits()
	l := &rules.Limits
	l.Tasks = cmp.Or(set.Tasks, l.Tasks+count*tasksPerItem)
	l.Tokens = cmp.Or(set.Tokens, l.Tokens+count*tokensPerItem)
	l.Time = cmp.Or(set.Time, l.Time+time.Duration(count)*timePerItem)
	rules.Roles = append(rules.Roles, poster)
	return rules
}
