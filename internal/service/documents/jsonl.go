package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"strings"
	"time"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// ReadJSONLines returns the entries of one .jsonl file, as [Import] would write
// them. A bad line is an ErrInvalid that names the file, the line and the cause.
func ReadJSONLines(path string, e Encoding) ([]blackboard.Entry, error) {
	if err := CheckPaths(path); err != nil {
		return nil, err
	}
	source, err := importSource(path)
	if err != nil {
		return nil, err
	}
	text, err := readText(path, textFile, e)
	if err != nil && !errors.Is(err, content.ErrEmpty) {
		return nil, blackboard.ErrInvalid.With("%s: %v", source, withoutPath(err))
	}
	return readRecords(input{source: source, content: text})
}

// readJSONLines reads each line as an entry if any line has a "text" field.
// Otherwise the file is somebody's data, where "kind" and "key" do not mean what
// ours do, and each line is read as a row. Its "scope" and "visible_to" still count,
// because to ignore them could show one customer another's row.
func readJSONLines(_ context.Context, in input) (d document, err error) {
	d.linesAreRows = true
	for _, line := range nonBlankLines(in.content) {
		if r, _ := decodeRecord(line); r["text"] != nil {
			d.linesAreRows = false
			break
		}
	}
	if d.linesAreRows {
		d.records, err = readRows(in)
	} else {
		d.records, err = readRecords(in)
	}
	return d, err
}

// nonBlankLines yields each such line with its line number.
func nonBlankLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(text) {
			if number++; strings.TrimSpace(line) != "" && !yield(number, line) {
				return
			}
		}
	}
}

// A scopedKey identifies an entry on a board: keys are unique within a scope.
type scopedKey struct{ scope, key string }

func keyOf(e blackboard.Entry) scopedKey { return scopedKey{e.Scope, e.Key} }

// readRecords returns an entry for each line that is not blank, all of them keyed. Of
// lines that share a key it keeps the last: writing them all would make new
// versions every time the file is imported.
func readRecords(in input) ([]blackboard.Entry, error) {
	var entries []blackboard.Entry
	keys := contentKeys{}
	last := map[scopedKey]int{}
	for number, line := range nonBlankLines(in.content) {
		e, err := parseRecord(line)
		if err == nil && e.Key == "" {
			e.Key, err = keys.next(in.source, e)
		}
		if err == nil {
			e, err = in.complete(e, in.source, number)
		}
		if err != nil {
			return nil, blackboard.ErrInvalid.With("%s:%d: %v", in.source, number, err)
		}
		last[keyOf(e)] = len(entries)
		entries = append(entries, e)
	}

	kept := entries[:0]
	for i, e := range entries {
		if last[keyOf(e)] == i {
			kept = append(kept, e)
		}
	}
	return kept, nil
}

// complete sets e's scope and source, and checks that a board would accept it.
func (o readOptions) complete(e blackboard.Entry, source string, line int) (blackboard.Entry, error) {
	e.Scope = cmp.Or(e.Scope, o.scope)
	if o.scope != "" && e.Scope != o.scope {
		return e, fmt.Errorf("the line names scope %q, but the import is into scope %q", e.Scope, o.scope)
	}
	if o.syncing && e.Kind == blackboard.KindPlaybook {
		return e, errors.New("a folder of documents cannot hold a playbook, which is an instruction; write it with post or import")
	}
	if o.syncing && e.Source == "" {
		e.Source, e.Line, e.EndLine = source, line, line
	}
	return e, e.Validate()
}

// contentKeys derives keys from content, so that a key survives lines being added,
// moved or reformatted. Duplicates get a counter as a suffix.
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

// readRows formats each line like a table row.
func readRows(in input) (entries []blackboard.Entry, _ error) {
	keys, size := contentKeys{}, 0
	for number, line := range nonBlankLines(in.content) {
		e, err := parseRow(line)
		if err == nil && e.Text != "" {
			e.Source, e.Line, e.EndLine, e.Order = in.source, number, number, len(entries)+1
			e.Key, _ = keys.next(in.source, blackboard.Entry{Text: e.Text}) // text always marshals
			e, err = in.complete(e, in.source, number)
			entries = append(entries, e)
		}
		if size += len(e.Text); err == nil && size > content.MaxTextBytes {
			err = content.ErrTooMuchText
		}
		if err != nil {
			return nil, blackboard.ErrInvalid.With("%s:%d: %v", in.source, number, err)
		}
	}
	return entries, nil
}

