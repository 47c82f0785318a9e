package documents

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

const (
	// StandardInput is the path that means standard input.
	StandardInput = "-"
	// MaxInputBytes bounds standard input, as it does a file.
	MaxInputBytes = maxFileBytes

	maxItems = content.MaxItems
)

var errTooManyItems = blackboard.ErrInvalid.With("one run takes at most %d items; divide them among several", maxItems)

// Items are the files, rows and lines that --each makes into the items of one run.
type Items struct {
	Sources []string // the paths that were given, as entries spell them
	Count   int      // an upper bound: a document is not read until it is posted
	Bytes   int64    // of the files and the input
	Stamp   string   // stays the same while no file is written, added or removed

	files    []file
	input    []byte
	encoding Encoding
	report   Report
}

// FindItems counts the items at paths. input is the content of [StandardInput].
func FindItems(ctx context.Context, input []byte, e Encoding, paths ...string) (*Items, error) {
	return FindItemsFrom(ctx, ".", input, e, paths...)
}

// FindItemsFrom is [FindItems] with the names that the items would have if dir were the working directory.
func FindItemsFrom(ctx context.Context, dir string, input []byte, e Encoding, paths ...string) (_ *Items, err error) {
	s := &Items{input: input, encoding: e, Bytes: int64(len(input))}
	onDisk := slices.DeleteFunc(slices.Clone(paths), func(path string) bool { return path == StandardInput })
	if s.files, err = findAll(ctx, dir, onDisk, &s.report); err != nil {
		return nil, err
	}
	for _, path := range onDisk {
		source, err := sourceFrom(dir, path)
		if err != nil {
			return nil, err
		}
		s.Sources = append(s.Sources, source)
	}
	if len(onDisk) < len(paths) {
		s.Sources = append(s.Sources, StandardInput)
		s.files = append(s.files, file{path: StandardInput, source: "stdin", named: true})
	}
	s.Stamp = stampOf(s.files)
	for _, f := range s.files {
		if info, err := os.Stat(f.path); err == nil { // or else reading it will say what is wrong
			s.Bytes += info.Size()
		}
		if f.isOneItem() {
			s.Count++
		} else {
			s.Count += s.count(ctx, f)
		}
		if s.Count > maxItems {
			return nil, errTooManyItems
		}
	}
	return s, ctx.Err()
}

// count returns how many items f has, or else some number over maxItems.
func (s *Items) count(ctx context.Context, f file) (n int) {
	list := s.read(ctx, f)
	if formatOf(f.source).rows || list.each(func(item) error { n++; return nil }) != nil { // Rows have been checked already.
		return list.count
	}
	return n
}

// Report lists what has been left out so far.
func (s *Items) Report() Report {
	s.report = s.report.sorted()
	return s.report
}

// Post writes the items that goal's run lacks, and returns how many the run then has.
// It calls progress with that count as it goes, and stops early if the run ends.
func (s *Items) Post(ctx context.Context, c *blackboard.Client, goal blackboard.Entry, progress func(done int)) (int, error) {
	p := itemWriter{client: c, goal: goal, has: map[string]bool{}}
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
		err := s.read(ctx, f).each(func(it item) error {
			if err := p.add(ctx, it); err != nil {
				return err
			}
			progress(len(p.has))
			return nil
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return len(p.has), unlessRunEnded(err)
		}
	}
	return len(p.has), unlessRunEnded(p.flush(ctx))
}

// errRunEnded stops the posting, and is no failure of it.
var errRunEnded = errors.New("the run has ended")

func unlessRunEnded(err error) error {
	if errors.Is(err, errRunEnded) {
		return nil
	}
	return err
}

const (
	batchItems = 500
	// goalPrefixBytes is how much of the goal the item of a long document repeats.
	goalPrefixBytes = 1000
)

// An itemWriter posts items beneath a goal. An item wakes its role at once, so its
// passages are written first. An item on the board is therefore complete.
type itemWriter struct {
	client *blackboard.Client
	goal   blackboard.Entry
	has    map[string]bool // the keys of the run's items, with those that are queued

	passages, items []blackboard.Entry
	bytes           int
}

func (p *itemWriter) add(ctx context.Context, it item) error {
	if p.has[it.Key] {
		return nil
	}
	p.has[it.Key] = true
	it.Kind, it.Parent, it.Scope = blackboard.KindItem, p.goal.ID, access.ItemScope(p.goal.ID, it.Key)
	if it.long { // the item's text is the search query for its task's view
		it.Text = p.goal.Text[:cutPoint(p.goal.Text, goalPrefixBytes)]
	}
	for _, e := range it.passages {
		e.Scope = it.Scope
		if err := p.queue(ctx, &p.passages, e); err != nil {
			return err
		}
	}
	return p.queue(ctx, &p.items, it.Entry)
}

func (p *itemWriter) queue(ctx context.Context, list *[]blackboard.Entry, e blackboard.Entry) error {
	*list = append(*list, e)
	if p.bytes += sizeOf(e); p.bytes < batchBytes && len(p.items) < batchItems {
		return nil
	}
	return p.flush(ctx)
}

func (p *itemWriter) flush(ctx context.Context) error {
	if err := protocol.Of(p.client).PostItems(ctx, p.goal.Board, p.passages, p.items); err != nil {
		return err
	}
	p.passages, p.items, p.bytes = nil, nil, 0
	run, err := p.client.Run(ctx, p.goal.ID)
	if run.Ended() {
		return errRunEnded
	}
	return err
}
