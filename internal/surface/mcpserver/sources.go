package mcpserver

import (
	"errors"
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/roles"
)

const (
	excerptTokens = 120
	mostNamed     = 8 // ids in a note
)

// hitsFor is a few times the hits that could fit, so that short ones can fill the gaps.
func hitsFor(budget int) int { return min(budget/10, 1000) }

// sources shows what fits room, as a role would be shown it, and notes the rest.
// If the required entries do not fit whole, they lead the hits and are cut like them.
func sources(required []bb.Entry, hits []bb.Hit, room int) (string, error) {
	var all []bb.Hit
	for _, e := range required {
		all = append(all, bb.Hit{Entry: e, Score: 1})
	}
	all = append(all, hits...)
	view, err := roles.Pack(required, hits, roles.SelectOptions{Budget: room})
	if _, overflow := errors.AsType[*contextview.Overflow](err); overflow {
		view, err = roles.Pack(nil, all, roles.SelectOptions{Budget: room})
	}
	settled := map[bb.EntryID]bool{}
	for _, p := range view.Included {
		settled[p.ID] = !p.Cut
	}
	var rest []string
	for _, hit := range all {
		if !settled[hit.ID] {
			settled[hit.ID], rest = true, append(rest, hit.ID.String())
		}
	}
	if len(rest) > mostNamed {
		rest = append(rest[:mostNamed], fmt.Sprintf("and %d more, which search or read can list", len(rest)-mostNamed))
	}
	if len(rest) > 0 {
		view.Text += fmt.Sprintf("Cut or left out for room: %s. Call read with an id for all of an entry.", strings.Join(rest, ", "))
	}
	return view.Text, err
}

// excerpt is the start of an entry, as a source.
func excerpt(hit bb.Hit) string {
	bare := hit // for one whose labels alone are too long
	bare.Entry = bb.Entry{ID: hit.ID, Kind: bb.KindPassage, Text: hit.Text, Data: hit.Data}
	var view roles.Selection
	for forms := []bb.Hit{hit, bare}; view.Text == "" && len(forms) > 0; forms = forms[1:] {
		view, _ = roles.Pack(nil, forms[:1], roles.SelectOptions{Budget: excerptTokens}) // only pinned entries overflow
	}
	return view.Text
}
