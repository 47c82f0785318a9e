package content

import (
	"strings"
	"testing"
)

func TestALineKeepsTheValueOfStyledText(t *testing.T) {
	styles := map[byte]Style{'~': {Struck: true}, '^': {Raised: true}, '_': {Lowered: true}, '!': {Struck: true, Raised: true}}
	for pieces, want := range map[string]string{ // a piece's first character gives its style
		"Notice is |~30|60 days":  "Notice is ~~30~~ 60 days",
		"~a |~ |~b | c":           "~~a  b~~  c",
		"(|~old|)":                "(~~old~~)",
		"10|^6":                   "10^6",
		"10|^1|^2|, 2|^−3":        "10^12, 2^−3",
		"2|^n| and x|^2|y":        "2^n and x^2 y",
		"2|^n|^+1":                "2^(n+1)",
		"(a+b)|^2":                "(a+b)^2",
		"10|^2|5":                 "10^2 5",
		"1|^s|^t| and M|^me":      "1st and Mme",
		"costs 30.|^1":            "costs 30.^1",
		"so it ends.|^1| Acme|^®": "so it ends.1 Acme®",
		"^1|30 days":              "1 30 days",
		"1|^1|/|_2":               "1 1/2",
		"101|_2| H|_2|O":          "101_2 H2O",
		"log|_2|8":                "log2 8",
		"~10|!3|100":              "~~10^3~~ 100",
		"end  ":                   "end",
	} {
		var l Line
		for piece := range strings.SplitSeq(pieces, "|") {
			style, styled := styles[piece[0]]
			if styled {
				piece = piece[1:]
			}
			l.Write(piece, style)
		}
		if got := l.Take(); got != want || l.Len() != 0 {
			t.Errorf("%q gave %q, want %q", pieces, got, want)
		}
	}
}

func TestAFormulaKeepsItsValue(t *testing.T) {
	var none Formula
	s, half := Symbols, Fraction(Symbols("1"), Symbols("2"))
	for want, f := range map[string]Formula{
		"1 1/2":           Sequence(s("1"), half),
		"(1/2)x":          Sequence(half, s("x")),
		"3÷(1/2)":         Sequence(s("3÷"), half),
		"2×10x":           Sequence(s("2"), s("\u2062"), s("10"), s("\u2062"), s("x")),
		"1/2+1/2":         Sequence(half, s("+"), half),
		"(a+b)/(c)":       Fraction(s("a+b"), s("c")),
		"((a)+(b))/(2c)":  Fraction(s("(a)+(b)"), s("2c")),
		"(1/2)/(3)":       Fraction(half, s("3")),
		"(1/2)^2":         Scripts(half, none, s("2")),
		"x_i^(n+1) y":     Sequence(Scripts(s("𝑥"), s("i"), s("n+1")), s("y")),
		"(2^3)^2":         Scripts(Scripts(s("2"), none, s("3")), none, s("2")),
		"f′":              Scripts(s("f"), none, s("′")),
		"√(2)+root(3, 8)": Sequence(Root(none, s("2")), s("+"), Root(s("3"), s("8"))),
		"2 sin(x)":        Sequence(s("2"), Applied(s("sin"), Fenced("(", s("x"), ")"))),
		"[1, 2; 3, 4]":    Fenced("[", Matrix([][]Formula{{s("1"), s("2")}, {s("3"), s("4")}}), "]"),
		"0.3\u0305":       Sequence(s("0."), Accented(s("3"), "¯")),
		"~~3~~ 4":         Sequence(StruckOut(s("3")), s("4")),
	} {
		if f.text != want {
			t.Errorf("got %q, want %q", f.text, want)
		}
	}

	var l Line
	l.Write("1", Style{})
	l.WriteFormula(half)
	l.Write("0", Style{})
	if got := l.Take(); got != "1 1/2 0" {
		t.Errorf("a fraction between digits gave %q", got)
	}
}

func TestNumerals(t *testing.T) {
	for format, wants := range map[string]map[int]string{
		"lowerLetter":             {0: "0", 1: "a", 26: "z", 28: "bb"},
		"upperAlpha":              {28: "AB"},
		"upperRoman":              {-1: "-1", 4: "IV", 1994: "MCMXCIV", 4000: "4000"},
		"ordinal":                 {1: "1st", 12: "12th", 23: "23rd"},
		"ordinalText":             {2: "Second", 30: "Thirtieth", 41: "Forty-first", 100: "100"},
		"cardinalText":            {20: "Twenty"},
		"decimalZero":             {7: "07", 12: "12"},
		"decimalEnclosedCircle":   {3: "③", 21: "21"},
		"ganada":                  {2: "나", 15: "가"},
		"koreanCounting":          {21: "이십일"},
		"koreanLegal":             {21: "스물하나"},
		"ideographDigital":        {10: "一〇"},
		"japaneseCounting":        {101: "百一"},
		"chineseCountingThousand": {11: "十一", 101: "一百零一", 110: "一百一十"},
		"unheardOf":               {5: "5"},
	} {
		for n, want := range wants {
			if got := Numeral(n, format); got != want {
				t.Errorf("%d as %s is %q, want %q", n, format, got, want)
			}
		}
	}
}
