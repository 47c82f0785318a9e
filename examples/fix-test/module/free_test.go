package calendar

import (
	"slices"
	"testing"
)

func TestFree(t *testing.T) {
	day := Span{9, 17}
	for _, c := range []struct {
		name           string
		meetings, want []Span
	}{
		{"no meetings", nil, []Span{day}},
		{"out of order", []Span{{14, 15}, {9, 10}}, []Span{{10, 14}, {15, 17}}},
		{"back to back", []Span{{10, 11}, {11, 12}}, []Span{{9, 10}, {12, 17}}},
		{"overlapping", []Span{{10, 12}, {11, 13}}, []Span{{9, 10}, {13, 17}}},
		{"a call during a workshop", []Span{{10, 15}, {11, 12}}, []Span{{9, 10}, {15, 17}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			if got := Free(day, c.meetings); !slices.Equal(got, c.want) {
				t.Errorf("Free(%v, %v) = %v, want %v", day, c.meetings, got, c.want)
			}
		})
	}
}
