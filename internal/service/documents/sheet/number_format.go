package sheet

import (
	"cmp"
	"strconv"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A numberFormat is the sections of a format code, such as "0.00;(0.00)". It is empty for General.
type numberFormat []*section

// A section is how some of the numbers are shown.
type section struct {
	code       string // without its condition and colour
	symbols    string // the code in lower case, without its literal text
	comparison string // of its condition, such as ">=", if it has one
	bound      float64
	clock      clock
}

// builtInFormats are the codes that a file gives only by number. Those for dates depend on
// the reader's country, so they stand here only for the parts that they show.
var builtInFormats = map[int]string{
	1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00", 12: "# ?/?", 13: "# ??/??",
	5: `"$"#,##0;("$"#,##0)`, 6: `"$"#,##0;("$"#,##0)`, 7: `"$"#,##0.00;("$"#,##0.00)`, 8: `"$"#,##0.00;("$"#,##0.00)`,
	37: "#,##0;(#,##0)", 38: "#,##0;(#,##0)", 39: "#,##0.00;(#,##0.00)", 40: "#,##0.00;(#,##0.00)",
	41: "#,##0;(#,##0)", 42: `"$"#,##0;("$"#,##0)`, 43: "#,##0.00;(#,##0.00)", 44: `"$"#,##0.00;("$"#,##0.00)`,
	48: "##0.0E+0", 49: "@",
	14: "ymd", 15: "ymd", 16: "ymd", 17: "ym", 18: "h:m", 19: "h:m:s", 20: "h:m", 21: "h:m:s", 22: "ymd h:m",
	45: "m:s", 46: "[h]:m:s", 47: "m:s.0",
	// East Asia
	27: "ymd", 28: "ymd", 29: "ymd", 30: "ymd", 31: "ymd", 32: "h:m", 33: "h:m:s", 36: "ymd",
	50: "ymd", 51: "ymd", 54: "ymd", 57: "ymd", 58: "ymd",
	34: dateOrTime, 35: dateOrTime, 52: dateOrTime, 53: dateOrTime, 55: dateOrTime, 56: dateOrTime,
	// Thailand
	59: "0", 60: "0.00", 61: "#,##0", 62: "#,##0.00", 67: "0%", 68: "0.00%", 69: "# ?/?", 70: "# ??/??",
	71: "ymd", 72: "ymd", 73: "ymd", 74: "ym", 75: "h:m", 76: "h:m:s", 77: "ymd h:m", 78: "m:s", 79: "[h]:m:s", 80: "m:s.0", 81: "ymd",
}

// dateOrTime stands for the formats that are a time in China, and a date in Japan and Korea.
const dateOrTime = "[<1]h:m;ymd"

// maxFormatBytes is past Excel's limit of 255 characters.
const maxFormatBytes = 1024

var (
	formatToken = lazyregexp.New(`(?is)"[^"]*"|\[[^\]]*\]|[\\_*].|general|g/標準|g/通用格式|g/표준|am/pm|a/p|e[-+]|.`)
	condition   = lazyregexp.New(`^\[([<>=]{1,2})\s*(-?[\d.]+)\]$`)
	elapsed     = lazyregexp.New(`^\[(h+|m+|s+)\]$`)
	decimals    = lazyregexp.New(`^[^./e]*?[0#?](?:\.([0#?]*))?[^0#?,./e]*$`)
)

// general stands in a section's code for the number with all its digits.
const general = "\x00"

func parseFormat(id int, code string) numberFormat {
	if code = cmp.Or(code, builtInFormats[id]); code == "" || len(code) > maxFormatBytes {
		return numberFormat{}
	}
	s := &section{}
	format := numberFormat{s}
	for _, token := range formatToken.FindAllString(code, -1) {
		lower := strings.ToLower(token)
		switch m := condition.FindStringSubmatch(token); {
		case token == ";":
			s = &section{}
			format = append(format, s)
		case m != nil:
			s.comparison = m[1]
			s.bound, _ = strconv.ParseFloat(m[2], 64)
		case elapsed.MatchString(lower):
			s.symbols += lower
		case strings.HasPrefix(token, "[$"): // a currency, a language or both
			if currency, _, _ := strings.Cut(strings.Trim(token[2:], `]"`), "-"); currency != "" {
				s.code += `"` + currency + `"`
			}
		case token[0] == '[', token[0] == '_', token[0] == '*', lower == "am/pm", lower == "a/p": // colours and padding
		case lower == "general", strings.HasPrefix(lower, "g/"):
			s.code += general
		case token[0] == '"', token[0] == '\\':
			s.code += token
		default:
			s.code, s.symbols = s.code+token, s.symbols+lower
		}
	}
	for _, s := range format {
		s.clock = clockOf(s.symbols)
	}
	return format
}

func (f numberFormat) isText() bool { return len(f) == 1 && f[0].code == "@" }

// sectionFor returns the section that shows n, or nil if n is shown as in General.
// Zero is shown as other numbers are, unless its section has words for it.
func (f numberFormat) sectionFor(n float64) *section {
	switch {
	case len(f) == 0:
		return nil
	case f[0].comparison != "":
		for _, s := range f {
			if s.comparison == "" || strings.Contains(s.comparison, [...]string{"<", "=", ">"}[cmp.Compare(n, s.bound)+1]) {
				return s
			}
		}
		return nil
	case n < 0 && len(f) > 1 && !strings.Contains(f[1].symbols, "@"):
		return f[1]
	case n == 0 && len(f) > 2 && strings.Trim(f[2].symbols, " ") == "" && strings.ContainsFunc(f[2].code, unicode.IsLetter):
		return f[2]
	}
	return f[0]
}
