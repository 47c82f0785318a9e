package documents

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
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

// splitterVersion is part of every digest. Raise it whenever the same text
// would give other entries, or boards will keep the old ones.
const splitterVersion = 3

// maxKeyBytes bounds the keys of one file, which must fit in one request.
const maxKeyBytes = 32 << 20

// A document is a file on its way to a board. With no digest and no entries, it
// stands for a file that is gone.
type document struct {
	source  string
	digest  string
	entries iter.Seq[blackboard.Entry] // made as they are asked for
	count   int
	rows    bool // each entry is a row or a record, not a passage

	leftOut, lost []string // as in a cutting
}

func digestOf(content string) string {
	return fmt.Sprintf("v%d-%x", splitterVersion, sha256.Sum256([]byte(content)))
}

// read returns what f holds, in whatever format.
func (f file) read(ctx context.Context, records recordReader) (document, error) {
	content, err := formatOf(f.source).content(f.path)
	if err != nil {
		return document{}, err
	}
	return parse(ctx, f.source, content, records)
}

func (f file) entries(ctx context.Context, records recordReader) ([]blackboard.Entry, error) {
	d, err := f.read(ctx, records)
	if err != nil {
		return nil, err
	}
	return slices.Collect(d.entries), nil
}

// IsProse reports whether a file's passages are stretches of its text, as [Split]
// cuts them.
func IsProse(path string) bool {
	return slices.Contains([]format{unknown, plain, markdown}, formatOf(path))
}

// Entries returns what the file at path holds, under the name source. Its error
// is an ErrInvalid that names the file.
func Entries(ctx context.Context, path, source string) ([]blackboard.Entry, error) {
	entries, err := file{path: path, source: source}.entries(ctx, recordReader{})
	if err != nil {
		return nil, blackboard.ErrInvalid.With("cannot read %s: %v", path, cause(err))
	}
	return entries, nil
}

// load reads f and accounts for it in the report. It returns nil if the board
// has the file already, and with an error if the file was skipped.
func (u *upload) load(ctx context.Context, f file, records recordReader) (*document, error) {
	u.meter.next(f)
	var d document
	content, err := formatOf(f.source).content(f.path)
	digest := digestOf(content)
	if err == nil && u.has(f.source, digest) {
		u.report.Files++
		u.report.UnchangedFiles++
		return nil, nil
	}
	if err == nil {
		d, err = parse(ctx, f.source, content, records)
	}
	if err == nil {
		err = d.checkKeys()
	}
	if err != nil {
		u.report.unread(f, err)
		return nil, err
	}
	u.report.leftOut(d)
	u.report.Files++
	if d.digest = digest; d.lost != nil {
		d.digest = unfinished // so that a repeat fails too
	}
	return &d, nil
}

// failAlone, deferred, turns a parser's panic into the error of its file.
func failAlone(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the parser broke down on it: %v", cause)
	}
}

// parse returns a document whose entries a board will take.
func parse(ctx context.Context, source, content string, records recordReader) (d document, err error) {
	defer failAlone(&err)
	longest := blackboard.Entry{Kind: blackboard.KindPassage, Source: source, Key: source + "#1000000000"}
	if longest.Validate() != nil {
		return d, errors.New("its path is not one line of UTF-8 within 1,000 bytes; rename it")
	}
	if formatOf(source) == jsonLines {
		read := records.read
		if holdsNoText(content) {
			read = records.rows
		}
		entries, err := read(source, content)
		return document{source: source, entries: slices.Values(entries), count: len(entries), rows: true}, err
	}
	c, err := formatOf(source).cut(ctx, content)
	if err == nil && len(c.pieces) == 0 {
		err = errEmpty
	}
	return document{
		source: source, entries: c.entries(source), count: len(c.pieces), rows: c.unit == blackboard.UnitRow,
		leftOut: c.leftOut, lost: c.lost,
	}, err
}

// checkKeys reports whether the board can keep a record of d.
func (d document) checkKeys() error {
	size := 0
	for e := range d.entries {
		size += len(e.Key) + len(`"",`)
	}
	if size > maxKeyBytes {
		return fmt.Errorf("its %d entries are too many to keep track of; split it into several files", d.count)
	}
	return nil
}

// keysByScope lists the keys of d, with those that name no scope under home.
func (d document) keysByScope(home string) map[string][]string {
	keys := map[string][]string{}
	for e := range d.entries {
		scope := cmp.Or(e.Scope, home)
		keys[scope] = append(keys[scope], e.Key)
	}
	return keys
}

// holdsRecords reports whether f is read line by line, under keys of its own.
func (f file) holdsRecords() bool { return formatOf(f.source) == jsonLines }

func recordFiles(files []file) []file {
	return slices.DeleteFunc(slices.Clone(files), func(f file) bool { return !f.holdsRecords() })
}
