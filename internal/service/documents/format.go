package documents

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
)

// formats is the only place that maps an extension to behaviour. A new row and
// its reader work for [Import], [Sync] and [FindItems] alike.
var formats = []format{
	{extensions: ".txt .text .rst .adoc", read: readProse, split: chunkPlain},
	{extensions: ".md .markdown .mdx", read: readProse, split: chunkMarkdown},
	{extensions: ".html .htm .xhtml", read: readHTML},
	{extensions: ".docx", read: readDOCX, content: binaryFile},
	{extensions: ".pdf", read: readPDF, content: binaryFile},
	{extensions: ".csv .tsv", read: readCSV, rows: true},
	{extensions: ".json", read: readJSON, rows: true},
	{extensions: ".jsonl .ndjson", read: readJSONLines, records: true, items: (*Items).readLines},
	{extensions: ".diff .patch", read: readProse, split: chunkPlain, content: textOrBinary, items: (*Items).readDiff},
	codeFormat(".go", goSyntax),
	codeFormat(".py .pyi", pythonSyntax),
	codeFormat(".rs", rustSyntax),
	codeFormat(".js .jsx .mjs .cjs .ts .tsx .mts .cts", scriptSyntax),
	codeFormat(".c .h .cc .cpp .cxx .hh .hpp .cs .java .kt .kts .scala .swift .php .dart", cSyntax),
}

func codeFormat(extensions string, s syntax) format {
	return format{extensions: extensions, read: readProse, split: s.chunkCode, content: textOrBinary}
}

// unknownFormat reads every other file.
var unknownFormat = format{read: readProse, split: chunkPlain, content: textOrBinary}

// A format says how to read one type of file. Only read is required.
type format struct {
	extensions string // in lower case, separated by spaces
	read       func(context.Context, input) (document, error)
	content    contentType

	rows    bool // read may return rows, so the file must be read to count its items
	records bool // read returns records, whose keys are not tied to the file

	split func(text string, size int) []chunk            // for readProse and Split
	items func(*Items, file) ([]blackboard.Entry, error) // replaces read for --each; each entry is an item
}

func formatOf(source string) format {
	extension := strings.ToLower(path.Ext(source))
	for _, f := range formats {
		if slices.Contains(strings.Fields(f.extensions), extension) {
			return f
		}
	}
	return unknownFormat
}

// IsProse reports whether a file's passages are its text as written, as [Split]
// returns them.
func IsProse(path string) bool { return formatOf(path).split != nil }

// IsJSONLines reports whether a file is one for [ReadJSONLines].
func IsJSONLines(path string) bool { return formatOf(path).records }

// An input is what a format's reader is given.
type input struct {
	source  string
	content string // decoded text, or the bytes of a binaryFile
	format  format
	readOptions
}

// readOptions are the settings of a command that affect how files are read.
type readOptions struct {
	scope   string // if set, the scope of every record
	syncing bool   // for Sync: a record with no source cites its line, and playbooks are refused
}

// ReadFile returns what the file at path holds, under the name source. Its error
// is an ErrInvalid that names the file.
func ReadFile(ctx context.Context, path, source string) ([]blackboard.Entry, error) {
	d, err := file{path: path, source: source}.read(ctx, readOptions{})
	if err != nil {
		return nil, blackboard.ErrInvalid.With("cannot read %s: %v", path, withoutPath(err))
	}
	return slices.Collect(d.entries), nil
}

func (f file) read(ctx context.Context, o readOptions) (document, error) {
	content, err := loadContent(f.path, formatOf(f.source).content)
	if err != nil {
		return document{}, err
	}
	return parse(ctx, f.source, content, o)
}

// parse runs the reader for source's format, and returns a document whose entries
// a board will accept.
func parse(ctx context.Context, source, content string, o readOptions) (d document, err error) {
	defer recoverPanic(&err)
	longest := blackboard.Entry{Kind: blackboard.KindPassage, Source: source, Key: source + "#1000000000"}
	if longest.Validate() != nil {
		return d, errors.New("its path is not one line of UTF-8 within 1,000 bytes; rename it")
	}
	f := formatOf(source)
	d, err = f.read(ctx, input{source, content, f, o})
	if err == nil && len(d.chunks) == 0 && !f.records {
		err = errEmpty
	}
	d.source = source
	return d, err
}

// recoverPanic, when deferred, makes a parser's panic fail only its own file.
func recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the parser broke down on it: %v", cause)
	}
}

// maxTextBytes limits the text extracted from one file: a table repeats its header
// in every row, and a compressed file can hold far more than its size.
const maxTextBytes = 256 << 20

var errTooMuchText = fmt.Errorf("holds more than %d MiB of text; split it into several files", maxTextBytes>>20)

// A document is a parsed file. A reader returns either chunks or records.
type document struct {
	source, digest string // set by parse and upload.load, not by the reader

	unit     string // what the chunks' positions count; empty for lines
	text     string // what the passages were cut from; empty for rows and records
	chunks   []chunk
	rowBytes int                // of the chunks that addRow added
	records  []blackboard.Entry // complete entries, with their own keys

	leftOut    []string // notes on parts that were left out on purpose
	unreadable []string // notes on text that could not be read; each is a failure
}

// addRow appends a row unless it is blank, and enforces the size limits.
func (d *document) addRow(number int, text string) error {
	switch d.rowBytes += len(text); {
	case len(text) > blackboard.MaxEntryBytes:
		return fmt.Errorf("row %d holds more than %d MiB, the limit of an entry", number, blackboard.MaxEntryBytes>>20)
	case d.rowBytes > maxTextBytes:
		return errTooMuchText
	case len(d.chunks) == maxFileLines:
		return errTooLarge
	case strings.TrimSpace(text) != "":
		d.chunks = append(d.chunks, chunk{text: text, first: number, last: number})
	}
	return nil
}

func (d document) count() int { return len(d.records) + len(d.chunks) }

// entries iterates over the records or chunks. A chunk's entry is built on demand,
// with the key "<source>#<n>".
func (d document) entries(yield func(blackboard.Entry) bool) {
	for _, e := range d.records {
		if !yield(e) {
			return
		}
	}
	for i, c := range d.chunks {
		if !yield(blackboard.Entry{
			Kind: blackboard.KindPassage, Text: c.text, Title: c.title, Key: fmt.Sprintf("%s#%d", d.source, i+1),
			Source: d.source, Unit: d.unit, Line: c.first, EndLine: c.last,
		}) {
			return
		}
	}
}
