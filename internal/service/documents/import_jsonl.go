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
	keys := make(map[scopedKey]bool, len(d.records))
	for _, e := range d.records {
		keys[keyOf(e)] = true
	}
	outdated, withheld, err := u.releasedRows(ctx, d, keys)
	if err != nil {
		return err
	}
	if !u.reading.syncing && digest != u.stateOf(f.source).digest {
		writes := u.writesFor(f, document{}, unfinished, true)
		base := writes[len(writes)-1]
		base.Drop = slices.DeleteFunc(append(outdated, d.keysWithoutWalls()...), func(key string) bool { return keys[scopedKey{base.Scope, key}] })
		u.queueRecords([]protocol.DocumentWrite{base})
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

// keysWithoutWalls returns the keys that lines had before they were given a scope or visible_to.
// To leave such an entry would show everyone what the file now hides.
func (d document) keysWithoutWalls() (keys []string) {
	derived := contentKeys{}
	for _, e := range d.records {
		key := e.Key
		switch {
		case e.Scope == "" && e.VisibleTo == nil:
			continue
		case d.linesAreRows:
			key, _ = derived.next(d.source, blackboard.Entry{Text: strings.TrimSpace(wallCell.ReplaceAllString(e.Text, ""))})
		case strings.HasPrefix(key, d.source+"#"):
			e.Key, e.Scope, e.VisibleTo = "", "", nil
			key, _ = derived.next(d.source, e) // it was marshalled before
		}
		keys = append(keys, key)
	}
	return keys
}

var wallCell = regexp.MustCompile(`(?m)^(scope|visible_to\[\d+\]): .*\n?`)

// releasedRows finds the rows that the first release made of d's lines under other keys, since it
// quoted and indented values differently, and ignored scopes. It returns the keys of those that
// are current, and the bareRow of those that a person retracted.
func (u *upload) releasedRows(ctx context.Context, d document, keys map[scopedKey]bool) (outdated []string, withheld map[string]bool, _ error) {
	if !d.linesAreRows {
		return nil, nil, nil
	}
	rows, withheld := map[string]bool{}, map[string]bool{}
	for _, e := range d.records {
		rows[bareRow(e.Text)] = true
	}
	_, recorded := u.records[d.source] // its import kept no record of such a file
	for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: u.options.Scope, Name: d.source}) {
		switch {
		case err != nil:
			return nil, nil, err
		case keys[keyOf(p.Entry)] || p.Removed || p.Source != d.source:
		case p.Retracted && (p.Listed || !u.reading.syncing):
			withheld[bareRow(p.Text)] = true
		case !recorded && (rows[bareRow(p.Text)] || p.Scope == "" && wallCell.MatchString(p.Text)):
			outdated = append(outdated, p.Key)
		}
	}
	return outdated, withheld, nil
}

func bareRow(text string) string {
	return strings.Map(func(r rune) rune {
		if r == '"' || unicode.IsSpace(r) {
			return -1
		}
		return r
	}, text)
}
