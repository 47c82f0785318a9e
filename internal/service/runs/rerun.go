package runs

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// RerunOptions say what differs in a rerun. The zero value changes nothing.
type RerunOptions struct {
	Rules *bb.Rules // default: those of the run that [Latest] gives
	// Reads, if set, replace the boards that the run was given beyond its team's.
	Reads []string
	// Paths, if set, are those of the items that the caller will post, under [RulesForItems].
	// Otherwise the rerun has the items of the run that [Latest] gives.
	Paths []string
	Fresh bool
}

// Rerun starts a new run of a run's goal. Call [CopyPosted] next.
func Rerun(ctx context.Context, board *bb.Client, id bb.EntryID, o RerunOptions) (bb.Run, error) {
	old, err := Latest(ctx, board, id, 0)
	if err != nil {
		return bb.Run{}, err
	}
	was, rulesErr := board.Rules(ctx, old.Rules)
	goal, goalErr := board.Entry(ctx, old.ID)
	posting, taskErr := PostingTask(ctx, board, old)
	if err := cmp.Or(rulesErr, goalErr, taskErr); err != nil {
		return bb.Run{}, err
	}
	q := protocol.Rerun{Run: id, Rules: rerunRules(was, o), Tags: goal.Tags, Fresh: o.Fresh}
	if posting.ID != 0 || o.Paths != nil {
		q.Tags = o.Paths
	}
	if o.Paths != nil {
		return protocol.Of(board).Rerun(ctx, q)
	}
	if isUnfinished(posting) {
		return bb.Run{}, bb.ErrConflict.With("run %s stopped before all its items were posted; name them with: coordinator rerun %[1]s --each PATH", id)
	}
	hasPosts := posting.ID != 0
	for e, err := range board.Entries(ctx, bb.Filter{Run: old.ID, History: true}) {
		if err != nil {
			return bb.Run{}, err
		}
		if hasPosts || isPostedBeneath(old.ID, e) && !e.Retracted {
			hasPosts = true
			break
		}
	}
	if hasPosts && q.Rules.Role(poster.Name).Name == "" {
		role := poster
		role.When = []string{goal.Kind}
		q.Rules.Roles, q.Rules.Limits = append(slices.Clip(q.Rules.Roles), role), grownLimits(q.Rules.Limits, was.Limits)
	}
	return protocol.Of(board).Rerun(ctx, q)
}

// Latest returns the run with the newest items and posts of a run's goal: the last of its reruns that has
// all of its own, or else the run itself. If before is set, it goes by the reruns that came before that one.
func Latest(ctx context.Context, board *bb.Client, id, before bb.EntryID) (bb.Run, error) {
	named, err := board.Run(ctx, id)
	for next := named.LastRerun; err == nil && next > id; {
		var run bb.Run
		if run, err = board.Run(ctx, next); errors.Is(err, bb.ErrNotFound) { // it has been pruned
			return named, nil
		} else if err != nil {
			break
		}
		if posting, err := PostingTask(ctx, board, run); err != nil || !isUnfinished(posting) && (before == 0 || next < before) {
			return run, err
		}
		next = run.Replaces[0]
	}
	return named, err
}

func isUnfinished(posting bb.Task) bool {
	return posting.State.Open() || posting.State == bb.TaskCancelled
}

// rerunRules are the given rules, which read the boards that the run was given too.
func rerunRules(was bb.Rules, o RerunOptions) bb.Rules {
	rules, added := *cmp.Or(o.Rules, &was), o.Reads
	if added == nil {
		added = AddedBoards(was)
	}
	if o.Rules == nil {
		rules.Added, rules.Reads = nil, slices.DeleteFunc(slices.Clone(was.Reads), func(name string) bool { return slices.Contains(AddedBoards(was), name) })
	}
	return WithReads(rules, added...)
}

// WithReads returns the rules of a run whose views also draw on the given boards.
func WithReads(rules bb.Rules, boards ...string) bb.Rules {
	rules.Reads, rules.Added = slices.Concat(rules.Reads, boards), slices.Concat(rules.Added, boards)
	return rules
}

// AddedBoards are those that a run reads beyond its team's. Rules that do not say are known by the name that --docs gives.
func AddedBoards(rules bb.Rules) []string {
	if rules.Added != nil {
		return rules.Added
	}
	return slices.DeleteFunc(slices.Clone(rules.Reads), func(name string) bool { return !IsDocsBoard(name) })
}

// IsDocsBoard reports whether a board has the name of one that --docs keeps in step with a folder.
func IsDocsBoard(name string) bool { return docsBoard.MatchString(name) }

var docsBoard = regexp.MustCompile(`^docs-.*-[0-9a-f]{12}$`)

// grownLimits are the team's, but for those that it leaves at their default, which grew with the run's items.
func grownLimits(team, run bb.Limits) bb.Limits {
	usual := contract.WithDefaults(bb.Rules{}).Limits
	if cmp.Or(team.Tasks, usual.Tasks) == usual.Tasks {
		team.Tasks = max(usual.Tasks, run.Tasks)
	}
	if cmp.Or(team.Tokens, usual.Tokens) == usual.Tokens {
		team.Tokens = max(usual.Tokens, run.Tokens)
	}
	if cmp.Or(team.Time, usual.Time) == usual.Time {
		team.Time = max(usual.Time, run.Time)
	}
	return team
}

func isPostedBeneath(goal bb.EntryID, e bb.Entry) bool {
	return e.Parent == goal && e.Task == 0 && !e.System
}
