package search

import (
	"slices"
	"testing"
)

// contracts are each a preamble, a clause on fees and one on notice: 11 to 13, 21 to 23 and so on.
func contracts() *Index {
	x := filler(20)
	for i, c := range []struct{ source, party, notice string }{
		{"NDA-Street-Stream-Franchise.txt", "Street Stream", "It ends a month after notice of termination."},
		{"Mutual-Agreement.txt", "Bolt", "The notice period for termination is a week."},
		{"Mutual-Agreement-2.txt", "Crane", "The notice period for termination is a day."},
		{"scans/0417.txt", "Orlov", "It ends a year after notice of termination."},
		{"한빛전자_공급계약서.txt", "갑", "해지는 한 달 전에 통지한다."},
		{"임대차.txt", "을", "해지 통지 기간은 일주일이다."},
		{"fees.txt", "Dune", "No notice is given."},
	} {
		for line, text := range []string{"An agreement between " + c.party + " and us.", "Fees are due monthly.", c.notice} {
			x.Add(Doc{ID: uint64(10*i + line + 11), Source: c.source, Line: line, Text: text})
		}
	}
	return x
}

func TestANamedDocumentComesFirst(t *testing.T) {
	x := contracts()
	for query, want := range map[string]uint64{
		`In "NDA Street Stream Franchise", what is the notice period for termination?`: 13,
		"What is the notice period for termination in the Street Stream agreement?":    13,
		"What is the notice period for termination in the Mutual Agreement?":           23,
		"What is the notice period for termination in Mutual-Agreement-2.txt?":         33,
		"What is the notice period for termination under Orlov?":                       43,
		"한빛전자 공급계약서의 해지 통지 기간은?":                                                       53,
	} {
		if hits := Search(x.All(), Query{Text: query}); hits[0].ID != want {
			t.Errorf("%q found %v, want %d first", query, hits, want)
		}
	}
}

func TestTwoDocumentsCanBeNamed(t *testing.T) {
	hits := Search(contracts().All(), Query{Text: "Compare notice of termination for Street Stream and Orlov", Limit: 4})
	for _, want := range []uint64{13, 43} {
		if !slices.ContainsFunc(hits, func(hit Hit) bool { return hit.ID == want }) {
			t.Errorf("got %v, want %d among them", hits, want)
		}
	}
}

func TestAWordOfManySourcesNamesNone(t *testing.T) {
	hits := Search(contracts().All(), Query{Text: "When are Fees due?"})
	if len(hits) == 0 || slices.ContainsFunc(hits, func(hit Hit) bool { return hit.Signal == "document" }) {
		t.Errorf("got %v, want hits that do not take it for fees.txt", hits)
	}
}

func TestAWordThatHasACapitalAnywayNamesNoDocument(t *testing.T) {
	x := filler(20)
	for i, text := range []string{"We have approximately 30 staff and one Kantine.", "Lunch may take long, or lange dauern.", "Meetings take long."} {
		x.Add(Doc{ID: uint64(11 + i), Source: "handbook.txt", Line: i, Text: text})
	}
	for _, query := range []string{
		"Approximately how long do refunds take?", "Thanks. Approximately how long do refunds take?",
		"Do refunds take as long as 30 days?", "Wie lange dauern Erstattungen der Kantine?",
	} {
		hits := Search(x.All(), Query{Text: query})
		if len(hits) == 0 || slices.ContainsFunc(hits, func(hit Hit) bool { return hit.Signal == "document" }) {
			t.Errorf("%q found %v, want hits that take no word for the handbook's name", query, hits)
		}
	}
	x.Add(Doc{ID: 21, Source: "refunds.txt", Text: "Refunds do not take long: five days."})
	if hits := Search(x.All(), Query{Text: "Approximately how long do refunds take?"}); hits[0].ID != 21 {
		t.Errorf("got %v, want 21 first", hits)
	}
}
