package documents

import (
	"path"
	"strings"
)

// A format says how a file becomes entries.
type format int

const (
	unknown   format = iota // plain text, unless its bytes say that it is binary
	plain                   // passages, split at blank lines
	markdown                // passages, split at headings and blocks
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
	".jsonl":    jsonLines,
}

func formatOf(source string) format { return formats[strings.ToLower(path.Ext(source))] }
