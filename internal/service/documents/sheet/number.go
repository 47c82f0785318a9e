package sheet

import (
	"math"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/lib/rowtext"
)

// A numberPrinter shows numbers in their formats. It chooses the section of a format, and excelize
// lays out the digits. Given the whole format, excelize passes over conditions and the words beside
// General, and drops a sign that is shown by colour.
type numberPrinter struct {
	from1904 bool

	// Excelize formats only cells, so each number goes through the first cell of this file.
	scratch *excelize.File
	styles  map[string]int // by code
}

const scratchSheet = "Sheet1"

// print returns a stored number as its format shows it, followed by any digits that this hides.
func (p *numberPrinter) print(stored string, f numberFormat) (string, kind) {
	n, err := strconv.ParseFloat(strings.TrimSpace(stored), 64)
	if err != nil || math.IsInf(n, 0) || math.IsNaN(n) {
		return stored, untyped
	}
	s := f.sectionFor(n)
	if s != nil && s.clock != (clock{}) {
		if text, ok := s.clock.print(n, p.from1904); ok {
			return text, date
		}
		s = nil
	}
	if len(stored) > excelDigits && allDigits(stored) && (s == nil || s.code == general || s.code == "0") {
		return stored, number // an id that a float would round
	}
	text := p.inSection(math.Abs(n), s)
	if text == "" { // a format that hides its number, which is data all the same
		return plainNumber(n), number
	}
	if n < 0 && strings.ContainsAny(text, "123456789") && !hasSign(text, p.inSection(-n, f.sectionFor(-n))) {
		text = "-" + text
	}
	return withHiddenDigits(text, n, s), number
}

// withHiddenDigits adds the stored number to a text that shows it rounded or scaled, so that a sum of such cells is Excel's own.
func withHiddenDigits(text string, n float64, s *section) string {
	const noise = 1e-9 // what Excel's own arithmetic leaves where there should be zero
	unit := ""
	if strings.Contains(s.symbols, "%") {
		n, unit = n*100, "%"
	}
	digits := strings.Map(func(r rune) rune {
		if r == '.' || '0' <= r && r <= '9' {
			return r
		}
		return -1
	}, strings.TrimFunc(text, func(r rune) bool { return r < '0' || r > '9' }))
	if strings.HasPrefix(strings.TrimLeft(text, "-($€£¥ "), ".") { // as in .50
		digits = "." + digits
	}
	shown, _ := strconv.ParseFloat(digits, 64) // or else it shows no number, as a dash for zero does
	if math.Abs(toExcelDigits(shown)-toExcelDigits(math.Abs(n))) < noise {
		return text
	}
	return rowtext.WithExact(text, plainNumber(n)+unit)
}

// hasSign reports whether a negative number is marked as one, by any symbol that its
// opposite lacks. Some formats mark it by colour alone.
func hasSign(text, opposite string) bool {
	return text[0] == '-' || strings.ContainsFunc(text, func(r rune) bool { return !strings.ContainsRune(opposite+"0123456789., ", r) })
}

// maxScratchStyles bounds the formats in use, since excelize looks through them all for each number.
const maxScratchStyles = 1000

// inSection formats a number that is not negative. It returns "" if it cannot.
func (p *numberPrinter) inSection(n float64, s *section) string {
	if s == nil || s.code == general || s.code == "" || strings.Contains(s.symbols, "@") || n >= 1e21 {
		return ""
	}
	code := s.code
	if strings.Contains(code, general) {
		_, fraction, _ := strings.Cut(plainNumber(n), ".")
		code = strings.ReplaceAll(code, general, strings.TrimSuffix("0."+strings.Repeat("0", len(fraction)), "."))
	} else if m := decimals.FindStringSubmatch(s.symbols); m != nil {
		n = roundAsExcel(n, len(m[1])+2*strings.Count(s.symbols, "%"))
	}
	if p.scratch == nil || len(p.styles) == maxScratchStyles {
		p.scratch, p.styles = excelize.NewFile(), map[string]int{}
	}
	id, known := p.styles[code]
	if !known {
		id, _ = p.scratch.NewStyle(&excelize.Style{CustomNumFmt: &code}) // or else General
		p.styles[code] = id
	}
	_ = p.scratch.SetCellFloat(scratchSheet, "A1", n, -1, 64) // the cell exists
	_ = p.scratch.SetCellStyle(scratchSheet, "A1", "A1", id)
	text, _ := p.scratch.GetCellValue(scratchSheet, "A1")
	if text = strings.Join(strings.Fields(text), " "); strings.Contains(s.symbols, "/") {
		return strings.TrimPrefix(text, "0 ") // as in "0 1/2"
	}
	return text
}

// excelDigits is how many digits of a number Excel keeps.
const excelDigits = 15

// roundAsExcel rounds the decimal that n stands for, so that 2.675 gives 2.68 and not 2.67.
func roundAsExcel(n float64, places int) float64 {
	if places > excelDigits {
		return n
	}
	return math.Round(toExcelDigits(n*math.Pow10(places))) / math.Pow10(places)
}

func toExcelDigits(n float64) float64 {
	n, _ = strconv.ParseFloat(strconv.FormatFloat(n, 'e', excelDigits-1, 64), 64)
	return n
}

// plainNumber writes all the digits that Excel keeps, with an exponent only for the very large and small.
func plainNumber(n float64) string {
	switch size := math.Abs(n); {
	case n == 0:
		return "0"
	case size >= 1e21 || size < 1e-9:
		return strconv.FormatFloat(n, 'G', excelDigits, 64)
	}
	return strconv.FormatFloat(toExcelDigits(n), 'f', -1, 64)
}
