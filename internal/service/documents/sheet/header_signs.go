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
	case first.standsOutFrom(ahead[1:]) && first.styledAsHeader(header) && !slices.ContainsFunc(body, row.emphasised):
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
		len(below) > 1 && len(body) > 1 && narrower(unbroken(ahead), body))
}

// mayStartTable reports whether ahead, which comes after a blank row, begins with what could be
// another header or just as well more data. That is so in a table of only words with a plain header.
func mayStartTable(header row, body, ahead []row) bool {
	ahead, body = unbroken(firstFew(ahead)), lastFew(body)
	first, below := ahead[0], ahead[1:]
	if len(body) == 0 || len(below) == 0 || header.emphasised() || first.lone() || below[0].lone() {
		return false
	}
	// Codes and addresses, such as "B-201" above "B-202", are values though they count as words.
	isCode := func(c cell) bool { return strings.ContainsAny(c.text, "0123456789@") }
	isName := func(c cell) bool { return c.isWords() && (!isCode(c) || !isCode(below[0].at(c.col))) }
	hasGaps := len(first.cells) < first.end()-first.start()
	return !hasGaps && first.share(isName) == 1 && !first.recursIn(body) && !first.recursIn(below)
}

// followsCaption reports whether ahead begins with a header, given that all that stands
// before the gap above it is one row such as "Owner | Kim".
func followsCaption(caption row, ahead []row) bool {
	first, below := ahead[0], unbroken(firstFew(ahead))[1:]
	return first.allLabels(below) && first.contrasts(below) && (first.share(cell.isCommonName) > 0.5 || !caption.allLabels(below))
}

// styledAsHeader reports whether an emphasised row is marked as a header would be, given an earlier one.
// A fill alone more often highlights a row of data, unless that is also all that marks the earlier header.
func (r row) styledAsHeader(earlier row) bool {
	return r.emphasised() && (r.cells[0].bold || earlier.emphasised() && !earlier.cells[0].bold)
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
	return len(series) > 1 && series[0].kind() == date || r.isSeries()
}

// isSeries reports whether the row's figures count on as the names of columns do: 2023, 2024 or 1, 2, 3.
// 2000 beside 1950 is more likely money.
func (r row) isSeries() bool {
	figures := slices.DeleteFunc(slices.Clone(r.cells), cell.isWords)
	if len(figures) < 2 || figures[0].kind() != year && (len(figures) < 3 || figures[0].text != "1") {
		return false
	}
	first, _ := strconv.Atoi(figures[0].text)
	second, _ := strconv.Atoi(figures[1].text)
	for i, c := range figures {
		if c.text != strconv.Itoa(first+i*(second-first)) {
			return false
		}
	}
	return second-first == 1 || first-second == 1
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

// narrower reports whether rows all end before the column in which the others all end.
func narrower(rows, others []row) bool {
	end := others[0].end()
	return !slices.ContainsFunc(others, func(r row) bool { return r.end() != end }) &&
		!slices.ContainsFunc(rows, func(r row) bool { return r.end() >= end })
}

// commonNames are words that name a field far more often than they are its value. They decide
// only where neither formatting nor the kinds of values do.
var commonNames = strings.Fields(`address age amount answer author category city client code color colour comment company contact
	content cost count country currency customer date default definition department description detail details due e-mail email
	employee id item key location manager meaning metric month name note notes owner period phone price product project qty
	quantity question region result role score setting sku staff status subject supplier task team term text title town type
	value vendor version year
	가격 값 금액 날짜 내용 담당자 도시 번호 부서 비고 상태 색상 설명 성명 수량 연락처 이름 제품 주소 지역 직급 품목 항목`)

func (c cell) isCommonName() bool { return slices.Contains(commonNames, strings.ToLower(c.text)) }
