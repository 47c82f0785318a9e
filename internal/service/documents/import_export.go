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
	"io"
	"iter"
	"os"
	"slices"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

type entryID = blackboard.EntryID

// An exportImport writes the output of "coordinator export" to a board, and maps its
// links to the new ids. It learns those by reading the board back and matching
// fingerprints, which needs no keys and also finds what an earlier import wrote.
type exportImport struct {
	*upload
	unmatched map[fingerprint][]entryID // the board's entries that no line has matched
	lastRead  entryID                   // where readBoard resumes
	ids       map[entryID]entryID       // new ids by exported id; zero while queued
	// sameSpace means that the export came from this coordinator, so its ids are valid.
	sameSpace bool
	dropped   int

	queue []blackboard.Entry
	bytes int
}

// importExport checks every line first, so a file with a bad line writes nothing.
func (u *upload) importExport(ctx context.Context, f file) error {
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
	r := exportImport{upload: u, unmatched: map[fingerprint][]entryID{}, ids: map[entryID]entryID{}}
	if err := cmp.Or(u.flush(ctx), r.readBoard(ctx)); err != nil {
		return err
	}
	for e, err := range f.exported(u.options.Scope) {
		if err == nil {
			err = r.importEntry(ctx, e)
		}
		if err != nil {
			return fmt.Errorf("import %s: %w", f.source, err)
		}
		u.progress.update(len(r.ids), count)
	}
	u.report.Files++
	if r.dropped > 0 {
		u.report.skipPart(f.source, fmt.Sprintf("%d of its links, to entries that it does not hold; export with --history, and with no filter, to keep them", r.dropped), false)
	}
	return r.writeQueue(ctx)
}

func (r *exportImport) importEntry(ctx context.Context, e blackboard.Entry) error {
	if len(r.ids) == 0 {
		original, err := r.client.Entry(ctx, e.ID)
		r.sameSpace = err == nil && original.Board == e.Board && original.Time.Equal(e.Time)
	}
	// A queued entry has no id to link to until it is written.
	queued := func(id entryID) bool { newID, seen := r.ids[id]; return seen && newID == 0 }
	if r.bytes >= batchBytes || slices.ContainsFunc(linksOf(e), queued) {
		if err := r.writeQueue(ctx); err != nil {
			return err
		}
	}
	if e.Scope == "" && e.Run != 0 && !access.Shared(e) { // outside its run, every scope would see it
		e.Tags = append(e.Tags, access.TagUnshared)
	}
	sameBoard, parent, covers := e.Board == r.options.Board, e.Parent, e.Covers
	e, dropped := relink(e, func(id entryID) entryID {
		boardLocal := id == parent || e.Kind == blackboard.KindEpisode && slices.Contains(covers, id) // cannot cross boards
		if newID, seen := r.ids[id]; seen || !r.sameSpace || boardLocal && !sameBoard {
			return newID
		}
		return id
	})
	r.dropped += dropped
	if r.match(e) {
		r.report.Unchanged++
	} else {
		r.ids[e.ID] = 0
		r.queue, r.bytes = append(r.queue, e), r.bytes+sizeOf(e)
	}
	if corrected := e.ReplacedBy != 0 && e.Key == ""; e.Retracted || corrected { // with no key, nothing else would end it
		return r.retract(ctx, e)
	}
	return nil
}

