package documents

import (
	"cmp"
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
	webPage                 // passages of what a browser shows
	word                    // passages, placed by paragraph
	pdf                     // passages, placed by page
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
	".html":     webPage,
	".htm":      webPage,
	".xhtml":    webPage,
	".docx":     word,
	".pdf":      pdf,
}

func formatOf(source string) format { return formats[strings.ToLower(path.Ext(source))] }

// content returns what cut takes: the text of a file, or the bytes of one that
// is packed.
func (f format) content(path string) (string, error) {
	if err := checkSecretName(path); err != nil {
		return "", err
	}
	if f == word || f == pdf {
		return readBytes(path)
	}
	text, err := readText(path, f)
	return text, cmp.Or(err, checkSecretText(text))
}

// cut divides the content of a file that holds no records.
func (f format) cut(ctx context.Context, content string) (cutting, error) {
	switch f {
	case table:
		return cutTable(content)
	case jsonValue:
		return cutJSON(content)
	case webPage:
		return cutHTML(content)
	case word:
		return cutDOCX(content)
	case pdf:
		return cutPDF(ctx, content)
	default:
		return cutting{pieces: f.passages(content, defaultSize)}, nil
	}
}
