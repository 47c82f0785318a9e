package pdf

import (
	"slices"
	"strings"
	"testing"
)

// backwards returns the glyphs of right-to-left text from the left.
func backwards(text string) string {
	runes := []rune(text)
	slices.Reverse(runes)
	return string(runes)
}

func TestRightToLeftTextIsReadAsItWasTyped(t *testing.T) {
	for want, seen := range map[string][]string{ // the words from the left
		"سلام عليكم.":              {backwards("عليكم."), backwards("س|م")},
		"سلام":                     {backwards("ﺳﻻﻡ")},
		"سعر":                      {backwards("ســعر")},
		"مدة 60 يوم":               {backwards("يوم"), "60", backwards("مدة")},
		"سعر 1,250.5 و 15%":        {"%15", "و", "1,250.5", backwards("سعر")},
		"حسب PDF Law 12 سنة":       {backwards("سنة"), "PDF", "Law", "12", backwards("حسب")},
		"مدة (30 يوم) سنة":         {backwards("سنة"), "(" + backwards("يوم"), "30)", backwards("مدة")},
		"حسب Law (12) سنة":         {backwards("سنة"), "Law", "(12)", backwards("حسب")},
		"מחיר 15% עולם 2024-05-31": {"2024-05-31", backwards("עולם"), "15%", backwards("מחיר")},
		"PDF שלום עולם Law Law":    {"PDF", backwards("עולם"), backwards("שלום"), "Law", "Law"},
	} {
		pageReads(t, shown(50, 700, strings.Join(seen, " ")), want)

		x, wordByWord := 50, ""
		for _, word := range seen {
			wordByWord = shown(x, 700, word) + wordByWord
			x += 6 * (len([]rune(word)) + 1)
		}
		pageReads(t, wordByWord, want)
	}
}

func TestAVowelSignFollowsItsLetter(t *testing.T) {
	pageReads(t, shown(57, 703, "َ")+shown(50, 700, backwards("كتب")), "كتَب")
}

func TestARightToLeftTableStartsAtTheRight(t *testing.T) {
	pageReads(t, shown(400, 700, backwards("بند"))+shown(250, 700, backwards("مدين"))+shown(100, 700, backwards("دائن"))+
		shown(388, 686, backwards("إيجار"))+shown(106, 686, "900"),
		"| بند | مدين | دائن |", "| إيجار | | 900 |")
}

func TestWhatIsUncertainInRightToLeftTextIsReported(t *testing.T) {
	reads(t, pdfOf(shown(50, 700, "5 < "+backwards("سعر"))), "page 1 سعر [?] 5", "symbols on page 1…")
	reads(t, pdfOf(shown(50, 700, backwards("سعر ح_يبة"))), "page 1 سعر ح[?]يبة", "symbols on page 1…", "the true spelling on page 1…")
}

func TestTextThatWasDrawnAsTypedIsNotReversed(t *testing.T) {
	pageReads(t, shown(50, 700, "مدة 60 يوم"), "مدة 60 يوم")
	pageReads(t, shown(50, 700, "שלום עולם"), "שלום עולם")
}
