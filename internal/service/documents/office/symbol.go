package office

import (
	"strings"
	"unicode"
)

// A symbol font draws its own signs in place of letters: "m" in Symbol is the μ of μg. Files
// give such a character as its code, or as its code above privateCodes.
const privateCodes = 0xF000

// symbolFonts holds the characters of each font by their codes.
var symbolFonts = map[string]map[rune]rune{
	"symbol": codes(map[rune]string{
		0x20: " !∀#∃%&∋()*+,−./0123456789:;<=>?",
		0x40: "≅ΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ[∴]⊥_",
		0x60: "‾αβχδεφγηιϕκλμνοπθρστυϖωξψζ{|}∼",
		0xA0: "€ϒ′≤⁄∞ƒ♣♦♥♠↔←↑→↓°±″≥×∝∂•÷≠≡≈…⏐⎯↵",
		0xC0: "ℵℑℜ℘⊗⊕∅∩∪⊃⊇⊄⊂⊆∈∉∠∇®©™∏√⋅¬∧∨⇔⇐⇑⇒⇓",
		0xE0: "◊⟨®©™∑",
		0xF1: "⟩∫",
	}),
	"wingdings": codes(map[rune]string{
		0x20: " ✏✂", 0x28: "☎✆✉✉", 0x43: "👍👎☜☞", 0x4A: "☺😐☹", 0x6C: "●❍■□☐❑❒⬧⧫◆❖⬥☒",
		0x80: "⓪①②③④⑤⑥⑦⑧⑨⑩⓿❶❷❸❹❺❻❼❽❾❿·•", 0xA1: "○", 0xA7: "▪☐", 0xAB: "★", 0xD8: "➢",
		0xDF: "←→↑↓", 0xE7: "←→↑↓", 0xEF: "⇦⇨⇧⇩⬄", 0xFB: "✗✓☒☑",
	}),
	"wingdings 2": codes(map[rune]string{0x20: " ", 0x4F: "✗✓☒☑☒☒", 0xA3: "☐"}),
	"wingdings 3": codes(map[rune]string{0x20: " ", 0x70: "▲▼"}),
	"webdings":    codes(map[rune]string{0x20: " ", 0x61: "✓", 0x63: "☐", 0x72: "✗"}),
}

// codes expands runs of characters, each given by the code of its first.
func codes(runs map[rune]string) map[rune]rune {
	font := map[rune]rune{}
	for code, run := range runs {
		for _, r := range run {
			font[code], code = r, code+1
		}
	}
	return font
}

// shown returns the characters that text shows in a font, and in another for its private codes.
// It marks those that it does not know, and reports whether it knew them all.
func shown(text, font, privateFont string) (string, bool) {
	signs := symbolFonts[strings.ToLower(font)]
	if signs == nil && !strings.ContainsFunc(text, isPrivateCode) {
		return text, true
	}
	privateSigns := symbolFonts[strings.ToLower(privateFont)]
	var plain strings.Builder
	known := true
	for _, r := range text {
		switch {
		case isPrivateCode(r):
			r = privateSigns[r-privateCodes]
		case signs != nil && r <= unicode.MaxLatin1 && !unicode.IsSpace(r):
			r = signs[r]
		}
		if r == 0 {
			plain.WriteString(unknownSymbol)
			known = false
		} else {
			plain.WriteRune(r)
		}
	}
	return plain.String(), known
}

func isPrivateCode(r rune) bool { return r&^0xFF == privateCodes }
