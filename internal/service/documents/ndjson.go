package documents

import (
	"encoding/json"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// holdsNoText reports whether no line of JSON Lines has a "text" field. Such a
// file is somebody's data, where "scope" and "kind" do not mean what ours do.
func holdsNoText(text string) bool {
	for line := range strings.Lines(text) {
		var fields record
		if json.Unmarshal([]byte(line), &fields) == nil && fields["text"] != nil {
			return false
		}
	}
	return true
}

// rows writes each line as the row of a table is written.
func (r recordReader) rows(source, text string) ([]blackboard.Entry, error) {
	var c cutting
	number := 0
	for line := range strings.Lines(text) {
		if number++; strings.TrimSpace(line) == "" {
			continue
		}
		if err := json.Unmarshal([]byte(line), new(json.RawMessage)); err != nil {
			return nil, blackboard.ErrInvalid.With("%s:%d: not valid JSON: %v; each line must hold one whole value", source, number, err)
		}
		row, err := jsonRow(jsonDecoder(line))
		if err == nil {
			err = c.addRow(number, row)
		}
		if err != nil {
			return nil, blackboard.ErrInvalid.With("%s:%d: %v", source, number, err)
		}
	}
	entries, keys := make([]blackboard.Entry, 0, len(c.pieces)), contentKeys{}
	for e := range c.entries(source) {
		e.Scope = r.scope
		e.Key, _ = keys.next(source, blackboard.Entry{Text: e.Text}) // text always marshals
		entries = append(entries, e)
	}
	return entries, nil
}
