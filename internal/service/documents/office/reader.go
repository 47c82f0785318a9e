package office

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// What stands in the text for what cannot be read.
const (
	unknownSymbol   = "[?]"
	unknownEquation = "[unreadable equation]"
)

// A reader is what reading a Word file and reading a PowerPoint file have in common.
type reader struct {
	*archive
	out         content.Builder
	position    int // the current paragraph or slide
	textBytes   int
	chartCells  int
	hasPictures bool

	symbols, equations, charts places // where one could not be read
}

// spend counts text before it is written. Notes and numbers repeat, so a small file can hold much.
func (r *reader) spend(text string) bool {
	if r.textBytes += len(text); r.textBytes > content.MaxTextBytes {
		r.fail(content.ErrTooMuchText)
	}
	return r.err == nil
}

// finish returns the document, with notes on what could not be read.
func (r *reader) finish(unit string) (content.Document, error) {
	if err := cmp.Or(r.err, r.out.Err); err != nil {
		return content.Document{}, err
	}
	d := r.out.Document
	d.LeftOut = append(d.LeftOut, r.charts.note(unit, "charts in %s whose data cannot be read")...)
	d.LeftOut = append(d.LeftOut, r.symbols.note(unit, "symbols in %s that cannot be read, marked "+unknownSymbol)...)
	d.Unreadable = append(d.Unreadable, r.equations.note(unit, "equations in %s that are in an old format, marked "+unknownEquation+"; convert them to Office Math")...)
	for _, s := range d.Segments {
		if len(s.Blocks) > 0 {
			return d, nil
		}
	}
	if r.hasPictures {
		return content.Document{}, errOnlyPictures
	}
	return d, nil
}

// isOldEquation reports whether an embedded object, given by its program, is an equation.
func isOldEquation(program string) bool {
	return strings.HasPrefix(program, "Equation.") || strings.Contains(program, "Math")
}

// places are the paragraphs or slides that a note is about, in order.
type places []int

func (p *places) add(position int) {
	if position = max(position, 1); len(*p) == 0 || (*p)[len(*p)-1] != position {
		*p = append(*p, position)
	}
}

// note puts "slides 2, 5" or the like in format. It returns no note if there are no places.
func (p places) note(unit, format string) []string {
	const listed = 10
	if len(p) == 0 {
		return nil
	} else if len(p) > 1 {
		unit += "s"
	}
	var numbers []string
	for _, position := range p[:min(len(p), listed)] {
		numbers = append(numbers, strconv.Itoa(position))
	}
	list := unit + " " + strings.Join(numbers, ", ")
	if len(p) > listed {
		list += fmt.Sprintf(" and %d more", len(p)-listed)
	}
	return []string{fmt.Sprintf(format, list)}
}

// labels tells whether a cell is a label: all of its text is bold.
type labels struct{ bold, plain int }

func (l *labels) count(text string, bold bool) {
	switch {
	case strings.TrimSpace(text) == "":
	case bold:
		l.bold++
	default:
		l.plain++
	}
}

// since reports whether all the text that was counted after an earlier state is bold.
func (l labels) since(earlier labels) bool { return l.bold > earlier.bold && l.plain == earlier.plain }
