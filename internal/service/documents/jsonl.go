package documents

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// ReadEntries returns the entries of one .jsonl file, as [Import] would write
// them. A bad line is an ErrInvalid that names the file, the line and the cause.
func ReadEntries(path string) ([]blackboard.Entry, error) {
	if err := Check(path); err != nil {
		return nil, err
	}
	source, err := importSource(path)
	if err != nil {
		return nil, err
	}
	text, err := readText(path, jsonLines)
	if err != nil && !errors.Is(err, errEmpty) {
		return nil, blackboard.ErrInvalid.With("%s: %v", source, cause(err))
	}
	return recordReader{}.read(source, text)
}

// A recordReader turns JSON Lines into entries.
type recordReader struct {
	scope  string // if set, the scope of every entry
	locate bool   // an entry that names no source gets the file and its line
}

// A slot is what a key names on a board.
type slot struct{ scope, key string }

func slotOf(e blackboard.Entry) slot { return slot{e.Scope, e.Key} }

// read returns an entry for each line that is not blank, all of them keyed. Of
// lines that share a key it keeps the last: writing them all would make new
// versions every time the file is imported.
func (r recordReader) read(source, text string) ([]blackboard.Entry, error) {
	var entries []blackboard.Entry
	keys := contentKeys{}
	last := map[slot]int{}
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		e, err := parseRecord(line)
		if err == nil && e.Key == "" {
			e.Key, err = keys.next(source, e)
		}
		if err == nil {
			e, err = r.place(e, source, number)
		}
		if err != nil {
			return nil, blackboard.ErrInvalid.With("%s:%d: %v", source, number, err)
		}
		last[slotOf(e)] = len(entries)
		entries = append(entries, e)
	}

	kept := entries[:0]
	for i, e := range entries {
		if last[slotOf(e)] == i {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// place gives e its scope and source, and checks that a board would take it.
func (r recordReader) place(e blackboard.Entry, source string, line int) (blackboard.Entry, error) {
	e.Scope = cmp.Or(e.Scope, r.scope)
	if r.scope != "" && e.Scope != r.scope {
		return e, fmt.Errorf("the line names scope %q, but the import is into scope %q", e.Scope, r.scope)
	}
	if r.locate && e.Kind == blackboard.KindPlaybook {
		return e, errors.New("a folder of documents cannot hold a playbook, which is an instruction; write it with post or import")
	}
	if r.locate && e.Source == "" {
		e.Source, e.Line, e.EndLine = source, line, line
	}
	return e, e.Validate()
}

// contentKeys names entries by what they hold, so that a key survives lines
// being added, moved or reformatted. It counts twins to keep them apart.
type contentKeys map[string]int

func (seen contentKeys) next(source string, e blackboard.Entry) (string, error) {
	content, err := plainjson.Marshal(e)
	if err != nil {
		return "", err
	}
	sum := sha256.Sum256(content)
	key := fmt.Sprintf("%s#%x", source, sum[:8])
	if seen[key]++; seen[key] > 1 {
		return fmt.Sprintf("%s-%d", key, seen[key]), nil
	}
	return key, nil
}