// match pairs e with an unmatched copy on the board, if there is one.
func (r *exportImport) match(e blackboard.Entry) bool {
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

// retract takes effect at once, because the next line may write the same key again.
func (r *exportImport) retract(ctx context.Context, exported blackboard.Entry) error {
	if err := r.writeQueue(ctx); err != nil {
		return err
	}
	e, err := r.client.Entry(ctx, r.ids[exported.ID])
	switch {
	case err != nil || !e.Current():
		return err
	case exported.Removed && protocol.IsDerivedKey(e.Key, e.Source): // or its text would count as retracted by a person
		r.queueRecords(dropping(e.Source, e.Scope, e.Key))
		return r.flush(ctx)
	}
	r.report.Retracted++
	_, err = r.client.Retract(ctx, e.ID)
	return err
}

func (r *exportImport) writeQueue(ctx context.Context) error {
	if len(r.queue) == 0 {
		return nil
	}
	n, err := r.client.Import(ctx, blackboard.Import{Board: r.options.Board, Wake: r.options.Wake, Entries: r.queue})
	r.report.count(protocol.FilesImported{Imported: n})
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

// readBoard fingerprints the entries written since its last call.
func (r *exportImport) readBoard(ctx context.Context) error {
	for e, err := range r.client.Entries(ctx, blackboard.Filter{Board: r.options.Board, History: true, After: uint64(r.lastRead)}) {
		if errors.Is(err, blackboard.ErrNotFound) { // the first write makes the board
			break
		} else if err != nil {
			return err
		}
		sum := fingerprintOf(e)
		r.unmatched[sum], r.lastRead = append(r.unmatched[sum], e.ID), e.ID
	}
	return nil
}

// isExport reports whether f's first line is an exported entry. To Sync it is a line like any other.
func (u *upload) isExport(f file) bool {
	if f.holdsRecords() && !u.reading.syncing {
		for _, err := range f.exported("") {
			return !errors.Is(err, errNotExported)
		}
	}
	return false
}

var errNotExported = errors.New(`not an entry with "id", "board" and "time", as export writes them`)

// exported yields an export's entries, in scope if that is set, up to its first bad
// line. It holds one line at a time, so the file may be of any size.
func (f file) exported(scope string) iter.Seq2[blackboard.Entry, error] {
	return func(yield func(blackboard.Entry, error) bool) {
		file, err := os.Open(f.path)
		if err != nil {
			yield(blackboard.Entry{}, err)
			return
		}
		defer func() { _ = file.Close() }()
		lines := bufio.NewScanner(fullReader{transform.NewReader(file, unicode.BOMOverride(transform.Nop))})
		lines.Buffer(nil, maxFileBytes)
		for number := 1; lines.Scan(); number++ {
			if len(bytes.TrimSpace(lines.Bytes())) == 0 {
				continue
			}
			e, err := parseExported(lines.Bytes())
			if err == nil {
				e, err = readOptions{scope: scope}.complete(e, f.source, number)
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

// A fullReader fills the buffer that it is given. A Scanner searches its whole line again after
// each read, so short reads of a long line would take quadratic time.
type fullReader struct{ io.Reader }

func (r fullReader) Read(p []byte) (int, error) {
	n, err := io.ReadFull(r.Reader, p)
	if errors.Is(err, io.ErrUnexpectedEOF) {
		err = io.EOF
	}
	return n, err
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

// missingID replaces, in a citation mark, the id of an entry that the export lacks.
// The old id would name some other entry here.
const missingID = "e?"

var markedID = lazyregexp.New(`e\d+`)

// markedIDs returns the ids in e's citation marks, such as [e12]. A passage with no
// Cites is a document's own text, so it has none.
func markedIDs(e blackboard.Entry) (ids []entryID) {
	if e.Kind == blackboard.KindPassage && len(e.Cites) == 0 {
		return nil
	}
	for _, name := range prose.CitedIDs(e.Content()) {
		if id := entryID(0); id.UnmarshalText([]byte(name)) == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// linksOf returns every entry that e refers to.
func linksOf(e blackboard.Entry) []entryID {
	return slices.Concat([]entryID{e.Parent}, e.Cites, e.Covers, markedIDs(e))
}

// relink maps e's links through to. It drops and counts those that map to zero.
func relink(e blackboard.Entry, to func(entryID) entryID) (_ blackboard.Entry, dropped int) {
	if len(markedIDs(e)) > 0 {
		rename := func(name string) string {
			var id entryID
			switch {
			case id.UnmarshalText([]byte(name)) != nil:
			case to(id) != 0:
				return to(id).String()
			case slices.Contains(e.Cites, id) || slices.Contains(e.Covers, id):
				return missingID
			}
			return name
		}
		rewrite := func(mark string) string { return markedID.ReplaceAllStringFunc(mark, rename) }
		e.Text = prose.Citation.ReplaceAllStringFunc(e.Text, rewrite)
		e.Data = []byte(prose.Citation.ReplaceAllStringFunc(string(e.Data), rewrite))
	}
	mapIDs := func(ids []entryID) (kept []entryID) {
		for _, id := range ids {
			if to(id) == 0 {
				dropped++
			} else {
				kept = append(kept, to(id))
			}
		}
		return kept
	}
	e.Cites, e.Covers = mapIDs(e.Cites), mapIDs(e.Covers)
	if e.Parent != 0 {
		if e.Parent = to(e.Parent); e.Parent == 0 {
			dropped++
		}
	}
	return e, dropped
}

// A fingerprint is equal for an entry and its copy. It hashes what the writer set,
// including the exact time, and nothing that a board assigns.
type fingerprint [16]byte

func fingerprintOf(e blackboard.Entry) fingerprint {
	e.ID, e.Board, e.Version, e.Run, e.Task, e.Seq, e.ReplacedBy, e.Retracted = 0, "", 0, 0, 0, 0, 0, false
	e.Time, e.Removed, e.Ended, e.Corrects = e.Time.UTC(), false, 0, 0
	e.Tags = slices.DeleteFunc(slices.Clone(e.Tags), func(tag string) bool { return tag == access.TagUnshared })
	if !e.System {
		e.Covers = nil
	}
	var data any                                  // decoded, so that escapes make no difference
	_ = jsonDecoder(string(e.Data)).Decode(&data) // none stays nil
	e.Data = nil
	content, _ := plainjson.Marshal([]any{e, data}) // the entry is valid
	sum := sha256.Sum256(content)
	return fingerprint(sum[:16])
}
