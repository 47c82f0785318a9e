package query

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// A column is a field of a table's entries, or holds their cells of one name.
type column struct {
	name     string
	field    *field     // nil if it holds cells
	namesake string     // the column that its name might have meant
	first    bb.EntryID // to have such a cell

	// What its cells are like, by the file that they were imported from. All other entries are under "".
	files map[string]*sample
	units map[string]bool
	width int // of its cells if they are all digits and as long, and otherwise -1; 0 before the first

	numeric, fractions, booleans, nests bool
	long                                bool // it has an integer that a float would round
	doubtful                            bool // a cell may be one that a query must not use

	used      bool
	onlyShown bool               // the query does nothing with it but print it
	values    map[string]reading // by entry, if it is doubtful and used
}

// A sample is what the cells of one column of one file show of how to read them.
type sample struct {
	numbers, numerals int             // JSON's own, and those in text
	amounts           int             // numerals with a separator or a unit
	words             map[string]bool // the different texts that are no number, up to maxWords
	moreWords         int
	identifiers       bool

	point, comma bool // some numeral can have only this decimal mark
	ambiguous    bool // some numeral can have either
	grouped      bool // some numeral can have its commas only between thousands
	fileHasPoint bool // the file is a sheet or a column of it is grouped, and none has a decimal comma
}

const maxWords = 20

// numeric reports whether the cells are meant as numbers. A title such as 1984 does not
// make them so, and neither does a word such as "pending" unmake them, however often it occurs.
func (s *sample) numeric() bool {
	evidence := s.numerals + 3*s.amounts // which are less likely to be names
	return s.numbers > 0 || evidence > 0 && evidence >= len(s.words)+s.moreWords && (!s.identifiers || s.amounts > 0)
}

// note takes a cell into account.
func (c *column) note(file string, x cell) {
	s := c.files[file]
	if s == nil {
		s = &sample{words: map[string]bool{}}
		c.files[file] = s
	}
	text := strings.TrimSpace(x.text)
	if x.form != null && !isBlank(text) {
		c.noteWidth(x.text)
	}
	switch {
	case x.form == duplicate:
		c.doubtful = true
	case x.form == null, isBlank(text):
	case x.form == boolean:
		c.booleans = true
		s.numerals++
	case x.form == number:
		s.numbers++
		c.noteNumber(text, "")
	case identifier.MatchString(text):
		s.identifiers = true
	default:
		c.nests = c.nests || x.form == nested
		c.noteText(s, text)
	}
}

func (c *column) noteWidth(text string) {
	if strings.Trim(text, "0123456789") == "" && (c.width == 0 || c.width == len(text)) {
		c.width = len(text)
	} else {
		c.width = -1
	}
}

// padded reports whether the cells are numbers that zeros fill to one width, as months or postcodes are.
// They stay text, and are compared as numbers.
func (c *column) padded() bool {
	const floatDigits = 15
	return !c.numeric && c.width > 0 && c.width <= floatDigits
}

func (c *column) noteText(s *sample, text string) {
	switch n, ok := parseNumeral(text); {
	case ok:
		s.numerals++
		s.point, s.comma = s.point || n.comma == "", s.comma || n.point == ""
		s.ambiguous = s.ambiguous || n.isAmbiguous()
		s.grouped = s.grouped || n.comma == "" && strings.Contains(text, ",")
		if n.unit != "" || strings.ContainsAny(text, ".,") {
			s.amounts++
		}
		c.fractions = c.fractions || hasFraction(n.comma)
		c.noteNumber(cmp.Or(n.point, n.comma), n.unit)
	case len(text) <= maxNumeralBytes && quantity.MatchString(text):
		s.numerals++
		c.doubtful = true
	case len(s.words) < maxWords:
		s.words[text] = true
	case !s.words[text]:
		s.moreWords++
	}
}

