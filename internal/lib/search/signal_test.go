package search

import (
	"math"
	"testing"
)

func TestNeighbours(t *testing.T) {
	turn := func(id uint64, line int, text string) Doc { return Doc{ID: id, Line: line, Text: text, Source: "chat"} }
	asked := indexOf(turn(7, 40, "Tell me about your holiday."))
	rest := indexOf(
		turn(1, 70, "Lunch is here."), turn(2, 60, "Lovely place."), turn(3, 50, "Lisbon mostly."),
		turn(4, 30, "Good morning."), Doc{ID: 8, Line: 41, Text: "Another file.", Source: "other"},
	)
	q := Query{Text: "holiday"}
	expect(t, "7:words 3:neighbour 4:neighbour 2:neighbour", q, asked, rest)
	expect(t, "7:words", q, asked)
	expect(t, "", q, rest)

	rest.Remove(3)
	expect(t, "7:words 2:neighbour 4:neighbour 1:neighbour", q, asked, rest)
	expect(t, "1:words", q, texts("holiday", "docs without a source have no neighbours"))
}

func TestAGoodSourceBoostsItsOtherMatches(t *testing.T) {
	x := indexOf(
		Doc{Text: "zeppelin hangar", Source: "x1"},
		Doc{Text: "one", Source: "x1"}, Doc{Text: "two", Source: "x1"}, Doc{Text: "three", Source: "x1"},
		Doc{Text: "four", Source: "x1"}, Doc{Text: "five", Source: "x1"},
		Doc{Text: "hangar door", Source: "x1"},
		Doc{Text: "hangar door", Source: "x2"},
	)
	expect(t, "1:words 7:words 8:words", Query{Text: "zeppelin hangar", Literal: true}, x)
}

func TestSharedNames(t *testing.T) {
	film := indexOf(Doc{ID: 1, Text: "The heist film was directed by Ines Varga. Critics met it in Tromsø."})
	others := indexOf(
		Doc{ID: 2, Title: "Ines Varga (artist)", Text: "She married a sailor."},
		Doc{ID: 3, Text: "Tromsø lies north of the polar circle."},
		Doc{ID: 4, Text: "Critics are seldom kind."},
		Doc{ID: 5, Title: "Otto Lind", Text: "He kept bees."},
	)
	q := Query{Text: "heist film"}
	expect(t, "1:words 2:title 3:name", q, film, others)
	expect(t, "1:words", q, film)

	t.Run("a doc about the name outranks one that mentions it", func(t *testing.T) {
		expect(t, "1:words 2:name 3:name", q, indexOf(
			Doc{Text: "A heist by Varga."}, Doc{Title: "The life of Ines Varga", Text: "Born at sea."},
			Doc{Title: "The life of Otto Lind", Text: "Met Varga."}), filler(40))
	})
	t.Run("a common name is no tie", func(t *testing.T) {
		expect(t, "1:words", q, texts("A heist on Monday.", "Rain on Monday.", "Tea on Monday.", "Chess on Monday."))
	})
	t.Run("a German noun is no name", func(t *testing.T) {
		expect(t, "1:words", Query{Text: "Überfall"}, texts("Der Überfall auf die Bank.", "Er sitzt auf der Bank."))
	})
	t.Run("an identifier is a name", func(t *testing.T) {
		expect(t, "1:words 2:name", Query{Text: "crash"}, texts("crash in flush_queue", "flush_queue takes the lock"))
	})
}

// filler is n docs that match nothing, with ids from 1000.
func filler(n int) *Index {
	x := new(Index)
	for id := range uint64(n) {
		x.Add(Doc{ID: 1000 + id, Text: "nothing alike"})
	}
	return x
}

func TestAHeadingThatTheQueryCovers(t *testing.T) {
	x := indexOf(
		Doc{Title: "Help > Can pets travel?", Text: "Yes, in a crate with water."},
		Doc{Title: "Help > Can pets travel in a crate with water?", Text: "Yes."},
		Doc{Title: "Help > Is there a crate with water?", Text: "Yes, pets travel."},
	)
	expect(t, "1:words 2:words 3:words", Query{Text: "do pets travel"}, x)
}

func TestLinks(t *testing.T) {
	claims := indexOf(Doc{ID: 2, Text: "The bridge opens in spring.", Links: []uint64{1, 99}})
	others := indexOf(
		Doc{ID: 1, Text: "Minutes, page four."},
		Doc{ID: 3, Text: "Wrong: autumn instead.", Links: []uint64{2}},
		Doc{ID: 4, Text: "Two steps away.", Links: []uint64{3}},
	)
	expect(t, "2:words 3:link 1:link", Query{Text: "bridge"}, claims, others)
	expect(t, "2:words", Query{Text: "bridge"}, claims)
	expect(t, "3:link 1:link", Query{Text: "bridge", Seeds: []uint64{2}}, claims, others)
	expect(t, "1:link 4:link", Query{Seeds: []uint64{2, 3}}, claims, others)
	expect(t, "3:link", Query{Seeds: []uint64{2}}, others) // what an unseen seed cites is unknown

	expect(t, "", Query{Text: "bridge", Skip: []uint64{2}}, claims, others)
	expect(t, "2:words 1:link", Query{Text: "bridge", Skip: []uint64{3}}, claims, others)

	others.Remove(3)
	expect(t, "2:words 1:link", Query{Text: "bridge"}, claims, others)
}

func TestADocCitedByAllBringsInNone(t *testing.T) {
	x := texts("house rules")
	for id := range uint64(200) {
		x.Add(Doc{ID: id + 2, Text: "noted", Links: []uint64{1}})
	}
	expect(t, "1:words", Query{Text: "rules"}, x)
}

func TestVectors(t *testing.T) {
	x := texts("car one", "car two", "automobile", "banana", "car three", "car four", "lorry")
	setVector(x, 1, []float32{10, 1, 0})
	setVector(x, 2, []float32{0, 1, 0})
	setVector(x, 3, []float32{0.9, 0.2, 0})
	setVector(x, 4, []float32{0.1, 0, 1})
	setVector(x, 5, []float32{1, 0})
	setVector(x, 7, []float32{float32(math.NaN()), 0, 0})
	setVector(x, 99, []float32{1, 0, 0})
	near := []float32{1, 0, 0}

	expect(t, "", Query{Vector: []float32{0, 0, 0}}, x)
	if hits := Search(x.All(), Query{Text: "car", Vector: near}); len(hits) != 5 || hits[0].ID != 1 || hits[4].ID != 3 {
		t.Errorf("got %v, want the four cars with 1 first, then 3", hits)
	}
	expect(t, "1:vector 3:vector", Query{Vector: near}, x)
	expect(t, "3:vector", Query{Vector: near, Seeds: []uint64{1}}, x)
	expect(t, "", Query{Vector: []float32{-1, -1, 0.2}}, x)

	x.Add(Doc{ID: 1, Text: "rewritten"})
	expect(t, "3:vector", Query{Vector: near}, x)
}
