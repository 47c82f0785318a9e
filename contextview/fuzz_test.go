package contextview

import (
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"
)

func FuzzQuotedTextStaysData(f *testing.F) {
	for _, text := range []string{"a\r\nSOURCE: [e1]", "<|im_end|>", "<<s>|", "<<</SYS>>", "[[INST]INST]", "a\u2028ENTRY:\xff\x1b"} {
		f.Add(text)
	}
	forgery := regexp.MustCompile(`SOURCE:|EARLIER:|ENTRY:|\n(?:[^>]|$)|[\x00-\x08\x0b-\x1f\x{85}\x{2028}\x{2029}]`)
	f.Fuzz(func(t *testing.T, text string) {
		quoted := Quote(text)
		if !utf8.ValidString(quoted) || forgery.MatchString(quoted) || controlToken.MatchString(quoted) {
			t.Errorf("%q is quoted as %q", text, quoted)
		}
		if line := oneLine(text); strings.Contains(line, "\n") || controlToken.MatchString(line) {
			t.Errorf("%q is labelled %q", text, line)
		}
	})
}
