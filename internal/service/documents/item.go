package documents

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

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
	return f.path != StandardInput && !f.isDiff() && !slices.Contains([]format{table, jsonValue, jsonLines}, formatOf(f.source))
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

func (s *Items) entries(ctx context.Context, f file) (entries []blackboard.Entry, rows bool, err error) {
	var text string
	switch {
	case f.path == StandardInput && len(s.input) > MaxInputBytes:
		return nil, false, errTooLarge
	case f.path == StandardInput && looksLikeDiff(s.input):
		entries, err = s.changedFiles(s.input)
		return entries, true, err
	case f.path == StandardInput:
		text, err = decode(s.input, plain)
		err = cmp.Or(err, checkSecretText(text))
	case f.isDiff():
		entries, err = s.readDiff(f.path)
		return entries, true, err
	case f.holdsRecords():
		text, err = jsonLines.content(f.path)
	default:
		d, err := f.read(ctx, recordReader{})
		if err != nil {
			return nil, false, err
		}
		if d.lost != nil { // an item is posted once, so mending its file would come too late
			return nil, false, errors.New(strings.Join(d.lost, "; "))
		}
		s.report.leftOut(d)
		return slices.Collect(d.entries), d.rows, nil
	}
	if err != nil {
		return nil, false, err
	}
	return s.lines(f, text), true, nil
}

// lines returns an entry for each line that is not blank. Standard input holds
// JSON Lines if it starts like them.
func (s *Items) lines(f file, text string) []blackboard.Entry {
	var entries []blackboard.Entry
	objects := f.holdsRecords() || strings.HasPrefix(strings.TrimSpace(text), "{")
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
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
func unpack(e *blackboard.Entry) (err error) {
	var r record
	if err := json.Unmarshal([]byte(e.Text), &r); err != nil || len(r) == 0 {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return fmt.Errorf("not valid JSON: %w; each line must hold one whole object", syntax)
		}
		return errors.New("not a JSON object with fields")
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
