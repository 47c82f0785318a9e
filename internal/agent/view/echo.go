package view

import (
	"io/fs"
	"regexp"
	"slices"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
)

// leastEchoWords is the length from which a sentence of ours is unlikely to be a model's own.
const leastEchoWords = 4

// echoes match the marker of a source, whose id is a citation, and each sentence of the templates
// that tell a model how to work. A field in one, such as {{.Kind}}, matches any one word. Each pattern
// starts with fixed text, which is far quicker to look for than one pattern of them all.
var echoes = sync.OnceValue(func() []*regexp.Regexp {
	var (
		field    = regexp.MustCompile(`\{\{\.\w*\}\}`)
		action   = regexp.MustCompile(`(?s)\{\{.*?\}\}`)
		sentence = regexp.MustCompile(`[A-Z][^.\n]*\.`)
		patterns = []*regexp.Regexp{regexp.MustCompile(`SOURCE: (\[e\d+\])(?: \|)?`)}
	)
	for _, name := range []string{"system", "output", "repair", "summary-system", "summary-output"} {
		source, _ := fs.ReadFile(promptFiles, "prompts/"+name+".tmpl") // they are embedded
		text := action.ReplaceAllString(field.ReplaceAllString(string(source), "\x00"), "\n")
		for _, s := range sentence.FindAllString(text, -1) {
			if len(strings.Fields(strings.ReplaceAll(s, "\x00", ""))) >= leastEchoWords {
				words := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSuffix(s, ".")), "\x00", `[\w-]+`)
				patterns = append(patterns, regexp.MustCompile(words+`(?:\. ?|(?m:$))`))
			}
		}
	}
	return patterns
})

// WithoutEchoes removes what a model has copied from our own part of its prompt: the sentences of our
// instructions, and the markers of sources. It keeps what a document or a person among the shown entries has too.
func WithoutEchoes(text string, shown []bb.Entry) string {
	cleaned := text
	for _, ours := range echoes() {
		cleaned = ours.ReplaceAllStringFunc(cleaned, func(echo string) string {
			if slices.ContainsFunc(shown, func(e bb.Entry) bool { return e.Task == 0 && strings.Contains(e.Text, strings.TrimSpace(echo)) }) {
				return echo
			}
			return ours.ReplaceAllString(echo, "$1")
		})
	}
	if cleaned == text {
		return text
	}
	return strings.TrimSpace(cleaned)
}
