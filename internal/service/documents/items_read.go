package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// maxInlineBytes is the longest document that goes whole into its item's text: about
// 2,000 tokens, a quarter of the default budget.
const maxInlineBytes = 8 << 10

// An item is an entry for a role to work on. Its key names its file, row or line.
type item struct {
	blackboard.Entry
	passages []blackboard.Entry
	long     bool // its text is only in its passages
}

// An itemList is the items of one file. They are made one at a time, since together they take many times the file's size.
type itemList struct {
	count int // an upper bound; counting may stop once it is over maxItems
	// each stops at the first error of visit, and returns it.
	each func(visit func(item) error) error
}

// listOf makes an item of each entry, and passes an error on.
func listOf(entries []blackboard.Entry, err error) (itemList, error) {
	return itemList{len(entries), func(visit func(item) error) error {
		for _, e := range entries {
			if err := visit(item{Entry: e}); err != nil {
				return err
			}
		}
		return nil
	}}, err
}

// isOneItem reports whether f can be counted without being read.
func (f file) isOneItem() bool {
	format := formatOf(f.source)
	return f.path != StandardInput && !format.rows && format.items == nil
}

// read returns the items of f, and reports those that cannot be read.
func (s *Items) read(ctx context.Context, f file) itemList {
	read := formatOf(f.source).items
	if f.path == StandardInput {
		read = (*Items).readStdin
	} else if read == nil {
		read = func(s *Items, f file) (itemList, error) { return s.readDocument(ctx, f) }
	}
	list, err := read(s, f)
	if err != nil {
		s.report.skipFile(f, err)
		list, _ = listOf(nil, nil)
	}
	return itemList{list.count, func(visit func(item) error) error {
		if list.count > maxItems {
			return errTooManyItems
		}
		keys := contentKeys{}
		return list.each(func(it item) (err error) {
			if it.passages != nil {
				return visit(it)
			}
			// Keyed by content, so fixing or removing a bad row leaves the others' keys alone.
			it.Kind, it.Order = blackboard.KindItem, 0
			if it.Key, err = keys.next(it.Source, blackboard.Entry{Text: it.Text, Data: it.Data}); err == nil {
				err = it.Validate()
			}
			if err != nil {
				s.report.fail(it.Place(), err)
				return nil
			}
			return visit(it)
		})
	}}
}

// readDocument returns the rows of f or, if it has none, the whole file as one item. It keeps no row's
// text: the file is parsed again for that, once it is known that all of it can be read.
func (s *Items) readDocument(ctx context.Context, f file) (itemList, error) {
	text, err := f.load(s.encoding)
	if err != nil {
		return itemList{}, err
	}
	parseWith := func(onRow content.RowFunc) (document, error) {
		return parse(ctx, f.source, text, earlier{}, readOptions{encoding: s.encoding, onRow: onRow})
	}
	var count content.RowFunc
	rows := 0
	if formatOf(f.source).rows {
		count = func(string) error { rows++; return nil }
	}
	d, err := parseWith(count)
	isPassage := func(c chunk) bool { return !c.row }
	switch {
	case errors.Is(err, content.ErrTooManyItems):
		return itemList{count: maxItems + 1}, nil
	case err != nil:
		return itemList{}, err
	case d.unreadable != nil: // an item is posted once, so it must not be posted incomplete
		return itemList{}, errors.New(strings.Join(d.unreadable, "; "))
	case rows == 0 || !slices.ContainsFunc(d.chunks, func(c chunk) bool { return c.row }):
		s.report.skipParts(d)
		return itemList{1, func(visit func(item) error) error { return visit(documentItem(d)) }}, nil
	case slices.ContainsFunc(d.chunks, isPassage):
		d.chunks, d.leftOut = slices.DeleteFunc(d.chunks, isPassage), append(d.leftOut, "the text outside its tables, which is in no row")
	}
	s.report.skipParts(d)
	return itemList{rows, func(visit func(item) error) error {
		next, stop := iter.Pull(d.entries)
		defer stop()
		var stopped error // as visit gave it, which the parser would wrap
		_, err := parseWith(func(row string) error {
			e, _ := next()
			e.Text = clean(row)
			stopped = visit(item{Entry: e})
			return stopped
		})
		return cmp.Or(stopped, err)
	}}, nil
}

// documentItem puts a short document into the item's text. A long one stays in its
// passages. The first, which tends to say what it is, is pinned, and that marks the item as long.
func documentItem(d document) item {
	it := item{Entry: blackboard.Entry{Key: d.source, Source: d.source}, passages: slices.Collect(d.entries)}
	if text := d.text(); len(text) > maxInlineBytes {
		it.long, it.passages[0].Pinned = true, true
	} else {
		it.Text = text
	}
	return it
}

// readStdin reads a diff, JSON Lines if the input starts with "{", or plain lines.
func (s *Items) readStdin(f file) (itemList, error) {
	if len(s.input) > MaxInputBytes {
		return itemList{}, errTooLarge
	}
	if diff := diffText(s.input, s.encoding); diffHeader.Match(diff) {
		return listOf(s.changedFiles(diff))
	}
	text, err := s.encoding.decode(s.input)
	if err = cmp.Or(err, checkSecretText(text)); err != nil {
		return itemList{}, err
	}
	return s.lines(f, text, strings.HasPrefix(strings.TrimSpace(text), "{")), nil
}

func (s *Items) readLines(f file) (itemList, error) {
	text, err := f.load(s.encoding)
	return s.lines(f, text, true), err
}

// lines returns an item for each line that is not blank. If objects is true, it
// parses each as JSON, and reports and drops the bad ones.
func (s *Items) lines(f file, text string, objects bool) (list itemList) {
	for range nonBlankLines(text) {
		list.count++
	}
	list.each = func(visit func(item) error) error {
		for number, line := range nonBlankLines(text) {
			e := blackboard.Entry{Text: strings.TrimSpace(line), Source: f.source, Line: number, EndLine: number}
			if objects {
				if err := parseItem(&e); err != nil {
					s.report.fail(e.Place(), err)
					continue
				}
			}
			if err := visit(item{Entry: e}); err != nil {
				return err
			}
		}
		return nil
	}
	return list
}

// parseItem reads e's text as a JSON object. Every field but "text" becomes data, even
// one called id or scope.
func parseItem(e *blackboard.Entry) error {
	// Parsed, a line takes many times its size. Without its escapes and spaces, it is no larger than its entry.
	count := func(part string) int { return strings.Count(e.Text, part) }
	if len(e.Text)-4*count(`\u`)-count(`\`)-count(" ")-count("\t") > blackboard.MaxEntryBytes+len(`{"text":"","data":}`) {
		return fmt.Errorf("the line %w", content.ErrRowTooLarge)
	}
	r, err := decodeRecord(e.Text)
	if len(r) == 0 {
		return cmp.Or(err, errors.New("not a JSON object with fields"))
	}
	e.Text = ""
	_ = r.take("text", &e.Text, "") // if it is not a string, it becomes data
	e.Data, err = r.data()
	return err
}
