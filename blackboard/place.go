package blackboard

import "fmt"

// Units that an entry's Line and EndLine count in a source that has no lines to
// speak of.
const (
	UnitPage      = "page"
	UnitRow       = "row"
	UnitParagraph = "paragraph"
)

// Place says where the entry came from, as in "guide.md:12-18", "terms.pdf page 3"
// or "orders.csv row 7".
func (e Entry) Place() string {
	span, plural := fmt.Sprint(e.Line), ""
	if e.EndLine > e.Line {
		span, plural = fmt.Sprintf("%d-%d", e.Line, e.EndLine), "s"
	}
	switch {
	case e.Line == 0:
		return e.Source
	case e.Unit == "":
		return e.Source + ":" + span
	}
	return e.Source + " " + e.Unit + plural + " " + span
}
