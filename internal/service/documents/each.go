package documents

import (
	"context"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
)

const (
	// StandardInput is the path that stands for it.
	StandardInput = "-"
	// MaxInputBytes bounds standard input, as it does a file.
	MaxInputBytes = maxFileBytes

	// maxItems keeps what a gather collects within one answer.
	maxItems = 100_000
)

// Items are the files, rows and lines of one run.
type Items struct {
	Sources []string // the paths that were given, as entries spell them
	Count   int      // at most this many: a document is not read until it is posted

	files  []file
	input  []byte
	report Report
}

// FindItems counts the items at paths. It takes input for [StandardInput].
func FindItems(ctx context.Context, input []byte, paths ...string) (_ *Items, err error) {
	s := &Items{input: input}
	onDisk := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == StandardInput })
	if s.files, err = findAll(ctx, onDisk, &s.report); err != nil {
		return nil, err
	}
	for _, path := range onDisk {
		source, err := importSource(path)
		if err != nil {
			return nil, err
		}
		s.Sources = append(s.Sources, source)
	}
	if len(onDisk) < len(paths) {
		s.Sources = append(s.Sources, StandardInput)
		s.files = append(s.files, file{path: StandardInput, source: "stdin", named: true})
	}
	for _, f := range s.files {
		if f.isOneItem() {
			s.Count++
		} else {
			s.Count += len(s.read(ctx, f))
		}
		if s.Count > maxItems {
			return nil, blackboard.ErrInvalid.With("one run takes at most %d items; divide them among several", maxItems)
		}
	}
	return s, ctx.Err()
}

// Report lists what has been left out so far.
func (s *Items) Report() Report {
	s.report = s.report.sorted()
	return s.report
}

// Post writes the items that the run of goal lacks, and returns how many it then
// has. It stops early if the run does. It tells progress how many it has been through.
func (s *Items) Post(ctx context.Context, c *blackboard.Client, goal blackboard.Entry, progress func(done int)) (int, error) {
	p := posting{client: c, goal: goal, has: map[string]bool{}}
	for e, err := range c.Entries(ctx, blackboard.Filter{Run: goal.ID, Kinds: []string{blackboard.KindItem}, History: true}) {
		if err != nil {
			return 0, err
		}
		p.has[e.Key] = true
	}
	for _, f := range s.files {
		if f.isOneItem() && p.has[f.source] {
			continue
		}
		for _, it := range s.read(ctx, f) {
			if err := p.add(ctx, it); err != nil || p.stopped {
				return len(p.has), err
			}
			progress(len(p.has))
		}
		if err := ctx.Err(); err != nil {
			return len(p.has), err
		}
	}
	return len(p.has), p.flush(ctx)
}
