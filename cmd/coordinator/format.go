package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/surface/cli"
)

func blankIfZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

func joined[T any](values []T) string { return strings.Trim(fmt.Sprint(values), "[]") }

func clock(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func took(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return fmt.Sprintf("%.1fs", to.Sub(from).Seconds())
}

// fields lays out names and values, one pair a line, leaving out the empty ones.
func fields(pairs ...string) string {
	var b strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			b.WriteString(cli.Wrap(fmt.Sprintf("%-11s ", pairs[i]), pairs[i+1]) + "\n")
		}
	}
	return b.String()
}
