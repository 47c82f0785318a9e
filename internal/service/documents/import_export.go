package documents

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"regexp"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

type entryID = blackboard.EntryID

// A replanting writes an export to a board, with its links. It learns each new id
// by reading the board and matching fingerprints, which also finds the entries
// that an earlier import wrote. So no entry needs a key that it did not have.
type replanting struct {
	*upload
	unmatched map[fingerprint][]entryID // the board's entries that no line has claimed
	read      entryID                   // the last of them
	ids       map[entryID]entryID       // by exported id; zero while queued
	// home is whether the export came from this space, where its ids still hold.
	home bool
	lost int

	queue []blackboard.Entry
	bytes int
}

// importExport writes nothing of a file with a bad line.
func (u *upload) importExport(ctx context.Context, f file) error {
	u.meter.next(f)
	count := 0
	for _, err := range f.exported(u.options.Scope) {
		if err = cmp.Or(ctx.Err(), err); ctx.Err() != nil {
			return err
		} else if err != nil {
			u.report.fail(f.source, err)
			return nil
		}
		count++
	}
	r := replanting{upload: u, unmatched: map[fingerprint][]entryID{}, ids: map[entryID]entryID{}}
	if err := cmp.Or(u.flush(ctx), r.readBoard(ctx)); err != nil {
		return err
	}
	for e, err := range f.exported(u.options.Scope) {
		if err == nil {
			err = r.plant(ctx, e)
		}
		if err != nil {
			return fmt.Errorf("import %s: %w", f.source, err)
		}
		u.meter.within(len(r.ids), count)
	}
	u.report.Files++
	if r.lost > 0 {
		u.report.skipPart(f.source, fmt.Sprintf("%d of its links, to entries that it does not hold; export with --history, and with no filter, to keep them", r.lost), false)
	}
	return r.write(ctx)
}

func (r *replanting) plant(ctx context.Context, e blackboard.Entry) error {
	if len(r.ids) == 0 {
		there, err := r.client.Entry(ctx, e.ID)
		r.home = err == nil && there.Board == e.Board && there.Time.Equal(e.Time)
	}
	queued := func(id entryID) bool { now, met := r.ids[id]; return met && now == 0 }
	if r.bytes >= batchBytes || slices.ContainsFunc(linksOf(e), queued) {
		if err := r.write(ctx); err != nil {
			return err
		}
	}
	sameBoard, parent, covers := e.Board == r.options.Board, e.Parent, e.Covers
	e, lost := relink(e, func(id entryID) entryID {
		bound := id == parent || e.Kind == blackboard.KindEpisode && slices.Contains(covers, id) // to the entry's own board
		if now, met := r.ids[id]; met || !r.home || bound && !sameBoard {
			return now
		}
		return id
	})
	r.lost += lost
	if r.match(e) {
		r.report.Unchanged++
	} else {
		r.ids[e.ID] = 0
		r.queue, r.bytes = append(r.queue, e), r.bytes+weigh(e)
	}
	if e.Retracted {
		return r.retract(ctx, e.ID)
	}
	return nil
}

// match claims the board's copy of e, if there is one.
func (r *replanting) match(e blackboard.Entry) bool {
	sum := fingerprintOf(e)
	copies := r.unmatched[sum]
	if len(copies) == 0 {
		return false
	}
	if r.ids[e.ID], r.unmatched[sum] = copies[0], copies[1:]; len(copies) == 1 {
		delete(r.unmatched, sum)
	}
	return true
}

// retract comes before the next line, which may write the same key anew.
func (r *replanting) retract(ctx context.Context, exported entryID) error {
	if err := r.write(ctx); err != nil {
		return err
	}
	e, err := r.client.Entry(ctx, r.ids[exported])
	if err == nil && e.Current() {
		r.report.Retracted++
		_, err = r.client.Retract(ctx, e.ID)
	}
	return err
}

func (r *replanting) write(ctx context.Context) error {
	if len(r.queue) == 0 {
		return nil
	}
	n, err := r.client.Import(ctx, blackboard.Import{Board: r.options.Board, Wake: r.options.Wake, Entries: r.queue})
	r.report.count(n)
	if err = cmp.Or(err, r.readBoard(ctx)); err != nil {
		return err
	}
	for _, e := range r.queue {
		if !r.match(e) { // the board changed it, as when it takes its parent's scope
			return blackboard.ErrInvalid.With("%s is not as export wrote it: a line needs the scope of its parent, and may not repeat another", e.ID)
		}
	}
	r.queue, r.bytes = nil, 0
	return nil
}

// readBoard takes in the entries that are new since it last looked.
func (r *replanting) readBoard(ctx context.Context) error {
	for e, err := range r.client.Entries(ctx, blackboard.Filter{Board: r.options.Board, History: true, After: uint64(r.read)}) {
		if errors.Is(err, blackboard.ErrNotFound) { // the first write makes the board
			break
		} else if err != nil {
			return err
		}
		sum := fingerprintOf(e)
		r.unmatched[sum], r.read = append(r.unmatched[sum], e.ID), e.ID
	}
	return nil
}

