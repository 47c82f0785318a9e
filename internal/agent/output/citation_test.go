package output

import (
	"fmt"
	"slices"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

var sources = []bb.Entry{{ID: 1}, {ID: 2}, {ID: 3}, {ID: 5, Text: "Black answers e5. Avoid E501 and e621."}, {ID: 12}}

func TestEachFormOfCitationIsRewritten(t *testing.T) {
	for want, forms := range map[string][]string{
		"[e1]": {
			"[e1]", "【e1】", "［e1］", "［ｅ１］", "〔e1〕", "[^e1]", "[[e1]]", "[E1]", "[ e1 ]", "[#e1]", "[@e1]", "[**e1**]", "[`e1`]", `\[e1\]`,
			"(e1)", "（e1）", "{e1}", "<e1>", "(see e1)", "【e1†L3-L5】", "【4:0†e1】", "[e1, p. 3]", "[e1 (p. 3)]", "[e1:12-14]", "[e1 §2.1]", "[id=e1]",
			"[Source: e1]", "[source e1]", "(Source: E1)", "[Quelle: e1]", "【来源：e1】", "(출처: e1)", "[Источник: e1]",
			"<cite>e1</cite>", `<cite id="e1"/>`, `\cite{e1}`, "\ue200cite\ue202e1\ue201",
		},
		"[e1, e2]":                  {"(source: e1, e2)", "[e1 and e2]", "[Sources: e1; e2]", "【e1、e2】", "[e1 e2]", "(e1, e2)", "[e1/e2]", "[e1,  e2]"},
		"[e1, e2, e3]":              {"[e1-e3]", "[e1–3]", "[e1 to e3]"},
		"[e3, e5, e12, e99]":        {"[e3-e99]"},
		"[e99]":                     {"(e99)", "[E99]", "【e99】", "《e99》"},
		"[e7]":                      {"(source: e7)", "[^e7]"},
		"[e1] and [e7]":             {"(e1) and (e7)"},
		"[e1], so [e2]":             {"[e1], so (e2)"},
		"(Lähde: [e7])":             {"[Lähde: e7]"},
		"([e7]: Billing)":           {"[e7: Billing]"},
		"(as stated in [e99])":      {"(as stated in e99)", "[as stated in e99]"},
		"Sources: [e1], [e99]":      {"Sources: e1, e99"},
		"(Source: [e7], C++ guide)": {"[Source: e7, C++ guide]"},
		"<cite>[e7]</cite>":         {"<cite>[e7]</cite>", "<cite>【e7】</cite>"},
		"soon [e1]":                 {`<cite source="e1">soon</cite>`},
		"soon[e7]":                  {"soon[^e7]", "soon【e7】", "soon[Source: e7]"},
		"(or so [e7] has it)":       {"(or so 【e7】 has it)"},
		"[e999999999999999999999]":  {"(e999999999999999999999)"},
	} {
		for _, form := range forms {
			if got := RewriteCitations("They expire "+form+".", sources, true); got != "They expire "+want+"." {
				t.Errorf("%s gave %q, want %s", form, got, want)
			}
		}
	}
}

func TestOrdinaryTextIsNoCitation(t *testing.T) {
	for _, text := range []string{
		"`【e1】` and `(e99)`", "```\nx = [E1]\ny = (e12)\n```", "f(e1) and g(e12, e99)", "f(source=e99)", "a[e1] and m[e7 - e9] and b[E7]", "vitamin (E1).",
		"citric acid (E330).", "(see E330)", "(a source of E330)", "the king's pawn (e4).", "(e2-e4).", "(1e5) or [1e5] or (2.5e10) or [1.e10]",
		"the vector (e1) is short [e2]", "[e1 + e2]", `["e1", "e99"]`, "error[E0308]", "too long [E999]", "(e12.txt) or (logs/e12)", "[the e99 road](https://example.com)",
		"then (e5).", "[E501] and (e621)", "[e1;e2]", "(as [e1] says)",
	} {
		if got := RewriteCitations(text, sources, true); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestAModelThatWasNotAskedToCiteGetsTheBenefitOfTheDoubt(t *testing.T) {
	const text, want = "Move the king (e1), fix [E999] (e12) 【e99】.", "Move the king (e1), fix [E999] [e12] [e99]."
	if got := RewriteCitations(text, sources, false); got != want {
		t.Errorf("got %q", got)
	}
}

func TestEveryFormCountsInAListOfCitations(t *testing.T) {
	const reply = `{"entries":[{"text":"a","cites":["【e7†L3-L5】","(E4)","Source: e9, p. 3","[e1-e3]","<cite>e8</cite>","ｅ６"]}]}`
	got, err := Parse(team.Writes{Many: 1}, reply, sources...)
	if err != nil || fmt.Sprint(got.Entries[0].Cites) != "[e7 e4 e9 e1 e2 e3 e8 e6]" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzRewritingKeepsEachUsualCitation(f *testing.F) {
	f.Add("a [e1] 【e2†x】 (e3-e5) <cite id=e1>b [e2]</cite> Source: e7")
	f.Fuzz(func(t *testing.T, text string) {
		got := RewriteCitations(text, sources, true)
		for _, id := range prose.CitedIDs(text) {
			if !slices.Contains(prose.CitedIDs(got), id) {
				t.Errorf("%q became %q, which lacks %s", text, got, id)
			}
		}
	})
}
