package mcpserver

import (
	"errors"
	"fmt"
	"iter"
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

// A row is one item of a list.
type row struct {
	text string
	next string // the argument that goes on after it
}

// page shows rows in their order until the budget is spent, and says how to go on.
func (c *call) page(rows iter.Seq2[row, error], none string) (string, error) {
	var (
		text strings.Builder
		more string
		room = c.room("")
	)
	for r, err := range rows {
		if err != nil {
			return "", err
		}
		if room -= counter.Count(r.text); room < 0 {
			more = "There are more: call again with " + more + ". "
			return text.String() + more + cutNote(text.String()), nil
		}
		text.WriteString(r.text)
		more = r.next
	}
	if text.Len() == 0 {
		return none, nil
	}
	return text.String() + cutNote(text.String()), nil
}

func cutNote(text string) string {
	if !strings.Contains(text, cutMark) {
		return ""
	}
	return "[…] marks a cut; call read with an id for all of an entry."
}

// rowsOf makes a row of each record that show admits.
func rowsOf[T any](records iter.Seq2[T, error], show func(T) (row, bool)) iter.Seq2[row, error] {
	return func(yield func(row, error) bool) {
		for record, err := range records {
			if err != nil {
				yield(row{}, err)
				return
			}
			if r, ok := show(record); ok && !yield(r, nil) {
				return
			}
		}
	}
}
