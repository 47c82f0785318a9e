package main

import (
	"os"
	"sync"

	"github.com/chilpan/chilpan/internal/surface/cli"
)

// A screen is standard error during a run. On a terminal it keeps a status line
// beneath the lines written to it; elsewhere it only passes them on.
type screen struct {
	mu     sync.Mutex
	status string
}

const clearLine = "\r\x1b[K"

// Write takes whole lines.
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
