package documents

import (
	"context"
	"path"
	"strings"
)

// A format says how a file becomes entries.
type format int

const (
	unknown   format = iota // plain text, unless its bytes say that it is binary
	plain                   // passages, split at blank lines
	markdown                // passages, split at headings and blocks
	table                   // rows under a header
	jsonValue               // rows if it is an array, and passages otherwise
	jsonLines               // records: one entry a line, under keys of their own
)

var formats = map[string]format{
	".txt":      plain,
	".text":     plain,
	".rst":      plain,
	".adoc":     plain,
	".md":       markdown,
	".markdown": markdown,
	".mdx":      markdown,
	".csv":      table,
	".tsv":      table,
	".json":     jsonValue,
	".jsonl":    jsonLines,
	".ndjson":   jsonLines,
}

func formatOf(source string) format { return formats[strings.ToLower(path.Ext(source))] }

// content returns what cut takes.
func (f format) content(path string) (string, error) { return readText(path, f) }

// cut divides the content of a file that holds no records.
func (f format) cut(_ context.Context, content string) (cutting, error) {
	switch f {
	case table:
		return cutTable(content)
	case jsonValue:
		return cutJSON(content)
	default:
		return cutting{pieces: f.passages(content, defaultSize)}, nil
	}
}
