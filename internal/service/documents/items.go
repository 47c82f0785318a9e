package documents

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	// StandardInput is the path that means standard input.
	StandardInput = "-"
	// MaxInputBytes bounds standard input, as it does a file.
	MaxInputBytes = maxFileBytes

	// maxItems keeps what a gather collects within one response of the coordinator.
	maxItems = 100_000
)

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

// maxInlineBytes is the longest document that goes whole into its item's text: about
// 2,000 tokens, a quarter of the default budget.
const maxInlineBytes = 8 << 10

// An item is an entry for a role to work on. Its key names its file, row or line.
type item struct {
	blackboard.Entry
	passages []blackboard.Entry
	long     bool // its text is only in its passages
}

// isOneItem reports whether f can be counted without being read.
func (f file) isOneItem() bool {
	format := formatOf(f.source)
	return f.path != StandardInput && !format.rows && format.items == nil
}

// read returns the items of f, and reports those that cannot be read.
func (s *Items) read(ctx context.Context, f file) []item {
	entries, text, err := s.entries(ctx, f)
	switch {
	case err != nil:
		s.report.skipFile(f, err)
		return nil
	case text != "":
		return []item{documentItem(f.source, text, entries)}
	}
	var items []item
	keys := contentKeys{}
	for _, e := range entries {
		// Keyed by content, so fixing or removing a bad row leaves the others' keys alone.
		e.Kind, e.Order = blackboard.KindItem, 0
		if e.Key, err = keys.next(e.Source, blackboard.Entry{Text: e.Text, Data: e.Data}); err == nil {
			err = e.Validate()
		}
		if err != nil {
			s.report.fail(e.Place(), err)
			continue
		}
		items = append(items, item{Entry: e})
	}
	return items
}

// entries reads f. If it is one item, they are its passages, and text is what they were cut from.
// Otherwise text is empty, and each entry is an item.
func (s *Items) entries(ctx context.Context, f file) (entries []blackboard.Entry, text string, err error) {
	read := formatOf(f.source).items
	if f.path == StandardInput {
		read = (*Items).readStdin
	}
	if read != nil {
		entries, err = read(s, f)
		return entries, "", err
	}
	d, err := f.read(ctx, readOptions{encoding: s.encoding})
	if err != nil {
		return nil, "", err
	}
	if d.unreadable != nil { // an item is posted once, so it must not be posted incomplete
		return nil, "", errors.New(strings.Join(d.unreadable, "; "))
	}
	isPassage := func(c chunk) bool { return !c.row }
	if !formatOf(f.source).rows || !slices.ContainsFunc(d.chunks, func(c chunk) bool { return c.row }) {
		text = d.text()
	} else if slices.ContainsFunc(d.chunks, isPassage) {
		d.chunks, d.leftOut = slices.DeleteFunc(d.chunks, isPassage), append(d.leftOut, "the text outside its tables, which is in no row")
	}
	s.report.skipParts(d)
	return slices.Collect(d.entries), text, nil
}

// readStdin reads a diff, JSON Lines if the input starts with "{", or plain lines.
func (s *Items) readStdin(f file) ([]blackboard.Entry, error) {
	switch {
	case len(s.input) > MaxInputBytes:
		return nil, errTooLarge
	case diffHeader.Match(diffText(s.input, s.encoding)):
		return s.changedFiles(s.input)
	}
	text, err := s.encoding.decode(s.input)
	if err = cmp.Or(err, checkSecretText(text)); err != nil {
		return nil, err
	}
	return s.lines(f, text, strings.HasPrefix(strings.TrimSpace(text), "{")), nil
}

func (s *Items) readLines(f file) ([]blackboard.Entry, error) {
	text, err := f.load(s.encoding)
	if err != nil {
		return nil, err
	}
	return s.lines(f, text, true), nil
}

// lines returns an entry for each line that is not blank. If objects is true, it
// parses each as JSON, and reports and drops the bad ones.
func (s *Items) lines(f file, text string, objects bool) (entries []blackboard.Entry) {
	for number, line := range nonBlankLines(text) {
		e := blackboard.Entry{Text: strings.TrimSpace(line), Source: f.source, Line: number, EndLine: number}
		if objects {
			if err := parseItem(&e); err != nil {
				s.report.fail(e.Place(), err)
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// parseItem reads e's text as a JSON object. Every field but "text" becomes data, even
// one called id or scope.
func parseItem(e *blackboard.Entry) error {
	r, err := decodeRecord(e.Text)
	if len(r) == 0 {
		return cmp.Or(err, errors.New("not a JSON object with fields"))
	}
	e.Text = ""
	_ = r.take("text", &e.Text, "") // if it is not a string, it becomes data
	e.Data, err = r.data()
	return err
}

// documentItem puts a short document into the item's text. A long one stays in its
// passages. The first, which tends to say what it is, is pinned, and that marks the item as long.
func documentItem(source, text string, passages []blackboard.Entry) item {
	it := item{Entry: blackboard.Entry{Key: source, Source: source}, passages: passages}
	if len(text) > maxInlineBytes {
		it.long, passages[0].Pinned = true, true
	} else {
		it.Text = text
	}
	return it
}

const (
	batchItems = 500
	// goalPrefixBytes is how much of the goal the item of a long document repeats.
	goalPrefixBytes = 1000
)

// An itemWriter posts items beneath a goal. An item wakes its role at once, so its
// passages are written first. An item on the board is therefore complete.
type itemWriter struct {
	client  *blackboard.Client
	goal    blackboard.Entry
	has     map[string]bool // the keys of the run's items, with those that are queued
	stopped bool            // the run has ended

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
	p.stopped = run.Ended()
	return err
}
