package roles

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
)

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
	written := slices.Clone(outside)
	for _, r := range l.rules.Roles {
		written = append(written, r.Writes)
	}
	awake := l.awake(outside)
	for _, r := range l.rules.Roles {
		n := l.tree.find("roles", r.Name)
		l.lintKinds(n.find("when", "kind"), written)
		l.lintKinds(n.find("when", "gather"), written)
		l.lintKinds(n.find("sees", "kinds"), slices.Concat(written, systemKinds))
		for _, kind := range l.roles[r.Name].blanks() {
			l.lintKind(n.find("task"), kind, written)
		}
		if !awake[r.Name] {
			l.report(n.keyAt, "unwoken_role", "nothing wakes %s: %s", n, l.whyAsleep(r))
		}
	}
	if n := l.tree.find("result"); n != nil {
		l.lintResult(n, awake)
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
	l.report(n.position, "unwritten_kind", "%s names %q, which no role writes%s %s", n, kind, cmp.Or(didYouMean(kind, known), "."), advice)
}

// awake returns the roles that an entry from outside can wake, at any remove.
func (l *linter) awake(outside []string) map[string]bool {
	awake := map[string]bool{}
	var wake func(bb.Role)
	wake = func(from bb.Role) {
		awake[from.Name] = true
		for _, to := range l.rules.Roles {
			if !awake[to.Name] && l.wakes(from, to) {
				wake(to)
			}
		}
	}
	for _, r := range l.rules.Roles {
		if slices.ContainsFunc(r.When, func(kind string) bool { return slices.Contains(outside, kind) }) {
			wake(r)
		}
	}
	return awake
}

func (l *linter) wakes(from, to bb.Role) bool {
	writer := l.roles[from.Name]
	return slices.Contains(to.When, from.Writes) && !writer.onlyEscalates() && bb.Entry{VisibleTo: writer.writes.visibleTo}.OpenTo(to.Name)
}

func (l *linter) whyAsleep(r bb.Role) string {
	for _, from := range l.rules.Roles {
		switch {
		case from.Name == r.Name || !slices.Contains(r.When, from.Writes) || l.roles[from.Name].onlyEscalates():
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
	for _, r := range l.rules.Roles {
		switch {
		case l.roles[r.Name].onlyEscalates():
		case r.Writes != n.text:
			kinds = append(kinds, r.Writes)
		case awake[r.Name]:
			return
		default:
			asleep = append(asleep, r.Name)
		}
	}
	why := "no role writes it" + cmp.Or(didYouMean(n.text, kinds), "; make it some role's writes.kind")
	if asleep != nil {
		why = fmt.Sprintf("role %s writes it, but never wakes; fix that first", asleep[0])
	}
	l.report(n.position, "unreachable_result", "no run can reach the result %q: %s", n.text, why)
}
