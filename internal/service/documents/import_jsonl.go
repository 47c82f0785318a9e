package documents

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// keyOwners has the last file that holds each key which several may hold. Only that file writes
// it, or every repeat of an import would make new versions.
type keyOwners map[scopedKey]string

// keyOwners returns nil if no .jsonl file need be written. They are written all or none, since a
// change to one can hand a key to another.
func (u *upload) keyOwners(ctx context.Context, files []file, gone []string) keyOwners {
	files = slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.holdsRecords() || u.isExport(f) })
	changed := func(f file) bool {
		digest, _, _ := u.digest(f, statOf(f.path, u.options.now)) // writeFile reports the error
		return digest != u.stateOf(f.source).digest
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
			if !protocol.IsDerivedKey(e.Key, f.source) {
				owners[keyOf(e)] = f.source
			}
		}
	}
	return owners
}

// writeRecords queues the lines of a .jsonl file. Under Import, a line that is gone stays.
func (u *upload) writeRecords(ctx context.Context, f file, d document, digest string, stat fileStat, owners keyOwners) error {
	edited := !u.reading.syncing && digest != u.stateOf(f.source).digest
	former, err := u.formerLines(ctx, d, edited)
	if err != nil {
		return err
	}
	if edited {
		u.dropSuperseded(d, former)
		if err := u.reportMoves(ctx, d); err != nil {
			return err
		}
	}
	withheld := map[string]bool{} // the first release gave some rows other keys
	for _, p := range former {
		if d.linesAreRows && p.Retracted && p.Order == 0 && (p.Listed || !u.reading.syncing) {
			withheld[bareText(p.Text)] = true
		}
	}
	return u.replace(ctx, f, d, replacement{digest: digest, stat: stat, keep: !u.reading.syncing, skip: func(e blackboard.Entry) bool {
		if len(withheld) > 0 && withheld[bareText(e.Text)] {
			u.report.Withheld++
			return true
		}
		owner, owned := owners[keyOf(e)]
		return owned && owner != f.source
	}})
}

// formerLines returns the entries that were made of lines with no key, and that d no longer has. It
// looks in the import's scope, and with allScopes in those of d's lines too.
func (u *upload) formerLines(ctx context.Context, d document, allScopes bool) (former []protocol.Passage, _ error) {
	keys, scopes := make(map[scopedKey]bool, len(d.records)), map[string]bool{u.options.Scope: true}
	for _, e := range d.records {
		if keys[keyOf(e)] = true; allScopes {
			scopes[e.Scope] = true
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(scopes)) {
		for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: scope, Name: d.source}) {
			if err != nil {
				return nil, err
			}
			if !p.Removed && !keys[keyOf(p.Entry)] {
				former = append(former, p)
			}
		}
	}
	return former, nil
}

// dropSuperseded retracts what a line was before it gained a scope or a different visible_to. To leave
// that would go on showing what the file now hides.
//
// It also retracts the rows of the first release, which wrote some values differently and ignored
// those two fields. Its import kept no record of such a file.
func (u *upload) dropSuperseded(d document, former []protocol.Passage) {
	base := u.options.Scope
	_, recorded := u.records[d.source]
	drop, now, hasWalls := map[string][]string{}, map[scopedKey]blackboard.Entry{}, false
	inBase := map[string]bool{}
	for _, e := range d.records {
		inBase[e.Key] = inBase[e.Key] || e.Scope == base
		if hasWalls = hasWalls || e.Scope != base || e.VisibleTo != nil; len(former) > 0 {
			line := d.lineContent(e)
			now[scopedKey{e.Scope, line}], now[scopedKey{base, line}] = e, e
		}
	}
	for _, e := range d.records {
		if recorded && !inBase[e.Key] && !protocol.IsDerivedKey(e.Key, d.source) {
			drop[base] = append(drop[base], e.Key)
		}
	}

	shared := 0
	for _, p := range former {
		line, found := now[scopedKey{p.Scope, d.lineContent(p.Entry)}]
		switch {
		case p.Retracted:
		case found && (line.Scope != p.Scope || !slices.Equal(line.VisibleTo, p.VisibleTo)),
			d.linesAreRows && !recorded && (found || p.Scope == "" && wallCell.MatchString(p.Text)):
			drop[p.Scope] = append(drop[p.Scope], p.Key)
		case hasWalls && p.Scope == "" && p.VisibleTo == nil:
			shared++
		}
	}
	for _, scope := range slices.Sorted(maps.Keys(drop)) {
		u.queueRecords(dropping(d.source, scope, drop[scope]...))
	}
	if shared > 0 {
		u.report.Notes = append(u.report.Notes, fmt.Sprintf("%s no longer has %d of its lines, which stay on the board where every scope sees them", d.source, shared))
	}
}

// maxNotedIDs is how many entries a note names.
const maxNotedIDs = 20

// reportMoves names the entries whose lines d has only in another scope than before. To retract them could lose
// data: in a file that is replaced every day, the same key or words may be those of another customer.
func (u *upload) reportMoves(ctx context.Context, d document) error {
	oldScopes := u.stateOf(d.source).scopes
	if len(oldScopes) == 0 {
		return nil
	}
	type line struct{ key, content string }
	identify := func(e blackboard.Entry) line {
		if protocol.IsDerivedKey(e.Key, d.source) {
			return line{content: d.lineContent(e)}
		}
		return line{key: e.Key}
	}
	scopesOf, keyed := map[line]map[string]bool{}, map[bool]bool{}
	for _, e := range d.records {
		l := identify(e)
		if scopesOf[l] == nil {
			scopesOf[l] = map[string]bool{}
		}
		scopesOf[l][e.Scope], keyed[l.key != ""] = true, true
	}
	var left []blackboard.EntryID
	for _, scope := range oldScopes {
		for ownKeys := range keyed {
			for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: scope, Name: d.source, OwnKeys: ownKeys}) {
				if err != nil {
					return err
				}
				if now := scopesOf[identify(p.Entry)]; p.Current() && now != nil && !now[scope] {
					left = append(left, p.ID)
				}
			}
		}
	}
	if len(left) == 0 {
		return nil
	}
	slices.Sort(left)
	ids := strings.Trim(fmt.Sprint(left[:min(len(left), maxNotedIDs)]), "[]")
	if len(left) > maxNotedIDs {
		ids += " and the rest, which --json lists"
	}
	u.report.LeftInOldScope = append(u.report.LeftInOldScope, left...)
	u.report.Notes = append(u.report.Notes, fmt.Sprintf(
		"%s now has %d of its lines only under another scope. Their old entries can still be read in the old one; if the lines moved, retract each: %s", d.source, len(left), ids))
	return nil
}

// lineContent is what a line says, apart from who may see it.
func (d document) lineContent(e blackboard.Entry) string {
	if d.linesAreRows {
		return bareText(wallCell.ReplaceAllString(e.Text, ""))
	}
	return strings.Join([]string{e.Kind, e.Title, e.Content()}, "\n")
}

var wallCell = lazyregexp.New(`(?m)^(scope|visible_to\[\d+\]): .*`)