// isExport reports whether f starts with an entry as a board gives it out.
func (f file) isExport() bool {
	if f.holdsRecords() {
		for _, err := range f.exported("") {
			return !errors.Is(err, errNotExported)
		}
	}
	return false
}

var errNotExported = errors.New(`not an entry with "id", "board" and "time", as export writes them`)

// exported yields the entries of an export, up to its first bad line. It holds
// one line at a time, so the file may be of any size. A scope, if given, is theirs.
func (f file) exported(scope string) iter.Seq2[blackboard.Entry, error] {
	return func(yield func(blackboard.Entry, error) bool) {
		file, err := os.Open(f.path)
		if err != nil {
			yield(blackboard.Entry{}, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
		lines.Buffer(nil, maxFileBytes)
		for number := 1; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			e, err := parseExported(lines.Bytes())
			if err == nil {
				e, err = readOptions{scope: scope}.place(e, f.source, number)
			}
			if err != nil {
				err = fmt.Errorf("%s:%d: %w", f.source, number, err)
			}
			if !yield(e, err) || err != nil {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(blackboard.Entry{}, err)
		}
	}
}

func parseExported(line []byte) (e blackboard.Entry, err error) {
	if err := json.Unmarshal(line, &e); err != nil {
		return e, fmt.Errorf("%w: %w", errNotExported, err)
	}
	switch {
	case e.ID == 0 || e.Board == "" || e.Kind == "" || e.Time.IsZero():
		return e, errNotExported
	case !utf8.Valid(line):
		return e, errors.New("not UTF-8; save the file as UTF-8")
	}
	return e, nil
}

// lostMark stands in a mark for an entry that did not come along. Its old id
// would name some other entry here.
const lostMark = "e?"

var markedID = regexp.MustCompile(`e\d+`)

// marksOf returns the ids in an entry's marks. A passage that cites nothing is a
// document's own words, and what looks like a mark there is none.
func marksOf(e blackboard.Entry) (ids []blackboard.EntryID) {
	if e.Kind == blackboard.KindPassage && len(e.Cites) == 0 {
		return nil
	}
	for _, name := range prose.Cited(e.Content()) {
		if id := blackboard.EntryID(0); id.UnmarshalText([]byte(name)) == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// linksOf returns every entry that e refers to.
func linksOf(e blackboard.Entry) []blackboard.EntryID {
	return slices.Concat([]blackboard.EntryID{e.Parent}, e.Cites, e.Covers, marksOf(e))
}

// relink gives an entry's links the ids that to returns, and counts those that it
// drops because that is zero.
func relink(e blackboard.Entry, to func(blackboard.EntryID) blackboard.EntryID) (_ blackboard.Entry, lost int) {
	if len(marksOf(e)) > 0 {
		rename := func(name string) string {
			var id blackboard.EntryID
			switch {
			case id.UnmarshalText([]byte(name)) != nil:
			case to(id) != 0:
				return to(id).String()
			case slices.Contains(e.Cites, id) || slices.Contains(e.Covers, id):
				return lostMark
			}
			return name
		}
		remark := func(mark string) string { return markedID.ReplaceAllStringFunc(mark, rename) }
		e.Text = prose.Mark.ReplaceAllStringFunc(e.Text, remark)
		e.Data = []byte(prose.Mark.ReplaceAllStringFunc(string(e.Data), remark))
	}
	follow := func(ids []blackboard.EntryID) (kept []blackboard.EntryID) {
		for _, id := range ids {
			if to(id) == 0 {
				lost++
			} else {
				kept = append(kept, to(id))
			}
		}
		return kept
	}
	e.Cites, e.Covers = follow(e.Cites), follow(e.Covers)
	if e.Parent != 0 {
		if e.Parent = to(e.Parent); e.Parent == 0 {
			lost++
		}
	}
	return e, lost
}

// A fingerprint is the same for an entry and for its copy: all that was written,
// down to the nanosecond, and nothing that a board assigns.
type fingerprint [16]byte

func fingerprintOf(e blackboard.Entry) fingerprint {
	e.ID, e.Board, e.Version, e.Run, e.Task, e.Seq, e.ReplacedBy, e.Retracted = 0, "", 0, 0, 0, 0, 0, false
	e.Time = e.Time.UTC()
	if !e.System {
		e.Covers = nil
	}
	var data any                                  // by value, however its escapes were spelled on the way
	_ = jsonDecoder(string(e.Data)).Decode(&data) // none stays nil
	e.Data = nil
	content, _ := plainjson.Marshal([]any{e, data}) // the entry is valid
	sum := sha256.Sum256(content)
	return fingerprint(sum[:16])
}
