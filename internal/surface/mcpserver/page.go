package mcpserver

import (
	"fmt"
	"iter"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
)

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

const (
	excerptTokens = 120
	mostNamed     = 8 // ids in a note
)

// sources shows what fits room, as a role would be shown it, and names the rest.
func sources(required []bb.Entry, hits []bb.Hit, room int) (string, error) {
	text, rest, err := view.PackOrCut(required, hits, room)
	if len(rest) == 0 {
		return text, err
	}
	named := strings.ReplaceAll(strings.Trim(fmt.Sprint(rest[:min(len(rest), mostNamed)]), "[]"), " ", ", ")
	if len(rest) > mostNamed {
		named += fmt.Sprintf(", and %d more, which search or read can list", len(rest)-mostNamed)
	}
	return fmt.Sprintf("%sCut or left out for room: %s. Call read with an id for all of an entry.", text, named), err
}

// excerpt is the start of an entry, as a source.
func excerpt(hit bb.Hit) string {
	bare := hit // for one whose labels alone are too long
	bare.Entry = bb.Entry{ID: hit.ID, Kind: bb.KindPassage, Text: hit.Text, Data: hit.Data}
	var shown view.Selection
	for forms := []bb.Hit{hit, bare}; shown.Text == "" && len(forms) > 0; forms = forms[1:] {
		shown, _ = view.Pack(nil, forms[:1], view.SelectOptions{Budget: excerptTokens}) // only pinned entries overflow
	}
	return shown.Text
}
