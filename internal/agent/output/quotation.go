package output

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// minQuotedWords tells a quotation from a term that is merely put in quotes.
const minQuotedWords = 4

var (
	CodeSpan  = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	quotation = regexp.MustCompile(`(?:^|[^\pN"])"([^"\n]+)"|“([^“”\n]+)”|„([^“”\n]+)“|«([^»\n]+)»|「([^」\n]+)」`)
	// A quotation may skip words, or put some of its own in brackets.
	elision = regexp.MustCompile(`\.\.\.|…|\[[^\]]*\]`)
)

// CheckQuotations refuses words in quotation marks that stand in none of the
// given entries. Case, spacing and punctuation may differ.
func CheckQuotations(text string, sources []bb.Entry) error {
	var haystack *string
	for _, match := range quotation.FindAllStringSubmatch(CodeSpan.ReplaceAllString(text, " "), -1) {
		for _, part := range elision.Split(strings.Join(match[1:], ""), -1) {
			if prose.CountWords(part) < minQuotedWords {
				continue
			}
			if haystack == nil {
				haystack = new(lettersOfAll(sources))
			}
			if !strings.Contains(*haystack, letters(part)) {
				return fmt.Errorf("the quotation %q is not in a source that it cites; quote exactly, or drop the quotation marks", view.Clip(strings.TrimSpace(part), 120))
			}
		}
	}
	return nil
}

func lettersOfAll(entries []bb.Entry) string {
	var all strings.Builder
	for _, e := range entries {
		all.WriteString(letters(e.Title+e.Content()) + " ")
	}
	return all.String()
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.N, unicode.M) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(prose.Citation.ReplaceAllString(text, "")))
}
