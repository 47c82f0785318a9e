package sheet

import (
	"slices"
	"strconv"
	"strings"
)

// startsTable reports whether ahead begins with the header of another table, and not with
// more rows of the one that has the given header and ends in body.
func startsTable(header row, body, ahead []row) bool {
	ahead, body = firstFew(ahead), lastFew(body)
	first, below := ahead[0], unbroken(ahead)[1:]
	switch {
	case len(ahead) == 1 || first.lone():
		return false
	case first.standsOutFrom(ahead[1:]) && !slices.ContainsFunc(body, row.emphasised):
		return first.allLabels(ahead[1:]) || len(below) > 0 && first.contrasts(below)
	case len(below) == 0: // as in a file with a blank line after every row
		return false
	case len(body) > 0 && first.share(func(c cell) bool { return strings.EqualFold(c.text, header.at(c.col).text) && c.kind() == words }) >= 0.5:
		return true
	case first.emphasised() || first.allLabels(below):
		// Sparse rows of words can look like nested headings, but have no values of another kind beneath.
		if _, end := headerAround(ahead, 0); end > 1 && (first.emphasised() || ahead[1].allLabels(ahead[end:]) && ahead[1].contrasts(ahead[end:])) {
			return true
		}
	}
	if !first.allLabels(below) || first.recursIn(body) || first.recursIn(below) {
		return false
	}
	if min(first.end(), below[0].end()) > header.end() && !slices.ContainsFunc(body, func(r row) bool { return r.end() >= first.end() }) {
		return true
	}
	return len(body) > 0 && (first.contrasts(body) || first.contrasts(below) || first.share(cell.isCommonName) > 0.5 ||
		narrower(unbroken(ahead), body))
}

// standsOutFrom reports whether the row is emphasised and those beneath it are not.
func (r row) standsOutFrom(below []row) bool {
	return r.emphasised() && slices.ContainsFunc(firstFew(below), func(r row) bool { return !r.lone() && !r.emphasised() })
}

// allLabels reports whether every cell could name a column: it holds words, or is one of
// a series of years or dates above values of another kind.
func (r row) allLabels(below []row) bool {
	var series []cell
	for _, c := range r.cells {
		if c.kind() == words {
			continue
		}
		if !c.standsOut(kindOfColumn(below, c.col)) {
			return false
		}
		series = append(series, c)
	}
	if len(series) == 0 || r.emphasised() {
		return true
	}
	if len(series) == 1 {
		return false
	}
	a, _ := strconv.Atoi(series[0].text)
	b, _ := strconv.Atoi(series[1].text)
	return series[0].kind() == date || a-b == 1 || b-a == 1 // 2000 beside 1950 is more likely money
}

// contrasts reports whether the row has words in a column in which rows hold values, or is
// labels that differ in kind from them.
func (r row) contrasts(rows []row) bool {
	labels := r.allLabels(rows)
	return slices.ContainsFunc(r.cells, func(c cell) bool {
		return (labels || c.kind() == words) && c.standsOut(kindOfColumn(rows, c.col))
	})
}

// recursIn reports whether one of the row's cells comes again in its column, as values do and names do not.
func (r row) recursIn(rows []row) bool {
	return slices.ContainsFunc(r.cells, func(c cell) bool {
		return slices.ContainsFunc(rows, func(other row) bool { return other.at(c.col).text == c.text })
	})
}

// share returns the part of the cells that pass a test.
func (r row) share(test func(cell) bool) float64 {
	n := 0
	for _, c := range r.cells {
		if test(c) {
			n++
		}
	}
	return float64(n) / float64(max(len(r.cells), 1))
}

// narrower reports whether several rows all end before the column in which several others all end.
func narrower(rows, others []row) bool {
	end := others[0].end()
	return len(rows) > 2 && len(others) > 1 &&
		!slices.ContainsFunc(others, func(r row) bool { return r.end() != end }) &&
		!slices.ContainsFunc(rows, func(r row) bool { return r.end() >= end })
}

// commonNames are words that name a field far more often than they are its value. They decide
// only where neither formatting nor the kinds of values do.
var commonNames = strings.Fields(`address amount answer author category city client code color colour company contact
	cost count country currency customer date department description e-mail email employee id item location
	manager month name notes owner period phone price product project qty quantity region role score status
	subject supplier team title type value vendor version year`)

func (c cell) isCommonName() bool { return slices.Contains(commonNames, strings.ToLower(c.text)) }
