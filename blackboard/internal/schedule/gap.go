package schedule

import (
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// maxNamedGaps is how many entries the notice of gaps names. It counts the rest.
const maxNamedGaps = 20

// noteGaps tells a gather that is about to fire which children of its entry led to nothing
// that it collects. A role's where may have passed over them, which leaves no other trace.
func (r *run) noteGaps(gather bb.Task) {
	role := r.rules.Role(gather.Role)
	var expected []string // the kinds that can lead to what it collects
	for _, other := range r.rules.Roles {
		if contract.Feeds(r.rules, other, role) {
			expected = append(expected, other.When...)
		}
	}
	on, _ := r.Tx.Entry(gather.Entry)
	audience := Audience(role, on)
	var names []string
	gaps := 0
	for child := range r.Tx.Children(gather.Entry) {
		if child.System || !child.Current() || !slices.Contains(expected, child.Kind) || r.accountedFor(child, role.Gather) {
			continue
		}
		if gaps++; gaps <= maxNamedGaps {
			names = append(names, nameFor(audience, child))
		}
	}
	if gaps == 0 {
		return
	}
	text := fmt.Sprintf("no %s was written for %s", strings.Join(role.Gather, " or "), strings.Join(names, ", "))
	if gaps > len(names) {
		text += fmt.Sprintf(" and %d more", gaps-len(names))
	}
	r.remark(gather, bb.Entry{Kind: bb.KindNotice, Text: text, Tags: []string{protocol.TagGap}, Author: "coordinator", VisibleTo: audience.VisibleTo})
}

// accountedFor reports whether e, or anything beneath it, is of one of the kinds, is the
// notice of a failure, or was declined by a role that it woke.
func (r *run) accountedFor(e bb.Entry, kinds []string) bool {
	switch {
	case e.Retracted:
		return false
	case e.System:
		return e.Kind == bb.KindNotice
	case slices.Contains(kinds, e.Kind):
		return true
	}
	wrote := map[string]bool{}
	for child := range r.Tx.Children(e.ID) {
		if r.accountedFor(child, kinds) {
			return true
		}
		wrote[child.Author] = wrote[child.Author] || child.Task != 0 && !child.System
	}
	return slices.ContainsFunc(r.woken(r.rules, e, e.Author), func(w waking) bool { return !wrote[w.role.Name] })
}

// nameFor says which entry e is, in words that the readers of a notice may see.
func nameFor(notice, e bb.Entry) string {
	name := e.Kind + " " + e.ID.String()
	switch {
	case e.Source != "" && len(e.VisibleTo) == 0:
		return name + " (" + e.Place() + ")"
	case access.MayQuote(notice, e):
		return fmt.Sprintf("%s (%.80s)", name, oneLine(e.Content()))
	}
	return name
}
