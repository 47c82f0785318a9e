package output

import (
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

var (
	// cannotStart matches the word that escalates, with whatever markup is around it. A
	// colon must follow, unless the word is in capitals and set off in some other way.
	cannotStart = lazyregexp.New(`^((?:` + "```" + `\w*\n|</?\w+>|(?i:answer|reply)\**:|[^\pL\pN{])*)` +
		`(?:(?i:cannot)` + closingMarkup + `[ \t]*[:：]|CANNOT` + closingMarkup + `[ \t]*(?:[-.]+\s|[–—\r\n]|\.?$))`)
	// cannotMentioned matches a sentence about that word, or an ordinary list that starts with it.
	cannotMentioned = lazyregexp.New("^[-*+•] +\\**[Cc]annot|^[`\"“']CANNOT(?:: ?[^`\"”'\n]+[`\"”'] \\pL|:?[`\"”'] (?:is|means)\\b)")
	closed          = lazyregexp.New(`^` + closingMarkup + `(?:\s|$)`)
	closingTag      = lazyregexp.New(`\s*</\w+>$`)
	closerOf        = strings.NewReplacer("[", "]", "(", ")", "“", "”", "【", "】")
)

const closingMarkup = "(?:[*_`\\]】]|</\\w+>)*"

// Escalates reports whether a text starts with CANNOT:, in any markup.
func Escalates(text string) bool {
	_, found := cutCannot(text)
	return found
}

// cutCannot returns the reason in a text that starts with CANNOT:, in any markup.
func cutCannot(text string) (reason string, found bool) {
	match := cannotStart.FindStringSubmatch(text)
	if match == nil || cannotMentioned.MatchString(text) {
		return text, false
	}
	opening, rest := match[1], text[len(match[0]):]
	closing := match[0][len(opening):] + closed.FindString(rest)
	reason = strings.TrimSpace(closed.ReplaceAllString(rest, ""))

	// Markup that is still open closes after the reason.
	for _, mark := range closerOf.Replace(opening) {
		if strings.ContainsRune("*_`~\"'])”】", mark) && !strings.ContainsRune(closing, mark) {
			reason = strings.TrimSpace(strings.TrimSuffix(reason, string(mark)))
		}
	}
	if strings.Contains(opening, "<") {
		reason = closingTag.ReplaceAllString(reason, "")
	}
	return reason, true
}
