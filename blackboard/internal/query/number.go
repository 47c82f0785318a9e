package query

import (
	"bytes"
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/currency"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A numeral is a number as somebody typed it. What it means may depend on the decimal mark:
// 1,234 is over a thousand in London, and under two in Berlin.
type numeral struct {
	point, comma string // in plain form if that is the decimal mark, and empty if it cannot be
	unit         string // a currency, or %
}

func (n numeral) isAmbiguous() bool { return n.point != "" && n.comma != "" && n.point != n.comma }

const (
	// unitPattern takes any three capitals for a currency's code, and leaves it to isUnit to know.
	unitPattern = `[A-Z]{0,2}\p{Sc}|%|[A-Z]{3}|kr\.?|zł|Kč|원|円|元`
	octet       = `(1?\d?\d|2[0-4]\d|25[0-5])`
	// maxNumeralBytes saves looking for a number in prose.
	maxNumeralBytes = 48
)

var (
	plainNumber = lazyregexp.New(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	// signAndUnit captures a sign, a unit, a sign, the digits with their marks, a unit and a sign.
	signAndUnit = lazyregexp.New(`^([-+]?) ?(` + unitPattern + `)? ?(-?)([.,]?\d(?:[\d.,' ]*\d)?) ?(` + unitPattern + `)?(-?)$`)
	// accountantsMinus matches brackets around the digits, with the unit inside or outside them.
	accountantsMinus = lazyregexp.New(`^([^\d()]*)\(([^()]*)\)([^\d()]*)$`)
	withPoint        = digitsWith(`,`, `\.`)
	withComma        = digitsWith(`\.`, `,`)
	lookalikes       = strings.NewReplacer("\u00a0", " ", "\u202f", " ", "\u2009", " ", "’", "'", "−", "-", "–", "-")

	// identifier matches digits that a number would not keep: leading zeros, a telephone's plus, more than fit an integer, an IP address.
	identifier = lazyregexp.New(`^(0\d+|\+\d{7,}|\d{19,}|` + octet + `(\.` + octet + `){3})$`)
	// quantity matches text that is meant as a number, though not one that we can read: 12 kg, 1.2M, ~5, 12,34,5.
	quantity = lazyregexp.New(`^[-+~<>≈]? ?(\p{Sc} ?\d.*|\d[\d.,]*( \pL{1,8}\.?|[kKmM]|bn|kg|km|\+)|\d+,[\d.,]*\d)$`)
)

// digitsWith captures the whole part and the fraction. Thousands may also be set off
// by spaces or apostrophes, and in the Indian way: 12,34,567.
func digitsWith(thousands, decimal string) *lazyregexp.Regexp {
	whole := `\d*|[1-9]\d{0,2}(?:[ ']\d{3})+|[1-9]\d{0,2}(?:` + thousands + `\d{3})+`
	if thousands == "," {
		whole += `|[1-9]\d?(?:,\d\d)+,\d{3}`
	}
	return lazyregexp.New(`^(` + whole + `)(?:` + decimal + `(\d+))?$`)
}

// parseNumeral reports false for text that is no number with either decimal mark.
func parseNumeral(text string) (n numeral, ok bool) {
	if len(text) > maxNumeralBytes || !strings.ContainsAny(text, "0123456789") {
		return n, false
	}
	if plainNumber.MatchString(text) {
		switch whole, fraction, hasPoint := strings.Cut(text, "."); {
		case !hasPoint:
			n.comma = text
		case len(fraction) == 3 && withComma.MatchString(strings.TrimPrefix(text, "-")):
			n.comma = whole + fraction
		}
		n.point = text
		return n, true
	}
	if text = lookalikes.Replace(text); strings.Contains(text, "(") {
		text = accountantsMinus.ReplaceAllString(text, "-$1$2$3")
	}
	m := signAndUnit.FindStringSubmatch(text)
	if m == nil || len(m[1]+m[3]+m[6]) > 1 || m[2] != "" && m[5] != "" || !isUnit(m[2]+m[5]) {
		return n, false
	}
	plain := func(form *lazyregexp.Regexp) string {
		parts := form.FindStringSubmatch(m[4])
		if parts == nil {
			return ""
		}
		whole := strings.Join(strings.FieldsFunc(parts[1], func(r rune) bool { return r < '0' || r > '9' }), "")
		return strings.TrimSuffix(m[1]+m[3]+m[6]+whole+"."+parts[2], ".")
	}
	n = numeral{plain(withPoint), plain(withComma), m[2] + m[5]}
	return n, n.point != "" || n.comma != ""
}

// currencies are the codes of those in use, less the ones that are more often a word, as in TOP 10.
var currencies = func() map[string]bool {
	codes := map[string]bool{}
	for all := currency.Query(); all.Next(); {
		code := all.Unit().String()
		codes[code] = !slices.Contains([]string{"ALL", "CUP", "CVE", "PHP", "SOS", "TOP"}, code)
	}
	return codes
}()

func isUnit(unit string) bool {
	return len(unit) != 3 || strings.Trim(unit, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") != "" || currencies[unit]
}

// numberOf returns a plain number as an int64 or a float64, or nil if neither can hold it.
func numberOf(plain string) any {
	if !hasFraction(plain) {
		if n, err := strconv.ParseInt(plain, 10, 64); err == nil {
			return n
		}
	} else if f, err := strconv.ParseFloat(plain, 64); err == nil && keepsCents(plain, f) {
		return f
	}
	return nil
}

// keepsCents reports whether a decimal is small enough to lose only noise as a float, or loses nothing.
func keepsCents(plain string, f float64) bool {
	digits := strings.TrimSuffix(strings.TrimRight(strings.TrimLeft(plain, "+-0"), "0"), ".")
	return math.Abs(f) < 1e13 || strings.ContainsAny(plain, "eE") || digits == strconv.FormatFloat(math.Abs(f), 'f', -1, 64)
}

func hasFraction(plain string) bool { return strings.ContainsAny(plain, ".eE") }

var blanks = []string{"", "-", "--", "–", "—", "n/a", "#n/a", "na", "n.a.", "null", "none", "nan"}

// isBlank reports whether text says that there is no number.
func isBlank(text string) bool {
	return slices.ContainsFunc(blanks, func(blank string) bool { return strings.EqualFold(text, blank) })
}

// maxNoise is the most that is ever taken for an error of rounding, so that a large amount keeps its cents.
const maxNoise = 1e-6

// exactFloats are the stored values whose last digits could be taken for noise.
type exactFloats map[float64]bool

func (exact exactFloats) keep(f float64) {
	if exact.withoutNoise(f) != f {
		exact[f] = true
	}
}

// withoutNoise returns 59.97 for 59.970000000000006: a computed float that is within rounding of
// a decimal of 13 digits is taken to be that decimal.
func (exact exactFloats) withoutNoise(f float64) float64 {
	text := strconv.FormatFloat(f, 'e', 14, 64)
	if !strings.Contains(text, "00e") || f == math.Trunc(f) || exact[f] {
		return f
	}
	if short, _ := strconv.ParseFloat(text, 64); math.Abs(short-f) < maxNoise {
		return short
	}
	return f
}

// compareAsNumbers orders texts by the numbers that they spell, and other texts after those.
func compareAsNumbers(a, b []byte) int {
	valueOf := func(text []byte) float64 {
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return f
		}
		return math.Inf(1)
	}
	x, y := valueOf(a), valueOf(b)
	if math.IsInf(x, 1) && x == y {
		return bytes.Compare(a, b)
	}
	return cmp.Compare(x, y)
}