func (c *column) noteNumber(plain, unit string) {
	c.units[unit] = true
	switch n := numberOf(plain).(type) {
	case float64:
		c.fractions, c.doubtful = true, c.doubtful || plainjson.ExceedsFloat(plain)
	case int64:
		c.long = c.long || n > 1<<53 || n < -1<<53
	default:
		c.doubtful = true
	}
}

// settle decides the column's type, once it has noted every cell.
func (c *column) settle() {
	if !c.units["%"] && len(c.units) > 1 { // a bare number is in the currency of the rest
		delete(c.units, "")
	}
	mixed := len(c.units) > 1 || c.booleans && len(c.units) > 0
	for file, s := range c.files {
		c.numeric = c.numeric || s.numeric()
		mixed = mixed || s.identifiers || len(s.words) > 0 || s.ambiguous && (file == "" || s.comma || !s.point)
	}
	c.doubtful = c.doubtful || c.numeric && mixed
}

// A reading is the value of a cell, or else its text and why it has no value.
type reading struct {
	value any
	doubt string
}

const tooManyDigits = "has more than 17 digits, and SQLite would round it"

func (c *column) read(file string, x cell) reading {
	text := strings.TrimSpace(x.text)
	doubt := func(why string, args ...any) reading { return reading{x.text, fmt.Sprintf(why, args...)} }
	switch {
	case x.form == duplicate && file != "":
		return doubt("is one of several values under that name, as earlier releases stored a cell of several lines or a heading used twice; import the file again")
	case x.form == duplicate:
		return doubt("is one of several values under that name, since SQL ignores case")
	case x.form == null, (c.numeric || c.padded()) && isBlank(text):
		return reading{}
	case !c.numeric:
		return reading{value: x.text}
	case x.form == boolean && len(c.units) == 0:
		return reading{value: strings.EqualFold(text, "true")}
	}
	n, ok := numeral{point: text, comma: text}, true
	if x.form != number {
		n, ok = parseNumeral(text)
		ok = ok && !identifier.MatchString(text)
	}
	plain := c.files[file].choose(n, x.form == stringed && n.point == text)
	switch value := numberOf(plain); {
	case !ok:
		return doubt("cannot be read as a number")
	case len(c.units) > 1:
		return doubt("is among numbers of different units: %q", slices.Sorted(maps.Keys(c.units)))
	case plain == "", file == "" && n.isAmbiguous(): // entries of no file have no decimal mark in common
		return doubt("may mean %s or %s", n.point, n.comma)
	case value == nil:
		return doubt("is too large to be exact")
	case plainjson.ExceedsFloat(plain):
		return reading{x.text, tooManyDigits}
	default:
		return reading{value: value}
	}
}

// choose returns the one meaning that a numeral can have among its neighbours, or "" if it has two.
// asInJSON says that it is written as a JSON number would be, by something that writes JSON.
func (s *sample) choose(n numeral, asInJSON bool) string {
	switch {
	case !n.isAmbiguous():
		return cmp.Or(n.point, n.comma)
	case !s.comma && (s.point || s.fileHasPoint || asInJSON):
		return n.point
	case s.comma && !s.point && !asInJSON:
		return n.comma
	}
	return ""
}

// affinity has SQLite compare a column of numbers with '5' as with 5, and one of text with 5 as with '5'.
func (c *column) affinity() string {
	switch {
	case c.field != nil:
		return c.field.affinity
	case !c.numeric:
		return "text"
	case c.fractions && c.long:
		return "numeric"
	case c.fractions: // or 5.00 would become an integer, and half of it 2
		return "real"
	}
	return "integer"
}

// typeName is what a person or a model is told of the column.
func (c *column) typeName() string {
	switch units := strings.Join(slices.Sorted(maps.Keys(c.units)), " "); {
	case c.numeric && c.booleans && len(c.units) == 0:
		return "boolean"
	case c.numeric && units != "":
		return c.affinity() + " in " + strings.TrimSpace(units)
	case c.nests && !c.numeric:
		return "json"
	}
	return c.affinity()
}
