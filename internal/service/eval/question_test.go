package eval

import (
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

var shop = newLabelIndex("docs", []*sourceText{
	{bb.Entry{Source: "guide.md", Text: "# Refunds\n\nThey take\nfive days.\n\nParcels take two days.\n"}, true},
	{Entry: bb.Entry{Key: "p12", Text: "Unlike p13, this one is open."}},
	{Entry: bb.Entry{Key: "p12", Scope: "acme", Text: "For Acme."}},
	{Entry: bb.Entry{Key: "staff", VisibleTo: []string{"clerk"}, Text: "Behind the desk."}},
})

func TestEvidenceIsFound(t *testing.T) {
	for fields, want := range map[string]string{
		`"evidence": "p12"`:                      "Unlike p13, this one is open.",
		`"evidence": ["p12"], "scope": "acme"`:   "For Acme.",
		`"evidence": ["guide.md:3-4"]`:           "They take\nfive days.\n",
		`"evidence": ["./docs/guide.md:6"]`:      "Parcels take two days.\n",
		`"evidence": ["take five", "take five"]`: "take\nfive",
		`"evidence": ["this one"], "id": null`:   "this one",
	} {
		q, err := parseQuestion(`{"question": "Well?", `+fields+`}`, shop)
		if err != nil || len(q.evidence) != 1 {
			t.Errorf("%s: %v, %v", fields, q, err)
		} else if s := q.evidence[0]; s.of.Text[s.start:s.end] != want {
			t.Errorf("%s is %q, want %q", fields, s.of.Text[s.start:s.end], want)
		}
	}
}

func TestBadQuestionsNameTheCause(t *testing.T) {
	for line, want := range map[string]string{
		`{"question": "Well?"`:                            "not valid JSON",
		`["Well?"]`:                                       "not a JSON object",
		`{"query": "Well?", "evidence": "p12"}`:           `no "question"`,
		`{"question": "Well?", "evidence": []}`:           `no "evidence" and no "answers"`,
		`{"question": "Well?", "evidence": [{}]}`:         "must be a list of strings",
		`{"question": "Well?", "evidence": "p13"}`:        "is not a key",
		`{"question": "Well?", "evidence": "staff"}`:      "visible only to some roles",
		`{"question": "Well?", "evidence": "days"}`:       "in both guide.md:4 and guide.md:6",
		`{"question": "Well?", "evidence": "guide.md:7"}`: "which has 6",
		`{"question": "Well?", "evidence": "guide.md:1"}`: "only a heading",
		`{"question": "Well?", "evidence": "gide.md:3"}`:  "no file:line range",

		`{"question": "Well?", "turns": "Hello"}`:                   `"turns" must be a list of pairs`,
		`{"question": "Well?", "turns": ["Hello", "Hi"]}`:           `turn 1 of "turns" must be a pair of strings`,
		`{"question": "Well?", "turns": [["Hello", "Hi"], ["So"]]}`: `turn 2 of "turns" must be a pair of strings`,
		`{"question": "Well?", "turns": [["Hello", null]]}`:         "no text for the assistant",
	} {
		if _, err := parseQuestion(line, shop); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", line, err, want)
		}
	}
}
