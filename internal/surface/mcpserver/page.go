package mcpserver

import (
	"iter"
	"strings"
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
