package cli

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
)

const (
	barCells = 20

	// A job that ends within one of these shows no progress at all.
	redrawEvery = 200 * time.Millisecond
	lineEvery   = 5 * time.Second
)

// A Bar shows on standard error how far a long job has come. On a terminal it
// is redrawn in place; elsewhere it is a plain line now and then. It is safe
// for concurrent use.
type Bar struct {
	mu    sync.Mutex
	out   io.Writer
	width int // of the terminal, or zero
	now   func() time.Time
	last  time.Time
	drawn bool
}

// NewBar returns a bar that shows nothing yet.
func NewBar() *Bar {
	return &Bar{out: os.Stderr, width: Width(os.Stderr), now: time.Now, last: time.Now()}
}

// Set reports progress, with text such as "12 of 40 files". Redraws are rate-limited,
// so it may be called on every change.
func (b *Bar) Set(done, total int64, text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch since := b.now().Sub(b.last); {
	case b.width > 0 && since >= redrawEvery:
		b.draw(OneLine(BarText(done, total)+" "+text, b.width-1))
	case since >= lineEvery:
		_, _ = fmt.Fprintf(b.out, "%d%% %s\n", scaled(done, total, 100), OneLine(text, 0))
	default:
		return
	}
	b.last = b.now()
}

// Clear takes the bar off the terminal, to make way for other output.
func (b *Bar) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.drawn {
		b.draw("")
	}
}

func (b *Bar) draw(line string) {
	_, _ = io.WriteString(b.out, "\r\x1b[K"+line) // progress is not worth failing a job for
	b.drawn = line != ""
}

// BarText is a bar as text, for a status line: █████░░░░░░░░░░░░░░░ 25%.
func BarText(done, total int64) string {
	full := scaled(done, total, barCells)
	return fmt.Sprintf("%s%s %d%%", strings.Repeat("█", full), strings.Repeat("░", barCells-full), scaled(done, total, 100))
}

func scaled(done, total, scale int64) int {
	return int(min(max(done, 0), total) * scale / max(total, 1))
}
