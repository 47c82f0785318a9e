package search

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

const (
	// fragmentWeight is the worth of part of a word beside a whole one.
	fragmentWeight = 0.5
	// pieceWeight is lower, because a long word has many pieces.
	pieceWeight = 0.25
	// mostClues bounds the work for a long query, which keeps its weightiest.
	mostClues = 128
)

// A clue is a term that a query looks for.
type clue struct {
	term   term
	weight float64
	votes  votes
	*holders
}

// votes measure how sure it is that a doc has to do with the query at all,
// apart from how well it scores.
type votes uint8

// match is the votes that a doc needs.
const match votes = 2

// mentions are the terms of a text, each at the highest class it occurs in.
type mentions map[term]mention

type mention struct {
	class  class
	tongue tongue
	times  int
}

func mentionsIn(text string) mentions {
	ms, isEnglish := mentions{}, tongueOf(text) == english
	tokenize(text, func(t token) {
		if t.class == stop || t.tongue != english || isEnglish {
			m := ms[t.term]
			ms[t.term] = mention{max(m.class, t.class), t.tongue, m.times + 1}
		}
	})
	return ms
}

// count returns how many different tokens of a class there are, leaving out
// the second reading of each word as European.
func (ms mentions) count(c class) int {
	n := 0
	for _, m := range ms {
		if m.class == c && m.tongue != european {
			n++
		}
	}
	return n
}

// cluesOf returns what a query looks for, not yet weighed by rarity.
func cluesOf(q Query, text mentions, dates []term) map[term]clue {
	clues := textClues(text)
	for t, guide := range guideClues(q.Guide, text.count(word)) {
		if q.Literal {
			guide.votes = 0
		}
		clues[t] = clue{weight: clues[t].weight + guide.weight, votes: max(clues[t].votes, guide.votes)}
	}
	for _, t := range dates {
		clues[t] = clue{weight: 1}
	}
	return clues
}

// textClues lets a text with no sure word make do with what it has: its one
// n-gram, or else its stop words.
func textClues(text mentions) map[term]clue {
	words, grams := text.count(word), text.count(gram)
	clues := make(map[term]clue, len(text))
	for t, m := range text {
		c := clue{weight: 1 + math.Log(float64(m.times))/2}
		switch m.class {
		case word:
			c.votes = match
		case gram:
			c.votes = match / 2
			if words == 0 && grams == 1 {
				c.votes = match
			}
		case piece:
			c.weight, c.votes = c.weight*pieceWeight, match/2
		case fragment:
			c.weight *= fragmentWeight
		case stop:
			if words+grams > 0 {
				continue
			}
			c.votes = match
		}
		clues[t] = c
	}
	return clues
}

// weigh returns the clues that some doc holds, weightiest first. Scores are
// always summed in this order, so they do not depend on that of any map.
func (c *corpus) weigh(clues map[term]clue) []clue {
	var held []clue
	for t, h := range c.lookup(slices.Collect(maps.Keys(clues))) {
		if h.count > 0 {
			held = append(held, clue{t, clues[t].weight * c.rarity(h.count), clues[t].votes, h})
		}
	}
	slices.SortFunc(held, func(a, b clue) int {
		return cmp.Or(cmp.Compare(b.weight, a.weight), cmp.Compare(a.term, b.term))
	})
	return held
}
