package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
	"github.com/chilpan/chilpan/internal/service/documents/html"
	"github.com/chilpan/chilpan/internal/service/documents/office"
	"github.com/chilpan/chilpan/internal/service/documents/pdf"
	"github.com/chilpan/chilpan/internal/service/documents/sheet"
)

// formats is the only place that maps an extension to behaviour. A new row and
// its reader work for [Import], [Sync], [FindItems] and attachments alike.
var formats []format

func init() { // a mail's reader refers back to the table
	formats = []format{
		{extensions: ".txt .text .rst .adoc", read: readProse, split: cutter.plain},
		{extensions: ".md .markdown .mdx", read: readMarkdown, split: cutter.markdown},
		{extensions: ".html .htm .xhtml", read: reader(html.Read), content: htmlFile},
		{extensions: ".docx .docm .dotx", read: reader(office.ReadWord), content: binaryFile},
		{extensions: ".pptx .pptm .ppsx", read: reader(office.ReadSlides), content: binaryFile},
		{extensions: ".xlsx .xlsm .xltx", read: readWorkbook, content: binaryFile, rows: true},
		{extensions: ".pdf", read: slowReader(pdf.Read), content: binaryFile},
		{extensions: ".eml .mht .mhtml", read: readMail, content: binaryFile},
		{extensions: ".ipynb", read: reader(readNotebook), content: utf8File},
		{extensions: ".csv .tsv", read: rowReader(sheet.ReadCSV), rows: true},
		{extensions: ".json", read: rowReader(readJSON), rows: true},
		{extensions: ".jsonl .ndjson", read: readJSONLines, records: true, items: (*Items).readLines},
		{extensions: ".diff .patch", read: readProse, split: cutter.plain, content: textOrBinary, items: (*Items).readDiff},

		codeFormat(".go", goSyntax),
		codeFormat(".py .pyi", pythonSyntax),
		codeFormat(".rs", rustSyntax),
		codeFormat(".js .jsx .mjs .cjs .ts .tsx .mts .cts", scriptSyntax),
		codeFormat(".c .h .cc .cpp .cxx .hh .hpp .cs .java .kt .kts .scala .swift .php .dart", cSyntax),

		{extensions: ".rtf", refusal: errRTF},
		{extensions: ".doc", refusal: unsupported("in Word's old format, DOC", ".docx")},
		{extensions: ".xls .xlsb", refusal: unsupported("in a binary format of Excel, XLS or XLSB", ".xlsx")},
		{extensions: ".ppt .pps", refusal: unsupported("in PowerPoint's old format, PPT", ".pptx")},
		{extensions: ".odt .fodt", refusal: unsupported("an OpenDocument text, ODT", ".docx")},
		{extensions: ".ods .fods", refusal: unsupported("an OpenDocument spreadsheet, ODS", ".xlsx")},
		{extensions: ".odp .fodp", refusal: unsupported("an OpenDocument presentation, ODP", ".pptx")},
		{extensions: ".pages .numbers", refusal: unsupported("a file of Apple's Pages or Numbers", ".docx or .xlsx")},
		{extensions: ".hwp .hwpx", refusal: unsupported("a Hangul document, HWP", ".docx or .pdf")},
		{extensions: ".epub", refusal: unsupported("an EPUB book", ".pdf or .html")},
		{extensions: ".msg .pst .ost", refusal: unsupported("in a format of Outlook, MSG or PST", ".eml, one file for each message")},
		{extensions: ".mbox .emlx", refusal: unsupported("a mailbox, MBOX or EMLX", ".eml, one file for each message")},
	}
}

var (
	errUnsupported = errors.New("which Chilpan cannot read")
	errRTF         = unsupported("Rich Text, RTF", ".docx")
)

func unsupported(what, instead string) error {
	return fmt.Errorf("is %s, %w; save it as %s", what, errUnsupported, instead)
}

func codeFormat(extensions string, s syntax) format {
	return format{extensions: extensions, read: readProse, split: s.cut, content: textOrBinary}
}

func reader(read func(string) (content.Document, error)) func(context.Context, input) (document, error) {
	return func(_ context.Context, in input) (document, error) { return in.cutter.cut(read(in.content)) }
}

func slowReader(read func(context.Context, string) (content.Document, error)) func(context.Context, input) (document, error) {
	return func(ctx context.Context, in input) (document, error) { return in.cutter.cut(read(ctx, in.content)) }
}

func rowReader(read func(string, content.RowFunc) (content.Document, error)) func(context.Context, input) (document, error) {
	return func(_ context.Context, in input) (document, error) { return in.cutter.cut(read(in.content, in.onRow)) }
}

func readWorkbook(ctx context.Context, in input) (document, error) {
	return in.cutter.cut(sheet.ReadXLSX(ctx, in.content, in.onRow))
}

// unknownFormat reads every other file.
var unknownFormat = format{read: readProse, split: cutter.plain, content: textOrBinary}

// A format says how to read one type of file, or why it is refused.
type format struct {
	extensions string // in lower case, separated by spaces
	read       func(context.Context, input) (document, error)
	content    contentType
	refusal    error

	rows    bool // read may return rows, so the file must be read to count its items
	records bool // read returns records, whose keys are not tied to the file

	split func(c cutter, text string) []chunk  // for readProse and Split
	items func(*Items, file) (itemList, error) // replaces read for --each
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
	cutter  cutter
	readOptions
}

// readOptions are the settings of a command that affect how files are read.
type readOptions struct {
	encoding Encoding
	scope    string // if set, the scope of every record
	syncing  bool   // for Sync: a record with no source cites its line, and playbooks are refused
	depth    int    // of an attachment within mails

	onRow content.RowFunc // for --each
}

// ReadFile returns what the file at path holds, under the name source. Its error
// is an ErrInvalid that names the file.
func ReadFile(ctx context.Context, path, source string, encoding Encoding) ([]blackboard.Entry, error) {
	d, err := file{path: path, source: source}.read(ctx, readOptions{encoding: encoding})
	if err != nil {
		return nil, blackboard.ErrInvalid.With("cannot read %s: %v", path, withoutPath(err))
	}
	return slices.Collect(d.entries), nil
}

func (f file) read(ctx context.Context, o readOptions) (document, error) {
	content, err := f.load(o.encoding)
	if err != nil {
		return document{}, err
	}
	return parse(ctx, f.source, content, earlier{}, o)
}

// parse runs the reader for source's format, and returns a document whose entries
// a board will accept.
func parse(ctx context.Context, source, content string, before earlier, o readOptions) (d document, err error) {
	defer recoverPanic(&err)
	longest := blackboard.Entry{Kind: blackboard.KindPassage, Source: source, Key: numberedKey(source, maxKeyNumber)}
	if longest.Validate() != nil {
		return d, errors.New("its path is not one line of UTF-8 within 1,000 bytes; rename it")
	}
	f := formatOf(source)
	d, err = f.read(ctx, input{source, content, f, cutter{size: chunkBytes, earlier: before}, o})
	d.source = source
	return d, cmp.Or(err, d.check(f))
}

// recoverPanic, when deferred, makes a parser's panic fail only its own file.
func recoverPanic(err *error) {
	if cause := recover(); cause != nil {
		*err = fmt.Errorf("the parser broke down on it: %v", cause)
	}
}