func parseRow(line string) (e blackboard.Entry, err error) {
	r, err := decodeRecord(line)
	if err != nil {
		return e, err
	}
	e.Kind = blackboard.KindPassage
	if e.Text, err = jsonRow(jsonDecoder(line)); len(e.Text) > blackboard.MaxEntryBytes {
		return e, fmt.Errorf("the row %w", content.ErrRowTooLarge)
	}
	err = cmp.Or(err, r.takeWalls(&e))
	return e, err
}

// takeWalls moves the fields that say who may see a line.
func (r record) takeWalls(e *blackboard.Entry) error {
	return cmp.Or(r.take("scope", &e.Scope, "a string"), r.take("visible_to", &e.VisibleTo, "a list of roles"))
}

// boardFields are dropped: they mean something only on the board they came from.
var boardFields = []string{
	"id", "board", "version", "run", "task", "seq", "parent", "cites", "system", "replaced_by", "retracted",
}

// A record is the fields of one JSON object that have not been used yet.
type record map[string]json.RawMessage

// decodeRecord returns nil and no error for valid JSON that is not an object.
func decodeRecord(line string) (r record, _ error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(line), &r)); ok {
		return nil, fmt.Errorf("not valid JSON: %w; each line must hold one whole object, so name the file .json if one spans several", syntax)
	}
	return r, nil
}

// parseRecord reads one line of JSON Lines as an entry.
func parseRecord(line string) (e blackboard.Entry, _ error) {
	r, err := decodeRecord(line)
	if err != nil {
		return e, err
	}
	if r == nil {
		return e, errors.New(`not a JSON object, such as {"text": "..."}`)
	}
	if r["text"] == nil {
		return e, errors.New(`the line has no "text" field`)
	}

	var when timestamp
	err = cmp.Or(
		r.take("text", &e.Text, "a string"),
		r.take("kind", &e.Kind, "a string"),
		r.take("key", &e.Key, "a string"),
		r.take("author", &e.Author, "a string"),
		r.take("time", &when, `a time such as "2024-05-31T09:30:00Z" or "2024-05-31"`),
		r.take("title", &e.Title, "a string"),
		r.take("source", &e.Source, "a string"),
		r.take("tags", &e.Tags, "a list of strings"),
		r.take("pinned", &e.Pinned, "true or false"),
		r.takeWalls(&e),
		r.take("confidence", &e.Confidence, "a number from 0 to 1"),
	)
	if err != nil {
		return e, err
	}
	e.Kind, e.Time = cmp.Or(e.Kind, blackboard.KindPassage), time.Time(when)
	if e.Source != "" { // a value of the wrong type stays in r, and becomes data
		_ = r.take("line", &e.Line, "")
		_ = r.take("end_line", &e.EndLine, "")
		if e.Line > 0 {
			_ = r.take("unit", &e.Unit, "")
		}
	}
	for _, name := range boardFields {
		delete(r, name)
	}
	if e.Data, err = r.data(); err == nil && strings.TrimSpace(e.Content()) == "" {
		err = errors.New(`"text" is empty`)
	}
	return e, err
}

// take moves a field, if present, into target. Null counts as absent. want describes
// the type for the error.
func (r record) take(name string, target any, want string) error {
	if raw, ok := r[name]; ok && json.Unmarshal(raw, target) != nil {
		return fmt.Errorf("%q must be %s, not %.40s", name, want, raw)
	}
	delete(r, name)
	return nil
}

// data merges the remaining fields into the "data" field. If that is not an object, or
// a name clashes, it is nested as data.data instead.
//
// Values are re-encoded because data is searched as text, where the escapes that
// Python writes for "칠판" would match nothing.
func (r record) data() (json.RawMessage, error) {
	fields := map[string]any{}
	for name, raw := range r {
		var value any
		if err := jsonDecoder(string(raw)).Decode(&value); err != nil {
			return nil, err
		}
		fields[name] = value
	}
	given := fields["data"]
	delete(fields, "data")

	switch object, ok := given.(map[string]any); {
	case given == nil && len(fields) == 0:
		return nil, nil
	case len(fields) == 0:
		return plainjson.Marshal(given)
	case ok && !shareKey(object, fields):
		maps.Copy(fields, object)
	case given != nil:
		fields["data"] = given
	}
	return plainjson.Marshal(fields)
}

func shareKey(a, b map[string]any) bool {
	for key := range a {
		if _, ok := b[key]; ok {
			return true
		}
	}
	return false
}

// A timestamp is an ISO 8601 date or time. With no zone it is in UTC, so that a
// file gives the same entries on every machine.
type timestamp time.Time

func (t *timestamp) UnmarshalText(text []byte) (err error) {
	for _, layout := range []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateOnly} {
		var parsed time.Time
		if parsed, err = time.Parse(layout, strings.Replace(string(text), " ", "T", 1)); err == nil {
			*t = timestamp(parsed)
			break
		}
	}
	return err
}
