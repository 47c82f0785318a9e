package eval

import (
	"slices"
	"testing"
)

func sampleOf(values ...[]float64) (s sample) {
	for _, value := range slices.Concat(values...) {
		s.add(value)
	}
	return s
}

func times(n int, value float64) []float64 { return slices.Repeat([]float64{value}, n) }

func TestIntervals(t *testing.T) {
	for name, c := range map[string]struct {
		got  *Estimate
		want Estimate
	}{
		"13 of 20":         {sampleOf(times(13, 1), times(7, 0)).wilson(), Estimate{65, 43.3, 81.9, 20}},
		"none of 10":       {sampleOf(times(10, 0)).wilson(), Estimate{0, 0, 27.8, 10}},
		"2 won and 5 lost": {sampleOf(times(2, 1), times(5, -1), times(13, 0)).agrestiMin(), Estimate{-15, -38.2, 10.9, 20}},
		"no pair differs":  {sampleOf(times(20, 0)).agrestiMin(), Estimate{0, -8.9, 8.9, 20}},
		"ten values":       {sampleOf(times(5, 0.2), times(5, 0.8)).student(0), Estimate{50, 27.4, 72.6, 10}},
		"one difference":   {sampleOf(times(1, 0.5)).student(-1), Estimate{50, -100, 100, 1}},
	} {
		if *c.got != c.want {
			t.Errorf("%s: %+v, want %+v", name, *c.got, c.want)
		}
	}
	if got := sampleOf().wilson(); got != nil {
		t.Errorf("no questions: %+v", *got)
	}
}
