package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	batchBytes  = 2 << 20
	maxKeyBytes = 32 << 20 // of one file
)

// splitterVersion is part of every digest. Raise it whenever the same text
// would give other entries or be refused, or boards will keep the old ones.
const splitterVersion = 5

func digestOf(content string, e Encoding) string {
	return fmt.Sprintf("v%d-%s%s", splitterVersion, hashOf(content), e)
}

func hashOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

// isDigestOf reports whether any version, with any encoding, made the digest of that content.
func isDigestOf(digest, content string) bool { return strings.Contains(digest, hashOf(content)) }

// unfinished stands for the digest of a file that is not wholly on the board. It matches
// no content, so the next import reads the file again.
const unfinished = "unfinished"

// An upload writes files to a board in batches, since each request waits for the disk.
//
// A file's record goes in the batch that has its last entry, and retracts what the file no longer
// holds. If the file fills several batches, the first also adds its keys to the record, as
// unfinished. So after an interruption the board knows every key that may have been written.
type upload struct {
	client   protocol.Client
	options  Options
	reading  readOptions
	report   *Report
	progress progress
	records  map[string]protocol.Document // by name, as they were at the start

	retracted map[retraction]int // see retractedIn

	batch protocol.FileImport
	bytes int
}

func newUpload(ctx context.Context, c *blackboard.Client, o Options, report *Report) (*upload, error) {
	if err := blackboard.CheckName("board", o.Board); err != nil {
		return nil, err
	}
	if err := (blackboard.Entry{Kind: blackboard.KindPassage, Scope: o.Scope}).Validate(); err != nil {
		return nil, err
	}
	o.now = cmp.Or(o.now, time.Now())
	u := &upload{
		client: protocol.Of(c), options: o, reading: readOptions{encoding: o.Encoding, scope: o.Scope},
		report: report, records: map[string]protocol.Document{},
	}
	records, err := u.client.Documents(ctx, o.Board, o.Scope)
	for _, r := range records {
		u.records[r.Name] = r
	}
	return u, err
}

func (u *upload) stateOf(source string) fileState { return parseState(u.records[source].Digest) }

// checkKeys fails if d's keys would not fit in one request.
func (d document) checkKeys() error {
	size := 0
	for e := range d.entries {
		size += len(e.Key) + len(`"",`)
	}
	if size > maxKeyBytes {
		return fmt.Errorf("its %d entries are too many to keep track of; split it into several files", d.count())
	}
	return nil
}

// writesFor returns the records that list d's keys, one for each scope. With keep they also list
// the keys that they did before.
func (u *upload) writesFor(f file, d document, digest string, keep bool) (writes []protocol.DocumentWrite) {
	base, keys := u.options.Scope, map[string][]string{}
	for _, scope := range u.stateOf(f.source).scopes {
		keys[scope] = nil
	}
	for e := range d.entries {
		scope := cmp.Or(e.Scope, base)
		keys[scope] = append(keys[scope], e.Key)
	}
	write := func(scope, digest string) {
		record := protocol.Document{Name: f.source, Path: f.location, Digest: digest, Keys: keys[scope]}
		writes = append(writes, protocol.DocumentWrite{Document: record, Scope: scope, Keep: keep})
	}
	state := fileState{digest: digest}
	for _, scope := range slices.Sorted(maps.Keys(keys)) {
		switch {
		case scope == base:
		case keep || keys[scope] != nil:
			write(scope, unfinished) // only the base scope's digest is compared
			state.scopes = append(state.scopes, scope)
		default:
			write(scope, "")
		}
	}
	write(base, state.String())
	if f.location != "" {
		writes[len(writes)-1].IfPath = new(u.records[f.source].Path)
	}
	return writes
}

// A replacement says how a document takes the place of what the board holds for its file.
type replacement struct {
	digest string
	stat   fileStat
	keep   bool                        // the entries that it no longer has stay
	skip   func(blackboard.Entry) bool // if set, names entries that are listed but not written
}

func (u *upload) replace(ctx context.Context, f file, d document, r replacement) error {
	queued, begun := 0, false
	for e := range d.entries {
		e.Retracted = u.inheritsRetraction(e)
		if u.bytes >= batchBytes {
			if queued > 0 && !begun {
				u.queueRecords(u.writesFor(f, d, unfinished, true)...)
				begun = true
			}
			if err := u.flush(ctx); err != nil {
				return err
			}
			u.progress.update(queued, d.count())
		}
		if queued++; r.skip == nil || !r.skip(e) {
			u.batch.Entries, u.bytes = append(u.batch.Entries, e), u.bytes+sizeOf(e)
		}
	}
	writes := u.writesFor(f, d, r.digest, r.keep)
	writes[len(writes)-1].Stat = r.stat.seal(r.digest, u.options.Encoding)
	if u.queueRecords(writes...); u.bytes < batchBytes {
		return nil
	}
	return u.flush(ctx)
}

// remove queues the retraction of a file, if the board holds it.
func (u *upload) remove(ctx context.Context, source, reason string) error {
	if _, known := u.records[source]; !known {
		return nil
	}
	u.report.RemovedFiles++
	u.report.Removed = append(u.report.Removed, Removal{source, reason})
	return u.replace(ctx, file{source: source}, document{}, replacement{})
}

// dropping is a write that retracts some entries of a file, and changes nothing else.
func dropping(source, scope string, keys ...string) protocol.DocumentWrite {
	return protocol.DocumentWrite{Document: protocol.Document{Name: source}, Scope: scope, Keep: true, Drop: keys}
}

func (u *upload) queueRecords(writes ...protocol.DocumentWrite) {
	for _, w := range writes {
		u.bytes += fieldNameBytes + bytesOf(w.Name, w.Path, w.Digest, w.Stat, w.Scope) + bytesOf(w.Keys...) + bytesOf(w.Drop...)
	}
	u.batch.Documents = append(u.batch.Documents, writes...)
}

func (u *upload) flush(ctx context.Context) error {
	if u.bytes == 0 {
		return nil
	}
	u.batch.Board, u.batch.Scope, u.batch.Wake = u.options.Board, u.options.Scope, u.options.Wake
	n, err := u.client.ImportFiles(ctx, u.batch)
	u.report.count(n)
	u.batch, u.bytes = protocol.FileImport{}, 0
	return err
}

// sizeOf estimates the bytes that e takes in a request.
func sizeOf(e blackboard.Entry) int {
	return fieldNameBytes + len(e.Data) + bytesOf(e.Text, e.Title, e.Source, e.Part, e.Key, e.Author, e.Scope) + bytesOf(e.Tags...) + bytesOf(e.VisibleTo...)
}

const fieldNameBytes = 150

func bytesOf(texts ...string) (n int) {
	for _, text := range texts {
		n += len(text)
	}
	return n
}

// A fileState is what a board remembers of a file, stored in Document.Digest.
//
// A protocol.Document covers one scope, but each line of a .jsonl file may name
// another. Such a file has a Document in each, and scopes lists the other ones.
type fileState struct {
	digest string
	scopes []string
}

// stateSeparator is a control character, which no scope may hold.
const stateSeparator = "\n"

func parseState(text string) fileState {
	parts := strings.Split(text, stateSeparator)
	return fileState{digest: parts[0], scopes: parts[1:]}
}

func (s fileState) String() string {
	return strings.Join(append([]string{s.digest}, s.scopes...), stateSeparator)
}
