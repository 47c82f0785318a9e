package sheet

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/xuri/excelize/v2"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A calculator computes the formulas that were saved without a value, as libraries save them.
//
// Excelize cannot be stopped within a formula, and takes a cell that it fails on for blank. So it
// gets one formula at a time, of functions whose work follows their input, in a file that holds
// only the finished values that the formula reads.
type calculator struct {
	book    *workbook
	scratch *excelize.File
	sheets  map[string]*calcSheet // by name in lower case; nil if it cannot be used
	work    int                   // done so far, in cells
}

type calcSheet struct {
	name          string // in the scratch file
	cells         map[place]*calcCell
	rows, columns int // that hold cells
}

type calcCell struct {
	storedCell
	tried, copied bool
}

// Limits of computing, past which formulas are reported instead.
const (
	maxWork         = 3_000_000
	workOfAFormula  = 20
	maxFormulaDepth = 1000
	maxFormulaBytes = 8192 // as in Excel
)

// functions are those that are computed. None depends on the time, or makes much from little.
var functions = strings.Fields(`ABS AND AVERAGE AVERAGEIF CONCAT CONCATENATE COUNT COUNTA COUNTIF COUNTIFS DATE DAY FALSE IF IFERROR
	INDEX INT LEFT LEN LOWER MATCH MAX MEDIAN MID MIN MOD MONTH NOT OR POWER PRODUCT RIGHT ROUND ROUNDDOWN ROUNDUP SQRT
	SUM SUMIF SUMIFS SUMPRODUCT TRIM TRUE UPPER VLOOKUP YEAR`)

// formulaToken matches a string, a number, a reference with its sheet, or a name.
var formulaToken = lazyregexp.New(`"[^"]*"` +
	`|(?:('(?:[^']|'')+'|[\pL\d_.]+)!)?(\$?[A-Z]{1,3}\$?\d+(?::\$?[A-Z]{1,3}\$?\d+)?|\$?[A-Z]{1,3}:\$?[A-Z]{1,3})\b` +
	`|[\d.]+(?:[eE][-+]?\d+)?|[\pL_][\pL\d_.]*|[\[{!:#']`)

// compute returns the cell with its formula replaced by the result, or as it is if that fails.
func (b *workbook) compute(ctx context.Context, sheet sheetInfo, c storedCell) storedCell {
	if b.calculator == nil {
		b.calculator = &calculator{book: b, scratch: excelize.NewFile(), sheets: map[string]*calcSheet{}}
	}
	if s := b.calculator.sheet(ctx, sheet.name); s != nil && s.cells[c.place] != nil && b.calculator.solve(ctx, s, s.cells[c.place], 0) {
		return s.cells[c.place].storedCell
	}
	return c
}

func (k *calculator) spend(work int) bool {
	k.work += work
	return k.work <= maxWork
}

// sheet reads a sheet's stored cells, when a formula first needs them.
func (k *calculator) sheet(ctx context.Context, name string) *calcSheet {
	key := strings.ToLower(name)
	if s, known := k.sheets[key]; known || !k.spend(len(k.book.sheets)*workOfAFormula) {
		return s
	}
	k.sheets[key] = nil
	i := slices.IndexFunc(k.book.sheets, func(s sheetInfo) bool { return strings.EqualFold(s.name, name) })
	if i < 0 {
		return nil
	}
	s := &calcSheet{name: "Copy_" + strconv.Itoa(i), cells: map[place]*calcCell{}}
	_, err := k.book.walkSheet(ctx, k.book.sheets[i].Target, func(c storedCell) error {
		s.cells[c.place], s.rows, s.columns = &calcCell{storedCell: c}, max(s.rows, c.row), max(s.columns, c.col+1)
		if !k.spend(3 + len(c.value)/256) {
			return errTooManyCells
		}
		return nil
	})
	if err != nil {
		k.spend(maxWork) // it may have been read up to the limits, and so may any other
		return nil
	}
	if !k.spend(s.rows * s.columns) { // excelize fills in the blanks
		return nil
	}
	if _, err := k.scratch.NewSheet(s.name); err == nil {
		k.sheets[key] = s
	}
	return k.sheets[key]
}

