package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// indexOf numbers the docs that have no ID from 1, by position.
func indexOf(docs ...Doc) *Index {
	x := new(Index)
	for i, d := range docs {
		if d.ID == 0 {
			d.ID = uint64(i + 1)
		}
		x.Add(d)
	}
	return x
}

func texts(texts ...string) *Index {
	docs := make([]Doc, len(texts))
	for i, text := range texts {
		docs[i].Text = text
	}
	return indexOf(docs...)
}

func all(indexes []*Index) (docs Selection) {
	for _, x := range indexes {
		docs = append(docs, x.All()...)
	}
	return docs
}

func setVector(x *Index, id uint64, v []float32) {
	x.All().LoadVectors("", func(asked uint64) ([]float32, bool) { return v, asked == id })
}

// found describes the hits in order, as "2:words 3:neighbour".
func found(q Query, indexes ...*Index) string {
	var hits []string
	for _, list := range Search(all(indexes), q) {
		hits = append(hits, fmt.Sprintf("%d:%s", list.ID, list.Signal))
	}
	return strings.Join(hits, " ")
}

func expect(t *testing.T, want string, q Query, indexes ...*Index) {
	t.Helper()
	if got := found(q, indexes...); got != want {
		t.Errorf("%.200s\n got %q\nwant %q", fmt.Sprintf("%+v", q), got, want)
	}
}

func TestNothingToFind(t *testing.T) {
	q := Query{Text: "apple", Guide: "pears", Seeds: []uint64{1}, Vector: []float32{1}}
	expect(t, "", q)
	expect(t, "", q, new(Index))
	expect(t, "", Query{}, texts("apple", ""))
	expect(t, "", Query{Text: "?! \xff"}, texts("apple?!"))
}

func TestRareWordsOutrankCommonOnes(t *testing.T) {
	x := texts("green kiwi", "green apple", "red kiwi", "green pear", "green plum", "blue sky")
	expect(t, "1:words 3:words 5:words 4:words 2:words", Query{Text: "green kiwi"}, x)
	expect(t, "1:words 3:words", Query{Text: "green kiwi", Limit: 2}, x)
}

func TestEveryFieldIsSearched(t *testing.T) {
	x := indexOf(Doc{Title: "Refunds"}, Doc{Author: "minji"}, Doc{Source: "docs/pricing.md"})
	expect(t, "1:words", Query{Text: "refund"}, x)
	expect(t, "2:words", Query{Text: "Minji"}, x)
	expect(t, "3:words", Query{Text: "pricing"}, x)
}

func TestAnAnswerOutranksAnEcho(t *testing.T) {
	expect(t, "1:words 2:words", Query{Text: "ferry leave"}, texts("The ferry leaves soon.", "The ferry leaves soon?"))
	expect(t, "2:words 1:words", Query{Text: "ferry leave"}, texts("The ferry leaves. Soon.", "The ferry leaves? Soon."))
}

func TestWeakMatchesAreOnlyForLiteral(t *testing.T) {
	docs := slices.Repeat([]string{"status report"}, 300)
	x := texts(append(docs, "status of the zeppelin")...)
	expect(t, "301:words", Query{Text: "zeppelin status"}, x)
	if hits := Search(x.All(), Query{Text: "zeppelin status", Literal: true}); len(hits) != 301 {
		t.Errorf("a literal search found %d docs, want all 301", len(hits))
	}
}

func TestLiteralBringsInNothingElse(t *testing.T) {
	x := indexOf(
		Doc{Text: "The ferry belongs to Orlov Lines.", Source: "a"},
		Doc{Text: "Tickets cost ten euros.", Source: "a"},
		Doc{Text: "Founded in 1920.", Title: "Orlov Lines"},
		Doc{Text: "Sold since.", Links: []uint64{1}},
		Doc{Text: "A boat."},
		Doc{Text: "Termination clause."},
	)
	setVector(x, 5, []float32{1})
	q := Query{Text: "ferry", Guide: "find the termination clause", Vector: []float32{1}}
	if hits := Search(x.All(), q); len(hits) != 6 {
		t.Fatalf("the fixture should tie every doc to the query, got %v", hits)
	}
	q.Literal = true
	expect(t, "1:words", q, x)
}

