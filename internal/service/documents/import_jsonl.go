package documents

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// keyOwners has the last file that holds each key which several may hold. Only that file writes
// it, or every repeat of an import would make new versions.
type keyOwners map[scopedKey]string

// keyOwners returns nil if no .jsonl file need be written. They are written all or none, since a
// change to one can hand a key to another.
func (u *upload) keyOwners(ctx context.Context, files []file, gone []string) keyOwners {
	files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.holdsRecords() || u.isExport(f) })
	changed := func(f file) bool {
		text, _ := f.load(u.options.Encoding) // writeFile reports the error
		return digestOf(text, u.options.Encoding) != u.stateOf(f.source).digest
	}
	if u.reading.syncing && !slices.ContainsFunc(gone, IsJSONLines) && !slices.ContainsFunc(files, changed) {
		return nil
	}
	owners := keyOwners{}
	for _, f := range files {
		if len(files) == 1 || ctx.Err() != nil {
			break
		}
		d, _ := f.read(ctx, u.reading)
		for _, e := range d.records {
			if !strings.HasPrefix(e.Key, f.source+"#") {
				owners[keyOf(e)] = f.source
			}
		}
	}
	return owners
}

// writeRecords queues the lines of a .jsonl file. Under Import, a line that is gone stays.
func (u *upload) writeRecords(ctx context.Context, f file, d document, digest string, owners keyOwners) error {
	withheld, err := u.migrateRows(ctx, f, d)
	if err != nil {
		return err
	}
	return u.replace(ctx, f, d, digest, !u.reading.syncing, func(e blackboard.Entry) bool {
		if len(withheld) > 0 && withheld[bareRow(e.Text)] {
			u.report.Withheld++
			return true
		}
		owner, owned := owners[keyOf(e)]
		return owned && owner != f.source
	})
}

// migrateRows handles the rows that the first release made of lines with no "text". It quoted and
// indented their values differently, which gave other keys, and ignored their scope. They are
// retracted in favour of d's. It returns the bareRow of those that a person retracted.
func (u *upload) migrateRows(ctx context.Context, f file, d document) (withheld map[string]bool, _ error) {
	if !d.linesAreRows {
		return nil, nil
	}
	keys, rows := map[scopedKey]bool{}, map[string]bool{}
	for _, e := range d.records {
		keys[keyOf(e)], rows[bareRow(e.Text)] = true, true
	}
	_, recorded := u.records[f.source] // that release kept a record only under Sync, which retracts them itself
	outdated := protocol.Document{Name: f.source, Digest: unfinished}
	withheld = map[string]bool{}
	for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: u.options.Scope, Name: f.source}) {
		switch {
		case err != nil:
			return nil, err
		case keys[keyOf(p.Entry)] || p.Removed || p.Source != f.source:
		case p.Retracted && (p.Listed || !u.reading.syncing):
			withheld[bareRow(p.Text)] = true
		case !recorded && (rows[bareRow(p.Text)] || wallCell.MatchString(p.Text)):
			outdated.Keys = append(outdated.Keys, p.Key)
		}
	}
	if outdated.Keys != nil { // a key is retracted by being listed, and then no longer
		u.queueRecords([]protocol.DocumentWrite{{Document: outdated, Scope: u.options.Scope}, {Document: protocol.Document{Name: f.source}, Scope: u.options.Scope}})
	}
	return withheld, nil
}

var wallCell = regexp.MustCompile(`(?m)^(scope|visible_to(\[\d+\])?): `)

func bareRow(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '"' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}
