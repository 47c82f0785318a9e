package contract

import (
	"encoding/json"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Fields returns an entry as a where expression reads it. That needs the standard decoder, which reads
// a number too large for a float64 as nil and goes on. That of package plainjson gives up on the whole entry.
func Fields(e bb.Entry) (fields map[string]any) {
	text := e.Text // which is most of an entry, and JSON would leave as it is
	e.Text = ""
	data, _ := json.Marshal(e) // it is valid
	fields = make(map[string]any, 16)
	_ = json.Unmarshal(data, &fields)
	fields["text"] = text
	return fields
}
