package main

import (
	"fmt"
	"log"
	"slices"
	"strings"
)

// A table is Markdown, ready for the docs.
type table []string

// add shows a figure, what it is compared with, and the verdict if it has a target.
func (t *table) add(work, ours, beside, verdict string) {
	line := fmt.Sprintf("| %s | %s | %s | %s |", work, ours, beside, verdict)
	log.Print(line)
	*t = append(*t, line)
}

func (t table) String() string {
	return "| Work | Chilpan | Beside | Target |\n|---|---|---|---|\n" + strings.Join(t, "\n") + "\n"
}

func atLeast(ratio, target float64) string {
	return verdict(ratio >= target, fmt.Sprintf("%.2f×, of at least %g×", ratio, target))
}

func atMost(ratio, target float64) string {
	return verdict(ratio <= target, fmt.Sprintf("%.2f×, of at most %g×", ratio, target))
}

func verdict(met bool, figures string) string {
	if met {
		return "met: " + figures
	}
	return "**missed**: " + figures
}

func megabytes(n float64) string { return fmt.Sprintf("%.1f MB", n/1e6) }

// A sample is one figure of each round, or of each request.
type sample []float64

func (s sample) percentile(p int) float64 {
	return slices.Sorted(slices.Values(s))[(len(s)*p+99)/100-1]
}

func (s sample) median() float64 { return s.percentile(50) }

// String is the median and the range, for figures in the tens or more.
func (s sample) String() string {
	return fmt.Sprintf("%.0f (%.0f to %.0f)", s.median(), slices.Min(s), slices.Max(s))
}

// alternate takes each measure in turn, round after round, so that all meet the same machine.
func (b *bench) alternate(measures ...func() float64) []sample {
	samples := make([]sample, len(measures))
	for range b.rounds {
		for i, measure := range measures {
			samples[i] = append(samples[i], measure())
		}
	}
	return samples
}
