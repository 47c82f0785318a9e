package content

import (
	"slices"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

const (
	maxHeaderRows = 5
	sampleRows    = 20 // how many rows show what a column holds
)

// startsWithCaption reports whether the first row stands above the table proper: it is blank,
// or one cell fills it, or it has a single text and the file marks the next row as the header.
func (g grid) startsWithCaption() bool {
	if len(g.rows) == 0 {
		return false
	}
	if g.width == 1 && g.rows[0].Header && len(g.rows) > 1 && g.at(0, 0).text != "" {
		return false
	}
	if g.isBanner(0) {
		return true
	}
	for x := 1; x < g.width; x++ {
		if g.at(x, 0).text != "" {
			return false
		}
	}
	return g.at(0, 0).text == "" || len(g.rows) > 2 && !g.rows[0].Header && (g.rows[1].Header || g.width > 2 && g.namesEveryColumn(1))
}

func (g grid) namesEveryColumn(y int) bool {
	return len(g.places[y]) == g.width && !slices.ContainsFunc(g.places[y], func(b *box) bool { return b == nil || kindOf(b.text) != words })
}

// mergeHeadings merges each heading of the first row with the empty or equal cells to its right,
// if the second row then divides them. People often type a heading of two rows without merging.
func (g grid) mergeHeadings() {
	if len(g.rows) < 3 {
		return
	}
	typed, merged := g.places[0], make([]*box, g.width)
	for x := range merged {
		merged[x] = g.at(x, 0)
		if text := merged[x].text; x > 0 && merged[x-1].text != "" && (text == "" || text == merged[x-1].text) &&
			g.at(x-1, 1).text != "" && g.at(x, 1).text != "" && g.at(x-1, 1) != merged[x-1] && g.at(x, 1) != merged[x] {
			merged[x] = merged[x-1]
		}
	}
	if g.places[0] = merged; g.isBanner(0) || !g.dividesHeadings(1, g.rows[1].Header && !g.rows[len(g.rows)-1].Header) {
		g.places[0] = typed
	}
}

// headerRows counts the rows that name the columns. In doubt a row is data: a heading that is
// read as a row can still be understood, but a row that is read as a heading is lost.
func (g grid) headerRows() int {
	marked := slices.IndexFunc(g.rows, func(r Row) bool { return !r.Header })
	if marked > maxHeaderRows { // the mark was put on rows that were selected by chance
		marked = 1
	}
	if marked == 0 && g.startsWithData() {
		return 0
	}
	n := 1
	for n < min(len(g.rows)-1, maxHeaderRows) && !g.isBanner(n) && (n < marked && !g.holdsNumber(n) || g.dividesHeadings(n, n < marked)) {
		n++
	}
	return n
}

// startsWithData reports whether the first row is a label with its values, like the rows below.
func (g grid) startsWithData() bool {
	label, value := g.at(0, 0), g.at(1, 0)
	if g.width < 2 || label.text == "" || label == value || value.label {
		return false
	}
	isLabelled := func(x, y int) bool {
		return g.at(x, y).label && !g.at(x+1, y).label || strings.HasSuffix(g.at(x, y).text, ":") && !strings.HasSuffix(g.at(x+1, y).text, ":")
	}
	switch labelled := isLabelled(0, 0) && (isLabelled(0, 1) || isLabelled(0, 2)); {
	case g.width == 2:
		return labelled || g.rows[0].NoHeader && !g.namesNumbers(1) || kindOf(value.text) == number
	case g.width%2 == 0 && labelled && isLabelled(2, 0): // pairs side by side
		return true
	default:
		return (labelled || g.rows[0].NoHeader) && g.holdsNumber(0)
	}
}

// namesNumbers reports whether a column is words above nothing but numbers. That outweighs
// NoHeader, which some programs put on every table.
func (g grid) namesNumbers(x int) bool {
	const fewestRows = 4
	for y := 1; y < min(len(g.rows), sampleRows); y++ {
		if kindOf(g.at(x, y).text) != number {
			return false
		}
	}
	return len(g.rows) >= fewestRows && kindOf(g.at(x, 0).text) == words
}

func (g grid) holdsNumber(y int) bool {
	return slices.ContainsFunc(g.places[y], func(b *box) bool { return b != nil && kindOf(b.text) == number })
}

// dividesHeadings reports whether row y names the parts of the merged headings above it, as
// "May" and "June" do under "Sales", and "Ann" and "Lee" under "Name" do not.
func (g grid) dividesHeadings(y int, marked bool) bool {
	var (
		parts            []int // the columns in which the row divides a heading
		reaches, crowded bool  // another heading reaches down into the row, or has text beneath it
	)
	widths := map[*box]int{}
	for x := range g.width {
		widths[g.at(x, y-1)]++
		widths[g.at(x, y)]++
	}
	for x := range g.width {
		switch above, cell := g.at(x, y-1), g.at(x, y); {
		case cell.text == "":
		case cell == above:
			reaches = true
		case above.text == "":
		case widths[above] > widths[cell]:
			parts = append(parts, x)
		default:
			crowded = true
		}
	}
	switch {
	case len(parts) == 0:
		return false
	case marked || reaches && !crowded:
		return true
	case g.holdsNumber(y):
		return false
	case g.isLabels(y) && !g.isLabels(len(g.rows)/2+1), g.namesEveryColumn(y) && g.standsAboveNumbers(y):
		return true
	}

	unlike, repeats, seen := 0, false, map[string]*box{}
	for _, x := range parts {
		name, heading := g.at(x, y).text, g.at(x, y-1)
		if g.recurs(x, y) {
			return false
		}
		if g.isUnlikeColumn(x, y) {
			unlike++
		}
		repeats, seen[name] = repeats || seen[name] != nil && seen[name] != heading, heading
	}
	hasNoLabel := g.at(0, y).text == "" && g.at(0, len(g.rows)-1).text+g.at(0, y+1).text != ""
	return unlike >= 2 || !crowded && (hasNoLabel || repeats)
}

// standsAboveNumbers reports whether some column holds numbers in both of the two rows beneath y.
func (g grid) standsAboveNumbers(y int) bool {
	for x := range g.width {
		if kindOf(g.at(x, y+1).text) == number && kindOf(g.at(x, y+2).text) == number {
			return true
		}
	}
	return false
}

// isLabels reports whether all the text of a row is set as headings are.
func (g grid) isLabels(y int) bool {
	return y < len(g.places) && !slices.ContainsFunc(g.places[y], func(b *box) bool { return b != nil && b.text != "" && !b.label })
}

// recurs reports whether a cell's text stands again further down its column, as only a value does.
func (g grid) recurs(x, y int) bool {
	for below := y + 1; below <= y+sampleRows; below++ {
		if cell := g.at(x, below); cell != g.at(x, y) && cell.text == g.at(x, y).text {
			return true
		}
	}
	return false
}

// isUnlikeColumn reports whether a cell is more like a name than most of those below it.
func (g grid) isUnlikeColumn(x, y int) bool {
	own, votes, found := kindOf(g.at(x, y).text), 0, false
	for below := y + 1; below <= y+sampleRows; below++ {
		switch kind := kindOf(g.at(x, below).text); {
		case kind == blank:
		case kind > own:
			votes, found = votes+1, true
		default:
			votes--
		}
	}
	return own != blank && found && votes >= 0
}

// A textKind says how much a cell's text is like a value. The later ones are more so.
type textKind int

const (
	blank    textKind = iota // or a stand-in for a missing value
	words                    // "May", "Q1"
	year                     // "2024", "2023/24"
	quantity                 // "3 kg", "USD 40", "1st half"
	number                   // "70", "$1,200", "15%"
)

var (
	standIn       = lazyregexp.New(`^(?i:[-–—?.…]*|n/?a|n\.a\.|tb[acd]|none|nil|unknown|pending)$`)
	yearPattern   = lazyregexp.New(`^(19|20)\d\d([-–/](19|20)?\d\d)?$`)
	startsAsValue = lazyregexp.New(`^([^\pL\d]*|[A-Z]{3} )\d`)
)

func kindOf(text string) textKind {
	const longestValue = 40
	switch {
	case len(text) > longestValue:
		return words
	case standIn.MatchString(text):
		return blank
	case yearPattern.MatchString(text):
		return year
	case !startsAsValue.MatchString(text):
		return words
	case strings.ContainsFunc(text, unicode.IsLetter):
		return quantity
	}
	return number
}