func TestRoleTask(t *testing.T) {
	x := texts(
		"Acme renewal: the fee is fixed.",
		"Either party may invoke the termination clause.",
		"Good question, and the answer is in the passage above.",
		"Acme renewal: the termination is fixed.",
		"Acme renewal: the date is fixed.",
	)
	t.Run("generic words find nothing", func(t *testing.T) {
		expect(t, "", Query{Text: "zeppelin", Guide: "Answer the question."}, x)
		expect(t, "", Query{Guide: "Split the goal into questions that one passage can answer."}, x)
	})
	t.Run("specific words find docs when the text does not", func(t *testing.T) {
		expect(t, "2:words 4:words", Query{Text: "zeppelin", Guide: "find the termination clause"}, x)
	})
	t.Run("it reorders the matches of the text", func(t *testing.T) {
		expect(t, "5:words 4:words 1:words", Query{Text: "renewal"}, x)
		expect(t, "4:words 5:words 1:words 2:words", Query{Text: "renewal", Guide: "termination"}, x)
	})
	t.Run("it adds nothing to a good match", func(t *testing.T) {
		expect(t, "1:words 5:words 4:words", Query{Text: "Acme renewal fee fixed", Guide: "which party"}, x)
	})
	t.Run("one word of a long guide is chance", func(t *testing.T) {
		expect(t, "2:words", Query{Guide: "Flag each risky termination clause, penalty or indemnity."}, x)
	})
}

func TestEarlierTurns(t *testing.T) {
	x := texts("The kayak has a price of ten.", "The canoe has a price of six.", "The canoe seats two people.", "Our office is shut.")
	kayak, canoe := []string{"Do you rent a kayak?", "We do."}, []string{"And a canoe?", "That too. Shall I tell you more?"}

	expect(t, "1:words 2:words", Query{Text: "And its price?", Earlier: kayak}, x)
	expect(t, "2:words 1:words 3:words", Query{Text: "And its price?", Earlier: slices.Concat(kayak, canoe)}, x)
	expect(t, "3:words 2:words", Query{Text: "Yes please", Earlier: canoe}, x)
	expect(t, "4:words 1:words", Query{Text: "Where is the office?", Earlier: kayak}, x)
	expect(t, "4:words", Query{Text: "office", Earlier: kayak, Literal: true}, x)
}

func TestMetadataNamedInTheQuery(t *testing.T) {
	day := func(month time.Month, day int) time.Time { return time.Date(2023, month, day, 12, 0, 0, 0, time.UTC) }
	x := indexOf(
		Doc{Text: "I painted a lake.", Author: "Ana", Time: day(time.May, 8)},
		Doc{Text: "I painted a barn.", Author: "Ben", Time: day(time.May, 20)},
		Doc{Text: "Ana, I painted.", Author: "Ben", Time: day(time.June, 8)},
	)
	for query, want := range map[string]uint64{
		"What did Ana paint?":   1,
		"painted on 8 May 2023": 1,
		"painted on May 8th":    1,
		"painted 2023-05-08":    1,
		"painted 2023년 5월 8일":   1,
		"painted in May":        2,
	} {
		if hits := Search(x.All(), Query{Text: query}); len(hits) != 3 || hits[0].ID != want {
			t.Errorf("%q found %v, want %d first of 3", query, hits, want)
		}
	}
	expect(t, found(Query{Text: "painted"}, x), Query{Text: "what may be painted"}, x)
	expect(t, "", Query{Text: "the zeppelin of 8 May 2023"}, x)

	x = indexOf(Doc{Title: "Blue Harbour", Text: "Opened in spring."}, Doc{Title: "Harbour Blue", Text: "Opened in spring."})
	expect(t, "1:words 2:words", Query{Text: "When did Blue Harbour open?"}, x)
}

func TestLongQueryKeepsItsRareWords(t *testing.T) {
	numbered := func(prefix string, n int) (text string) {
		for i := range n {
			text += fmt.Sprint(prefix, i, " ")
		}
		return text
	}
	common, rare := numbered("c", 1000), numbered("r", 40)
	expect(t, "2:words 1:words 3:words", Query{Text: common + rare}, texts(common, common, rare, "nothing alike"))
}

func TestAWordOfEveryDocStillCountsOnASmallBoard(t *testing.T) {
	expect(t, "1:words 3:words 2:words", Query{Text: "acme refund"}, texts("acme refund", "late refund", "full refund"))
}

func TestHugeTexts(t *testing.T) {
	for _, unit := range []string{"a", "aB", "a.", "가", "猫", "ก", "a\u0301\u0301", "plain words. "} {
		text := strings.Repeat(unit, 100_000/len(unit))
		expect(t, "1:words", Query{Text: text}, texts(text, "other"))
	}
	expect(t, "1:words", Query{Text: "needle"}, texts(strings.Repeat("hay ", 1<<20)+"needle", "other"))
}
