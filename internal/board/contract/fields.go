package contract

import (
	"encoding/json"
	"fmt"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

// Fields returns an entry as a where expression reads it, which is as its JSON would decode. It skips
// the JSON, because the writer may call it for every ancestor of each new entry.
func Fields(e bb.Entry) map[string]any {
	f := make(fields, 24)
	f["kind"], f["text"] = e.Kind, e.Text
	setNonZero(f, func(s string) any { return s }, []field[string]{
		{"board", e.Board}, {"author", e.Author}, {"title", e.Title}, {"source", e.Source},
		{"part", e.Part}, {"unit", e.Unit}, {"key", e.Key}, {"scope", e.Scope},
	})
	setNonZero(f, func(n int) any { return float64(n) }, []field[int]{
		{"line", e.Line}, {"end_line", e.EndLine}, {"order", e.Order}, {"version", e.Version}, {"seq", int(e.Seq)}, {"ended", int(e.Ended)},
	})
	setNonZero(f, func(b bool) any { return b }, []field[bool]{
		{"pinned", e.Pinned}, {"system", e.System}, {"retracted", e.Retracted}, {"removed", e.Removed},
	})
	setNonZero(f, func(id bb.EntryID) any { return id.String() }, []field[bb.EntryID]{
		{"id", e.ID}, {"parent", e.Parent}, {"run", e.Run}, {"corrects", e.Corrects}, {"replaced_by", e.ReplacedBy},
	})
	setList(f, "tags", e.Tags)
	setList(f, "visible_to", e.VisibleTo)
	setList(f, "cites", e.Cites)
	setList(f, "covers", e.Covers)
	if e.Task != 0 {
		f["task"] = e.Task.String()
	}
	if !e.Time.IsZero() {
		f["time"] = e.Time.Format(time.RFC3339Nano)
	}
	if e.Confidence != nil {
		f["confidence"] = *e.Confidence
	}
	if len(e.Data) > 0 {
		// The standard decoder reads a number too large for a float64 as nil, and goes on. That of package plainjson gives up.
		var data any
		_ = json.Unmarshal(e.Data, &data)
		f["data"] = data
	}
	return f
}

type fields = map[string]any

type field[T any] struct {
	name  string
	value T
}

func setNonZero[T comparable](f fields, decoded func(T) any, all []field[T]) {
	for _, one := range all {
		if one.value != *new(T) {
			f[one.name] = decoded(one.value)
		}
	}
}

func setList[T any](f fields, name string, items []T) {
	list := make([]any, len(items))
	for i, item := range items {
		list[i] = fmt.Sprint(item)
	}
	if len(list) > 0 {
		f[name] = list
	}
}
