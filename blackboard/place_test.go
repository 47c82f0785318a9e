package blackboard

import "testing"

func TestPlace(t *testing.T) {
	for want, e := range map[string]Entry{
		"chat":                  {Source: "chat"},
		"a.md:3":                {Source: "a.md", Line: 3, EndLine: 3},
		"a.md:3-5":              {Source: "a.md", Line: 3, EndLine: 5},
		"a.pdf page 3":          {Source: "a.pdf", Line: 3, Unit: UnitPage},
		"a.docx paragraphs 3-5": {Source: "a.docx", Line: 3, EndLine: 5, Unit: UnitParagraph},
	} {
		if got := e.Place(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
