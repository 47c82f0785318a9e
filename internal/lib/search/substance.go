package search

import (
	"slices"
	"strings"
)

const (
	// halfPriorLength is the length in tokens at which the prior is 0.5.
	halfPriorLength = 6.0
	// questionFactor scales the prior of a doc with a question mark.
	questionFactor = 0.85
)

// priorOf estimates how informative a text is, from 0 to 1. It multiplies the
// score, because BM25 alone favours very short docs, and ranks a question that
// echoes the query above its answer.
func priorOf(text string, length int) float32 {
	prior := float64(length) / (float64(length) + halfPriorLength)
	if slices.ContainsFunc([]string{"?", "？", "؟"}, func(mark string) bool { return strings.Contains(text, mark) }) {
		prior *= questionFactor
	}
	return float32(prior)
}

func (d ref) prior() float64 { return float64(d.stats().prior) }
