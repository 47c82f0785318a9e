package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	batchBytes  = 2 << 20
	maxKeyBytes = 32 << 20 // of one file
	inFlight    = 64       // requests at once, so that they share a transaction
)

// splitterVersion is part of every digest. Raise it whenever the same text
// would give other entries, or boards will keep the old ones.
const splitterVersion = 4

func digestOf(content string) string {
	return fmt.Sprintf("v%d-%x", splitterVersion, sha256.Sum256([]byte(content)))
}

// An upload writes files to a board in batches, since each request waits for the
// disk. A flush has three steps:
//
//  1. Begin: record each file's keys as unfinished, which retracts its other keys.
//  2. Write the entries, in order, so that their ids are deterministic.
//  3. Commit: record each file's digest.
//
// After an interruption, the board thus knows every key that may have been
// written, and has no digest for an incomplete file.
type upload struct {
	client   *blackboard.Client
	options  Options
	reading  readOptions
	report   *Report
	progress progress
	states   map[string]string // each source's fileState at the start

	begins, scopedBegins, commits []protocol.Import
	entries                       []blackboard.Entry
	bytes                         int
}

func newUpload(ctx context.Context, c *blackboard.Client, o Options, report *Report) (*upload, error) {
	if err := blackboard.CheckName("board", o.Board); err != nil {
		return nil, err
	}
	if err := (blackboard.Entry{Kind: blackboard.KindPassage, Scope: o.Scope}).Validate(); err != nil {
		return nil, err
	}
	states, err := protocol.Of(c).Documents(ctx, o.Board, o.Scope)
	return &upload{client: c, options: o, reading: readOptions{scope: o.Scope}, report: report, states: states}, err
}

// load reads f and counts it in the report. It returns no document if the board
// already has this content, or if the file was skipped, which the error explains.
func (u *upload) load(ctx context.Context, f file) (*document, error) {
	u.progress.next(f)
	var d document
	content, err := loadContent(f.path, formatOf(f.source).content)
	digest := digestOf(content)
	if err == nil && parseState(u.states[f.source]).digest == digest {
		u.report.Files++
		u.report.UnchangedFiles++
		return nil, nil
	}
	if err == nil {
		d, err = parse(ctx, f.source, content, u.reading)
	}
	if err == nil {
		err = d.checkKeys()
	}
	if err != nil {
		u.report.skipFile(f, err)
		return nil, err
	}
	u.report.skipParts(d)
	u.report.Files++
	if d.digest = digest; d.unreadable != nil {
		d.digest = unfinished // so that the next import reports it again
	}
	return &d, nil
}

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

// keysByScope groups d's keys by scope, which defaults to base.
func (d document) keysByScope(base string) map[string][]string {
	keys := map[string][]string{}
	for e := range d.entries {
		scope := cmp.Or(e.Scope, base)
		keys[scope] = append(keys[scope], e.Key)
	}
	return keys
}

// replace queues d to take the place of what the board holds for its file.
func (u *upload) replace(ctx context.Context, d document) error {
	base := u.options.Scope
	keys := d.keysByScope(base)
	baseKeys := keys[base]
	delete(keys, base)

	scopes := slices.Sorted(maps.Keys(keys))
	touched := slices.Concat(scopes, parseState(u.states[d.source]).scopes)
	slices.Sort(touched)
	touched = slices.Compact(touched)

	u.begins = append(u.begins, u.stateRequest(base, d.source, fileState{unfinished, touched}, baseKeys))
	for _, scope := range touched {
		var s fileState // an empty digest removes the Document
		if len(keys[scope]) > 0 {
			s.digest = unfinished // only the base scope's digest is compared
		}
		u.scopedBegins = append(u.scopedBegins, u.stateRequest(scope, d.source, s, keys[scope]))
	}
	if err := u.add(ctx, d); err != nil {
		return err
	}
	u.commits = append(u.commits, u.stateRequest(base, d.source, fileState{d.digest, scopes}, baseKeys))
	return nil
}

// remove queues the retraction of a file, if the board holds it.
func (u *upload) remove(ctx context.Context, source string) error {
	if _, known := u.states[source]; !known {
		return nil
	}
	u.report.RemovedFiles++
	return u.replace(ctx, document{source: source})
}

// add queues d's entries, and flushes each full batch.
func (u *upload) add(ctx context.Context, d document) error {
	queued := 0
	for e := range d.entries {
		queued++
		u.entries = append(u.entries, e)
		if u.bytes += sizeOf(e); u.bytes < batchBytes {
			continue
		}
		if err := u.flush(ctx); err != nil {
			return err
		}
		u.progress.update(queued, d.count())
	}
	return nil
}

func (u *upload) flush(ctx context.Context) error {
	for _, step := range []struct {
		requests []protocol.Import
		limit    int
	}{{u.begins, inFlight}, {u.scopedBegins, inFlight}, {u.batch(), 1}, {u.commits, inFlight}} {
		if err := u.send(ctx, step.requests, step.limit); err != nil {
			return err
		}
	}
	u.begins, u.scopedBegins, u.commits, u.entries, u.bytes = nil, nil, nil, nil, 0
	return nil
}

func (u *upload) send(ctx context.Context, requests []protocol.Import, limit int) error {
	counts := make([]blackboard.Imported, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(limit)
	for i, request := range requests {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				counts[i], err = protocol.Of(u.client).ImportDocument(ctx, request)
			}
			return err
		})
	}
	err := group.Wait()
	for _, n := range counts {
		u.report.count(n)
	}
	return err
}

func (u *upload) stateRequest(scope, source string, s fileState, keys []string) protocol.Import {
	return protocol.Import{
		Import:   blackboard.Import{Board: u.options.Board, Scope: scope, Wake: u.options.Wake},
		Document: &protocol.Document{Name: source, Digest: s.String(), Keys: keys},
	}
}

// batch is the request for the queued entries, if there are any.
func (u *upload) batch() []protocol.Import {
	if len(u.entries) == 0 {
		return nil
	}
	return []protocol.Import{{Import: blackboard.Import{Board: u.options.Board, Scope: u.options.Scope, Wake: u.options.Wake, Entries: u.entries}}}
}

// sizeOf estimates the bytes that e takes in a request.
func sizeOf(e blackboard.Entry) int {
	const fieldNames = 150
	size := fieldNames + len(e.Text) + len(e.Data) + len(e.Title) + len(e.Source) + len(e.Key) + len(e.Author) + len(e.Scope)
	for _, label := range slices.Concat(e.Tags, e.VisibleTo) {
		size += len(label)
	}
	return size
}

// unfinished replaces the digest while a file's entries are being written. It matches
// no content, so an interrupted upload is repeated.
const unfinished = "unfinished"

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
