package search

import (
	"slices"
	"strings"
)

const (
	// slightLength is the length in tokens at which a doc counts for half.
	slightLength = 6.0
	// questionFactor is what a doc that asks something counts for.
	questionFactor = 0.85
)

// substanceOf says how likely a text is to tell anything, from 0 to 1. BM25
// alone loves a three-word remark, and a question that echoes the query more
// than its answer.
func substanceOf(text string, length int) float32 {
	substance := float64(length) / (float64(length) + slightLength)
	if slices.ContainsFunc([]string{"?", "？", "؟"}, func(mark string) bool { return strings.Contains(text, mark) }) {
		substance *= questionFactor
	}
	return float32(substance)
}

func (d ref) substance() float64 { return float64(d.size().substance) }
