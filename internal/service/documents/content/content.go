// Package content is what the readers of file formats have in common: the form in which they
// return a file's text, and how they write a table or struck-out words in it.
package content

import (
	"errors"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// A Document is the text of a file.
type Document struct {
	Segments []Segment

	LeftOut    []string // notes on what was left out on purpose, such as a hidden sheet
	Unreadable []string // notes on text that could not be read; each is a failure
}

// A Segment is a stretch of a file that shares no passage with another: a page, a slide,
// a table on a sheet, or the whole text.
type Segment struct {
	Part   string   // where its positions count from, if not the file's start, as in "sheet Costs"
	Unit   string   // what they count, such as blackboard.UnitPage; empty for lines
	Titles []string // the headings above all of it, outermost first
	Rows   bool     // each block is one entry, in the form of package rowtext
	Blocks []Block
}

// A Block is a paragraph, a heading or a row.
type Block struct {
	Text        string
	First, Last int  // its position, from 1
	Level       int  // above zero for a heading
	Continues   bool // it shares a passage with the block before it if it can, as a table's rows do
}

// Limits of one file. Its text can be far larger than the file: a table repeats its header
// in every row, and an archive unpacks.
const (
	MaxTextBytes = 256 << 20
	MaxRows      = 1_000_000
	// MaxItems is how many rows a [RowFunc] is given. It bounds what a gather collects, all of which its agent holds in memory.
	MaxItems = 100_000
)

var (
	// ErrEmpty means that a file holds nothing to read, which is no failure.
	ErrEmpty = errors.New("empty")
	// ErrTooMuchText means that a file is past MaxTextBytes.
	ErrTooMuchText = fmt.Errorf("holds more than %d MiB of text; split it into several files", MaxTextBytes>>20)
	// ErrTooManyRows means that a file is past MaxRows.
	ErrTooManyRows = fmt.Errorf("holds more than %d rows; split it into several files", MaxRows)
	// ErrTooManyItems means that a file is past MaxItems.
	ErrTooManyItems = errors.New("holds too many items")
	// ErrRowTooLarge means that a row would not fit in an entry.
	ErrRowTooLarge = fmt.Errorf("holds more than %d MiB, the limit of an entry", blackboard.MaxEntryBytes>>20)
)

// A RowFunc takes the text of each row as it is read, so that a file's rows need not be in memory
// together. The row's block then has only its position. An error ends the reading.
type RowFunc func(text string) error

// A Builder collects a Document within the limits. It keeps its first error, and adds
// nothing after it. The zero value is ready.
type Builder struct {
	Document
	Err   error
	OnRow RowFunc // may be nil

	bytes, rows   int
	cells, copied int // places in tables, and the bytes of text put in them
}

// Start begins a segment.
func (b *Builder) Start(s Segment) { b.Segments = append(b.Segments, s) }

// Add appends a block to the last segment, unless it is blank.
func (b *Builder) Add(block Block) {
	if b.Err != nil || strings.TrimSpace(block.Text) == "" {
		return
	}
	s := &b.Segments[len(b.Segments)-1]
	if b.bytes += len(block.Text); s.Rows {
		b.rows++
	}
	switch {
	case s.Rows && len(block.Text) > blackboard.MaxEntryBytes:
		b.Err = fmt.Errorf("row %d %w", block.First, ErrRowTooLarge)
	case b.bytes > MaxTextBytes:
		b.Err = ErrTooMuchText
	case b.rows > MaxRows:
		b.Err = ErrTooManyRows
	case b.rows > MaxItems && b.OnRow != nil:
		b.Err = ErrTooManyItems
	case s.Rows && b.OnRow != nil:
		b.Err, block.Text = b.OnRow(block.Text), ""
		fallthrough
	default:
		s.Blocks = append(s.Blocks, block)
	}
}
