package documents

import (
	"fmt"
	"iter"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// maxTextBytes bounds what a file may unfold to: a table repeats its header in
// every row, and a compressed file can hold far more than its size.
const maxTextBytes = 256 << 20

var errTooMuchText = fmt.Errorf("holds more than %d MiB of text; split it into several files", maxTextBytes>>20)

// A piece is a passage or a row. It takes a tenth of the room of its entry.
type piece struct {
	text, title string
	first, last int // its place, in the unit of its cutting
}

// A cutting is a file cut into pieces.
type cutting struct {
	unit    string
	pieces  []piece
	leftOut []string // what of the file is in no piece, if a person should know
	lost    []string // text that it holds, but that could not be read
	bytes   int      // of its rows
}

func (c *cutting) addRow(number int, text string) error {
	switch c.bytes += len(text); {
	case len(text) > blackboard.MaxEntryBytes:
		return fmt.Errorf("row %d holds more than %d MiB, the limit of an entry", number, blackboard.MaxEntryBytes>>20)
	case c.bytes > maxTextBytes:
		return errTooMuchText
	case len(c.pieces) == maxFileLines:
		return errTooLarge
	case strings.TrimSpace(text) != "":
		c.pieces = append(c.pieces, piece{text: text, first: number, last: number})
	}
	return nil
}

// entries gives each piece the key "<source>#<n>".
func (c cutting) entries(source string) iter.Seq[blackboard.Entry] {
	return func(yield func(blackboard.Entry) bool) {
		for i, p := range c.pieces {
			if !yield(blackboard.Entry{
				Kind: blackboard.KindPassage, Text: p.text, Title: p.title, Key: fmt.Sprintf("%s#%d", source, i+1),
				Source: source, Unit: c.unit, Line: p.first, EndLine: p.last,
			}) {
				return
			}
		}
	}
}
