package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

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

// wholeBytes is the longest document that its item holds whole: about 2,000
// tokens, a quarter of the default budget.
const wholeBytes = 8 << 10

// An item is an entry for a role to work on, keyed by what it stands for.
type item struct {
	blackboard.Entry
	passages []blackboard.Entry
	long     bool // its text is in its passages alone
}

// isOneItem reports whether f can be counted without being read.
func (f file) isOneItem() bool {
	format := formatOf(f.source)
	return f.path != StandardInput && !format.rows && format.items == nil
}

// read returns the items of f, and reports those that it cannot.
func (s *Items) read(ctx context.Context, f file) []item {
	entries, rows, err := s.entries(ctx, f)
	switch {
	case err != nil:
		s.report.unread(f, err)
		return nil
	case !rows:
		return []item{documentItem(f.source, entries)}
	}
	var items []item
	keys := contentKeys{}
	for _, e := range entries {
		// By content, so that the rest are still known once a bad row is mended or removed.
		e.Kind = blackboard.KindItem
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

// entries reads f. If rows is true each entry is an item, and otherwise they are
// the passages of one item.
func (s *Items) entries(ctx context.Context, f file) (entries []blackboard.Entry, rows bool, err error) {
	read := formatOf(f.source).items
	if f.path == StandardInput {
		read = (*Items).readStdin
	}
	if read != nil {
		entries, err = read(s, f)
		return entries, true, err
	}
	d, err := f.read(ctx, readOptions{})
	if err != nil {
		return nil, false, err
	}
	if d.lost != nil { // an item is posted once, so mending its file would come too late
		return nil, false, errors.New(strings.Join(d.lost, "; "))
	}
	s.report.leftOut(d)
	return slices.Collect(d.entries), d.unit == blackboard.UnitRow, nil
}

// readStdin reads a diff, JSON Lines if the input starts with "{", or plain lines.
func (s *Items) readStdin(f file) ([]blackboard.Entry, error) {
	switch {
	case len(s.input) > MaxInputBytes:
		return nil, errTooLarge
	case diffHeader.Match(diffText(s.input)):
		return s.changedFiles(s.input)
	}
	text, err := decode(s.input, textFile)
	if err = cmp.Or(err, checkSecretText(text)); err != nil {
		return nil, err
	}
	return s.lines(f, text, strings.HasPrefix(strings.TrimSpace(text), "{")), nil
}

func (s *Items) readLines(f file) ([]blackboard.Entry, error) {
	text, err := loadContent(f.path, textFile)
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
			if err := unpack(&e); err != nil {
				s.report.fail(e.Place(), err)
				continue
			}
		}
		entries = append(entries, e)
	}
	return entries
}

// unpack reads an entry's text as a JSON object. Every field but "text" is the
// person's own, even one called id or scope, and becomes data.
func unpack(e *blackboard.Entry) error {
	r, err := decodeRecord(e.Text)
	if len(r) == 0 {
		return cmp.Or(err, errors.New("not a JSON object with fields"))
	}
	e.Text = ""
	_ = r.take("text", &e.Text, "") // anything but a string stays behind
	e.Data, err = r.data()
	return err
}

// documentItem holds a short document whole. A long one is searched instead, and
// its opening, which tends to say what it is, is pinned.
func documentItem(source string, passages []blackboard.Entry) item {
	it := item{Entry: blackboard.Entry{Key: source, Source: source}, passages: passages}
	var whole strings.Builder
	title := ""
	for _, p := range passages {
		if heading := p.Title[strings.LastIndex(p.Title, ">")+1:]; p.Title != title && !strings.Contains(p.Text, strings.TrimSpace(heading)) {
			whole.WriteString(p.Title + "\n\n")
		}
		title = p.Title
		if whole.WriteString(p.Text + "\n\n"); whole.Len() > wholeBytes {
			it.long, passages[0].Pinned = true, true
			return it
		}
	}
	it.Text = strings.TrimSpace(whole.String())
	return it
}

const (
	itemsAtOnce = 500
	// goalInItem is how much of the goal the item of a long document repeats.
	goalInItem = 1000
)

// A posting writes items beneath a goal. An item wakes its role at once, so its
// passages land first, and one that is on the board is known to be whole.
type posting struct {
	client  *blackboard.Client
	goal    blackboard.Entry
	has     map[string]bool // the keys of the run's items, with those that are queued
	stopped bool            // the run has ended

	passages, items []blackboard.Entry
	bytes           int
}

func (p *posting) add(ctx context.Context, it item) error {
	if p.has[it.Key] {
		return nil
	}
	p.has[it.Key] = true
	// With the run in its name, a scope holds nothing of an earlier run on the board.
	it.Kind, it.Parent, it.Scope = blackboard.KindItem, p.goal.ID, fmt.Sprintf("%s/%s", p.goal.ID, it.Key)
	if it.long { // a view is searched for by the entry that woke its task
		it.Text = p.goal.Text[:cutPoint(p.goal.Text, goalInItem)]
	}
	for _, e := range it.passages {
		e.Scope = it.Scope
		if err := p.queue(ctx, &p.passages, e); err != nil {
			return err
		}
	}
	return p.queue(ctx, &p.items, it.Entry)
}

func (p *posting) queue(ctx context.Context, list *[]blackboard.Entry, e blackboard.Entry) error {
	*list = append(*list, e)
	if p.bytes += weigh(e); p.bytes < batchBytes && len(p.items) < itemsAtOnce {
		return nil
	}
	return p.flush(ctx)
}

func (p *posting) flush(ctx context.Context) error {
	for _, batch := range []blackboard.Import{{Entries: p.passages}, {Entries: p.items, Wake: true}} {
		if batch.Board = p.goal.Board; len(batch.Entries) > 0 {
			if _, err := p.client.Import(ctx, batch); err != nil {
				return err
			}
		}
	}
	p.passages, p.items, p.bytes = nil, nil, 0
	run, err := p.client.Run(ctx, p.goal.ID)
	p.stopped = run.Ended()
	return err
}
