//go:build unix

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/language"
	numbers "golang.org/x/text/message"
)

// totals are the counts of all rigs. They print as the table of results in the docs.
type totals struct {
	mu     sync.Mutex
	labels map[string][]string // of each row, in the order that they came
	counts map[[2]string]int
}

var totalRows = []string{
	"Faults", "Faults of each kind", "Writes by the test's clients", "Runs", "Payments", "Items in the inbox", "Reruns and retries",
	"Turns", "Timers", "Erasures", "Migrations", "Calls", "Records", "Operations on keys", "Operations on leases",
}

func (s *totals) add(row, label string, n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.labels, s.counts = map[string][]string{}, map[[2]string]int{}
	}
	if !slices.Contains(totalRows, row) {
		panic("the totals have no row " + row)
	}
	if !slices.Contains(s.labels[row], label) {
		s.labels[row] = append(s.labels[row], label)
	}
	s.counts[[2]string{row, label}] += n
}

func (s *totals) String() string {
	lines := []string{"totals:", "| | |", "|---|---|"}
	for _, row := range totalRows {
		var parts []string
		for _, label := range s.labels[row] {
			parts = append(parts, numbers.NewPrinter(language.English).Sprintf("%d %s", s.counts[[2]string{row, label}], label))
		}
		lines = append(lines, fmt.Sprintf("| %s | %s |", row, strings.Join(parts, ", ")))
	}
	return strings.Join(lines, "\n")
}

func oneIf(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
