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
)

const (
	batchBytes = 2 << 20
	inFlight   = 64 // requests at once, so that they share a commit
)

// splitterVersion is part of every digest. Raise it whenever the same text
// would give other entries, or boards will keep the old ones.
const splitterVersion = 3

// maxKeyBytes bounds the keys of one file, which must fit in one request.
const maxKeyBytes = 32 << 20

func digestOf(content string) string {
	return fmt.Sprintf("v%d-%x", splitterVersion, sha256.Sum256([]byte(content)))
}

// An upload writes files to a board many at a time, since a request for each
// would wait for the disk each time. A flush has three steps:
//
//  1. Claim: record each file's keys as unfinished, which retracts those it lost.
//  2. Write the entries, in order, so that their ids are deterministic.
//  3. Seal: record each file's digest.
//
// Wherever it is interrupted, the board knows every key that may have been
// written and trusts no file that is incomplete.
type upload struct {
	client  *blackboard.Client
	options Options
	reading readOptions
	report  *Report
	meter   meter
	stamps  map[string]string // by source, as they were at the start

	claims, scopedClaims, seals []blackboard.Import
	entries                     []blackboard.Entry
	bytes                       int
}

func newUpload(ctx context.Context, c *blackboard.Client, o Options, report *Report) (*upload, error) {
	if err := blackboard.CheckName("board", o.Board); err != nil {
		return nil, err
	}
	if err := (blackboard.Entry{Kind: blackboard.KindPassage, Scope: o.Scope}).Validate(); err != nil {
		return nil, err
	}
	stamps, err := c.Documents(ctx, o.Board, o.Scope)
	return &upload{client: c, options: o, reading: readOptions{scope: o.Scope}, report: report, stamps: stamps}, err
}

// load reads f and accounts for it in the report. It returns nil if the board
// has the file already, and with an error if the file was skipped.
func (u *upload) load(ctx context.Context, f file) (*document, error) {
	u.meter.next(f)
	var d document
	content, err := loadContent(f.path, formatOf(f.source).content)
	digest := digestOf(content)
	if err == nil && parseStamp(u.stamps[f.source]).digest == digest {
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
		u.report.unread(f, err)
		return nil, err
	}
	u.report.leftOut(d)
	u.report.Files++
	if d.digest = digest; d.lost != nil {
		d.digest = unfinished // so that a repeat fails too
	}
	return &d, nil
}

// checkKeys reports whether the board can keep a record of d.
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

// keysByScope lists the keys of d, with those that name no scope under home.
func (d document) keysByScope(home string) map[string][]string {
	keys := map[string][]string{}
	for e := range d.entries {
		scope := cmp.Or(e.Scope, home)
		keys[scope] = append(keys[scope], e.Key)
	}
	return keys
}

// replace queues d to take the place of what the board holds for its file.
func (u *upload) replace(ctx context.Context, d document) error {
	home := u.options.Scope
	keys := d.keysByScope(home)
	homeKeys := keys[home]
	delete(keys, home)

	scopes := slices.Sorted(maps.Keys(keys))
	touched := slices.Concat(scopes, parseStamp(u.stamps[d.source]).scopes)
	slices.Sort(touched)
	touched = slices.Compact(touched)

	u.claims = append(u.claims, u.record(home, d.source, stamp{unfinished, touched}, homeKeys))
	for _, scope := range touched {
		var s stamp // none removes the record
		if len(keys[scope]) > 0 {
			s.digest = unfinished // only the stamp at home is ever trusted
		}
		u.scopedClaims = append(u.scopedClaims, u.record(scope, d.source, s, keys[scope]))
	}
	if err := u.add(ctx, d); err != nil {
		return err
	}
	u.seals = append(u.seals, u.record(home, d.source, stamp{d.digest, scopes}, homeKeys))
	return nil
}

// remove queues the retraction of a file, if the board holds it.
func (u *upload) remove(ctx context.Context, source string) error {
	if _, known := u.stamps[source]; !known {
		return nil
	}
	u.report.RemovedFiles++
	return u.replace(ctx, document{source: source})
}

// add queues the entries of the current file, and flushes whenever a batch is
// waiting.
func (u *upload) add(ctx context.Context, d document) error {
	queued := 0
	for e := range d.entries {
		queued++
		u.entries = append(u.entries, e)
		if u.bytes += weigh(e); u.bytes < batchBytes {
			continue
		}
		if err := u.flush(ctx); err != nil {
			return err
		}
		u.meter.within(queued, d.count())
	}
	return nil
}

func (u *upload) flush(ctx context.Context) error {
	for _, step := range []struct {
		requests []blackboard.Import
		atOnce   int
	}{{u.claims, inFlight}, {u.scopedClaims, inFlight}, {u.batch(), 1}, {u.seals, inFlight}} {
		if err := u.send(ctx, step.requests, step.atOnce); err != nil {
			return err
		}
	}
	u.claims, u.scopedClaims, u.seals, u.entries, u.bytes = nil, nil, nil, nil, 0
	return nil
}

func (u *upload) send(ctx context.Context, requests []blackboard.Import, atOnce int) error {
	counts := make([]blackboard.Imported, len(requests))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, request := range requests {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				counts[i], err = u.client.Import(ctx, request)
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

func (u *upload) record(scope, source string, s stamp, keys []string) blackboard.Import {
	return blackboard.Import{
		Board: u.options.Board, Scope: scope, Wake: u.options.Wake,
		Document: &blackboard.Document{Name: source, Digest: s.String(), Keys: keys},
	}
}

// batch is the request for the queued entries, if there are any.
func (u *upload) batch() []blackboard.Import {
	if len(u.entries) == 0 {
		return nil
	}
	return []blackboard.Import{{Board: u.options.Board, Scope: u.options.Scope, Wake: u.options.Wake, Entries: u.entries}}
}

// weigh estimates the bytes that e takes in a request.
func weigh(e blackboard.Entry) int {
	const fieldNames = 150
	size := fieldNames + len(e.Text) + len(e.Data) + len(e.Title) + len(e.Source) + len(e.Key) + len(e.Author) + len(e.Scope)
	for _, label := range slices.Concat(e.Tags, e.VisibleTo) {
		size += len(label)
	}
	return size
}

// unfinished stands in for a digest while a file's entries are being written.
// It matches no text, so an upload that was interrupted is done again.
const unfinished = "unfinished"

// A stamp is what a board remembers of a file, kept as its Document's Digest.
//
// A Document covers one scope, while the lines of a .jsonl file may each name
// another. Such a file has a Document in each, and its stamp says where.
type stamp struct {
	digest string
	scopes []string
}

// stampSeparator is a control character, which no scope may hold.
const stampSeparator = "\n"

func parseStamp(text string) stamp {
	parts := strings.Split(text, stampSeparator)
	return stamp{digest: parts[0], scopes: parts[1:]}
}

func (s stamp) String() string {
	return strings.Join(append([]string{s.digest}, s.scopes...), stampSeparator)
}
