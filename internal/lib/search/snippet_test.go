package search

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestASnippetMarksWhatASearchMatches(t *testing.T) {
	for _, c := range []struct{ query, text, want string }{
		{"the leases", "Lease terms: the lease ends.", "|Lease| terms: the |lease| ends."},
		{"작업은", "이 작업을 공동작업으로 바꾼다", "이 |작업을| |공동작업으로| 바꾼다"},
		{"东京大学", "我在东京大学读书", "我在|东京大学|读书"},
		{"config", "Call store.parseConfig first.", "Call |store.parseConfig| first."},
		{"Verträge", "Der Vertrag ist gültig.", "Der |Vertrag| ist gültig."},
		{"lease", "Ｌｅａｓｅ", "|Ｌｅａｓｅ|"},
		{"the", "In the end.", "In |the| end."},
		{"lease", "Nothing here.", "Nothing here."},
		{"lease", "", ""},
	} {
		if got := strings.Join(Snippet(c.text, c.query), "|"); got != c.want {
			t.Errorf("%s: got %q, want %q", c.query, got, c.want)
		}
	}
}

func TestASnippetIsCutAroundItsBestPlace(t *testing.T) {
	filler := strings.Repeat("가나다 words ", 100)
	for _, c := range []struct{ text, starts, has, ends string }{
		{"A lease. " + filler + "Renew the lease. " + filler, "…", " |Renew| the |lease|. ", "…"},
		{filler + "lease", "…", " |lease|", "|"},
		{filler, "가나다 words", "", "…"},
		{strings.Repeat("lease-", 1<<18), "|lease-", "", "|…"},
		{strings.Repeat("lease ", 1<<18), "|lease| |lease|", "", "…"},
	} {
		got := strings.Join(Snippet(c.text, "renew leases"), "|")
		length := utf8.RuneCountInString(strings.ReplaceAll(got, "|", ""))
		if !strings.HasPrefix(got, c.starts) || !strings.Contains(got, c.has) || !strings.HasSuffix(got, c.ends) || !utf8.ValidString(got) || length < 200 || length > 242 {
			t.Errorf("got %d characters: %.300q", length, got)
		}
	}
}
