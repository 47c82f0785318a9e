package team

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
)

// A Finding is something in a team file that loads, but is unlikely to do what
// its author meant.
type Finding struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Column int    `json:"column"`
	// Code is unwritten_kind, unwoken_role, unreachable_result, unheard_timer,
	// long_instructions or no_never_when.
	Code    string `json:"code"`
	Message string `json:"message"` // what is wrong, and what to do
}

// Lint returns the team's findings in the order of its file. It needs no key,
// makes no request and starts no program. instructionTokens counts a role's prompt on an empty board.
func (t *Team) Lint(instructionTokens func(*Role) (int, error)) ([]Finding, error) {
	l := &linter{Team: t}
	l.lintFlow()
	l.lintTools()
	if err := l.lintInstructions(instructionTokens); err != nil {
		return nil, err
	}
	slices.SortStableFunc(l.findings, func(a, b Finding) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return l.findings, nil
}

type linter struct {
	*Team
	findings []Finding
}

func (l *linter) report(at position, code, format string, args ...any) {
	l.findings = append(l.findings, Finding{at.file, at.line, at.column, code, fmt.Sprintf(format, args...)})
}

func (l *linter) lintTools() {
	for name, tool := range l.Tools {
		if tool.NeverWhen == "" {
			l.report(l.tree.find("tools", name).keyAt, "no_never_when", "tool %s has no never_when; say when a model must not call it", name)
		}
	}
}

func (l *linter) lintInstructions(count func(*Role) (int, error)) error {
	for _, n := range l.tree.find("roles").children {
		r := l.Roles[n.key]
		if r.Engine != EngineModel {
			continue
		}
		tokens, err := count(r)
		if err != nil {
			return n.keyAt.errorf("%s: %v", n, err)
		}
		share := r.Budget * r.Split.instructions / 100
		if tokens <= share {
			continue
		}
		advice := "raise split.instructions"
		if percent := r.Split.instructions; percent > 0 {
			advice += fmt.Sprintf(", or raise the budget to %d", (tokens*100+percent-1)/percent)
		}
		l.report(n.keyAt, "long_instructions", "the instructions of %s take %d tokens, and their share is %d (%d%% of %d); shorten them, %s",
			n, tokens, share, r.Split.instructions, r.Budget, advice)
	}
	return nil
}

var (
	// givenKinds reach a board with no role's help.
	givenKinds = []string{bb.KindGoal, bb.KindPassage, bb.KindItem, bb.KindPlaybook}
	// systemKinds may be searched, but wake nobody and are not gathered.
	systemKinds = []string{bb.KindNotice, bb.KindEpisode, bb.KindVerdict, bb.KindToolCall, bb.KindToolResult}
)

// lintFlow follows kinds from outside, through the roles that they wake, to the
// result. It takes every where to hold sometimes.
func (l *linter) lintFlow() {
	outside := slices.Concat(givenKinds, l.posted)
	for _, t := range l.Declared.Timers {
		outside = append(outside, t.Post.Kind)
	}
	written := slices.Clone(outside)
	for _, r := range l.Declared.Roles {
		written = append(written, r.Writes)
	}
	awake := l.awake(outside)
	for _, r := range l.Declared.Roles {
		n := l.tree.find("roles", r.Name)
		l.lintKinds(n.find("when", "kind"), written)
		l.lintKinds(n.find("when", "gather"), written)
		l.lintKinds(n.find("sees", "kinds"), slices.Concat(written, systemKinds))
		for _, kind := range l.Roles[r.Name].Placeholders() {
			l.lintKind(n.find("task"), kind, written)
		}
		if !awake[r.Name] {
			l.report(n.keyAt, "unwoken_role", "nothing wakes %s: %s", n, l.whyAsleep(r))
		}
	}
	if n := l.tree.find("result"); n != nil {
		l.lintResult(n, awake)
	}
	for _, t := range l.Declared.Timers {
		l.lintTimer(t, written)
	}
}

func (l *linter) lintTimer(t bb.Timer, written []string) {
	n := l.tree.find("timers", t.Name)
	l.lintKinds(n.find("since"), written)
	l.lintKinds(n.find("unless"), written)
	var heard []string
	for _, r := range l.Declared.Roles {
		heard = append(heard, r.When...)
	}
	for _, other := range l.Declared.Timers {
		if other.Name != t.Name {
			heard = slices.Concat(heard, other.Since, other.Unless)
		}
	}
	if !slices.Contains(heard, t.Post.Kind) {
		l.report(n.find("post", "kind").position, "unheard_timer", "timer %s posts %q, which wakes no role%s",
			t.Name, t.Post.Kind, cmp.Or(DidYouMean(t.Post.Kind, heard), "; add it to some role's when.kind"))
	}
}

// lintKinds takes a kind, a list of them, or nil.
func (l *linter) lintKinds(n *node, known []string) {
	if n == nil {
		return
	}
	if n.kind == scalarNode {
		l.lintKind(n, n.text, known)
	}
	for _, child := range n.children {
		l.lintKind(child, child.text, known)
	}
}

func (l *linter) lintKind(n *node, kind string, known []string) {
	if slices.Contains(known, kind) {
		return
	}
	advice := `If it comes from outside, add it to the team's list "posted"`
	l.report(n.position, "unwritten_kind", "%s names %q, which no role writes%s %s", n, kind, cmp.Or(DidYouMean(kind, known), "."), advice)
}

// awake returns the roles that an entry from outside can wake, at any remove.
func (l *linter) awake(outside []string) map[string]bool {
	awake := map[string]bool{}
	var wake func(bb.Role)
	wake = func(from bb.Role) {
		awake[from.Name] = true
		for _, to := range l.Declared.Roles {
			if !awake[to.Name] && l.wakes(from, to) {
				wake(to)
			}
		}
	}
	for _, r := range l.Declared.Roles {
		if slices.ContainsFunc(r.When, func(kind string) bool { return slices.Contains(outside, kind) }) {
			wake(r)
		}
	}
	return awake
}

func (l *linter) wakes(from, to bb.Role) bool {
	writer := l.Roles[from.Name]
	return slices.Contains(to.When, from.Writes) && !writer.OnlyEscalates() && access.OpenTo(bb.Entry{VisibleTo: writer.Writes.VisibleTo}, to.Name)
}

func (l *linter) whyAsleep(r bb.Role) string {
	for _, from := range l.Declared.Roles {
		switch {
		case from.Name == r.Name || !slices.Contains(r.When, from.Writes) || l.Roles[from.Name].OnlyEscalates():
		case l.wakes(from, r):
			return fmt.Sprintf("it waits for role %s, which never wakes either; start the chain with a kind such as goal", from.Name)
		default:
			return fmt.Sprintf("role %s hides each %s from it; add it to that role's writes.visible_to", from.Name, from.Writes)
		}
	}
	return fmt.Sprintf("no other role writes %s; change its when.kind, or add a role that does", strings.Join(r.When, " or "))
}

func (l *linter) lintResult(n *node, awake map[string]bool) {
	var kinds, asleep []string
	for _, r := range l.Declared.Roles {
		switch {
		case l.Roles[r.Name].OnlyEscalates():
		case r.Writes != n.text:
			kinds = append(kinds, r.Writes)
		case awake[r.Name]:
			return
		default:
			asleep = append(asleep, r.Name)
		}
	}
	why := "no role writes it" + cmp.Or(DidYouMean(n.text, kinds), "; make it some role's writes.kind")
	if asleep != nil {
		why = fmt.Sprintf("role %s writes it, but never wakes; fix that first", asleep[0])
	}
	l.report(n.position, "unreachable_result", "no run can reach the result %q: %s", n.text, why)
}