// solve gives a cell its value, and reports whether it has one.
func (k *calculator) solve(ctx context.Context, s *calcSheet, c *calcCell, depth int) bool {
	if c.formula == "" || c.tried || depth > maxFormulaDepth {
		return c.formula == ""
	}
	c.tried = true // which also ends a circle
	if len(c.formula) == len("=") || len(c.formula) > maxFormulaBytes || !k.spend(workOfAFormula+len(c.formula)/8) || ctx.Err() != nil {
		return false
	}
	ok := true
	formula := formulaToken.ReplaceAllStringFunc(c.formula[1:], func(token string) string {
		switch m := formulaToken.FindStringSubmatch(token); {
		case !ok, token[0] == '"':
		case m[2] != "":
			token, ok = k.provide(ctx, s, m[1], m[2], depth)
		default:
			_, err := strconv.ParseFloat(token, 64)
			ok = err == nil || slices.Contains(functions, strings.TrimPrefix(strings.ToUpper(token), "_XLFN."))
		}
		return token
	})
	if !ok || k.scratch.SetCellFormula(scratchSheet, "A1", formula) != nil {
		return false
	}
	result, err := k.scratch.CalcCellValue(scratchSheet, "A1", excelize.Options{RawCellValue: true})
	if err != nil {
		return false
	}
	if result == "" && !strings.ContainsAny(formula, `"(&`) { // a blank cell's value
		result = "0"
	}
	c.formula, c.value, c.struck, c.form = "", result, "", excelize.CellTypeInlineString
	if result == "TRUE" || result == "FALSE" {
		c.value, c.form = strings.ToLower(result), excelize.CellTypeBool
	} else if computedNumber.MatchString(result) {
		c.form = excelize.CellTypeNumber
	}
	return true
}

// computedNumber does not match an id such as 007, which is text.
var computedNumber = lazyregexp.New(`^-?(0|[1-9]\d*)(\.\d+)?(E[-+]\d+)?$`)

// provide copies the values of a range into the scratch file, and returns its name there.
func (k *calculator) provide(ctx context.Context, s *calcSheet, sheet, ref string, depth int) (name string, ok bool) {
	if sheet != "" {
		if s = k.sheet(ctx, strings.ReplaceAll(strings.Trim(sheet, "'"), "''", "'")); s == nil {
			return "", false
		}
	}
	if ref = strings.ReplaceAll(ref, "$", ""); !strings.ContainsAny(ref, "0123456789") { // whole columns
		ref = strings.Replace(ref, ":", "1:", 1) + strconv.Itoa(s.rows)
	}
	a, ok := parseArea(ref)
	if !ok || (a.last.row-a.first.row+1)*(a.last.col-a.first.col+1) > maxWork/10 {
		return "", false
	}
	for row := a.first.row; row <= a.last.row; row++ {
		for col := a.first.col; col <= a.last.col; col++ {
			c := s.cells[place{row, col}]
			if !k.spend(1) || c != nil && (!k.solve(ctx, s, c, depth+1) || !k.spend(len(c.value)/16) || !k.copy(s, c)) {
				return "", false
			}
		}
	}
	return s.name + "!" + ref, true
}

func (k *calculator) copy(s *calcSheet, c *calcCell) bool {
	if c.copied {
		return true
	}
	var value any
	switch c.form {
	case excelize.CellTypeInlineString:
		value = c.value
	case excelize.CellTypeBool:
		value = c.isTrue()
	case excelize.CellTypeNumber:
		if n, err := strconv.ParseFloat(c.value, 64); err == nil {
			value = n
		}
	}
	c.copied = value != nil && k.scratch.SetCellValue(s.name, c.String(), value) == nil
	return c.copied
}
