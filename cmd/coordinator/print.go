package main

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/surface/cli"
)

func printJSON(value any) error { return writeJSON(os.Stdout, value) }

// writeJSON writes value as one line that is safe on a terminal.
func writeJSON(w io.Writer, value any) error {
	line, err := plainjson.Marshal(value)
	if err == nil {
		_, err = w.Write(append(cli.SafeJSON(line), '\n'))
	}
	return err
}

func printText(format string, args ...any) error {
	_, err := fmt.Println(strings.TrimRight(cli.Safe(fmt.Sprintf(format, args...)), "\n"))
	return err
}

// print writes one result, as JSON or as text.
func (a *app) print(value any, format string, args ...any) error {
	if a.json {
		return printJSON(value)
	}
	return printText(format, args...)
}

func blankIfZero[T comparable](value T) string {
	if value == *new(T) {
		return ""
	}
	return fmt.Sprint(value)
}

func joined[T any](values []T) string { return strings.Trim(fmt.Sprint(values), "[]") }

func formatTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.Local().Format(time.DateTime)
}

func elapsed(from, to time.Time) string {
	if from.IsZero() || to.IsZero() {
		return ""
	}
	return fmt.Sprintf("%.1fs", to.Sub(from).Seconds())
}

// formatFields lays out names and values, one pair a line, leaving out the empty ones.
func formatFields(pairs ...string) string {
	var b strings.Builder
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			b.WriteString(cli.Wrap(fmt.Sprintf("%-11s ", pairs[i]), pairs[i+1]) + "\n")
		}
	}
	return b.String()
}

// A screen is standard error during a run. On a terminal it keeps a status line
// beneath the lines written to it; elsewhere it only passes them on.
type screen struct {
	mu     sync.Mutex
	status string
}

const clearLine = "\r\x1b[K"

// Write must be given whole lines.
func (s *screen) Write(lines []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	text := string(lines)
	if s.status != "" {
		text = clearLine + text + s.status
	}
	_, err := os.Stderr.WriteString(text)
	return len(lines), err
}

func (s *screen) setStatus(text string) {
	width := cli.Width(os.Stderr)
	if width == 0 {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.status = ""; text != "" {
		s.status = cli.Dim.Paint(os.Stderr, cli.OneLine(text, width-1))
	}
	_, _ = os.Stderr.WriteString(clearLine + s.status) // progress is not worth failing a run for
}
