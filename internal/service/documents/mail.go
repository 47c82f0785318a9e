package documents

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"mime"
	"net/mail"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
	"golang.org/x/net/html/charset"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents/content"
	"github.com/chilpan/chilpan/internal/service/documents/html"
)

// maxMailDepth is how many mails may be attached within each other.
const maxMailDepth = 10

// mailParser is told that every part is UTF-8, so that it leaves their bytes alone. It would
// otherwise guess at charsets.
var mailParser = enmime.NewParser(
	enmime.DisableCharacterDetection(true),
	enmime.SetCustomParseMediaType(func(header string) (string, map[string]string, []string, error) {
		mediaType, params, invalid, err := mediatype.Parse(header)
		if err == nil && strings.HasPrefix(mediaType, "text/") {
			params["charset"] = "utf-8"
		}
		return mediaType, params, invalid, err
	}),
)

var encodedWords = mime.WordDecoder{CharsetReader: charset.NewReaderLabel}

// beforeHeaders is blank lines, and the line that opens a message in a mailbox.
var beforeHeaders = regexp.MustCompile(`^\s*(From [^\n]*\n)?`)

// A mailReader collects the parts of one message.
type mailReader struct {
	input
	body        []content.Block
	attachments []*enmime.Part
}

// readMail cites the message by paragraph, of which its headers are the first, and an attachment
// as its own format is cited.
func readMail(ctx context.Context, in input) (document, error) {
	raw := withoutBOM([]byte(in.content), transform.Nop)
	if !bytes.Contains(raw, []byte("\n")) {
		raw = []byte(normalize(string(raw)))
	}
	root, err := mailParser.ReadParts(bytes.NewReader(raw[len(beforeHeaders.Find(raw)):]))
	if err != nil {
		return document{}, fmt.Errorf("is damaged, or is no e-mail: %.200v", err)
	}
	r := mailReader{input: in}
	headers, subject, err := r.headers(root)
	if err = cmp.Or(err, r.visit(root)); err != nil {
		return document{}, err
	}
	attached, names, err := r.readAttachments(ctx)
	if err != nil {
		return document{}, err
	}
	if len(names) > 0 {
		headers += "Attachments: " + strings.Join(names, ", ")
	}

	var b content.Builder
	b.Start(content.Segment{Unit: blackboard.UnitParagraph, Titles: []string{subject}})
	for i, block := range slices.Concat([]content.Block{{Text: headers}}, r.body) {
		block.First, block.Last = i+1, i+1
		b.Add(block)
	}
	d, err := in.cutter.cut(b.Document, b.Err)
	attached.texts, attached.chunks = append(d.texts, attached.texts...), append(d.chunks, attached.chunks...)
	return attached, cmp.Or(err, checkSecretText(d.text()))
}

// headers returns the lines that a mail program shows above a message.
func (r *mailReader) headers(root *enmime.Part) (lines, subject string, _ error) {
	encoding, _ := r.encoding.orStated(paramsOf(root)["charset"]) // for bytes that are not escaped; visit reports the error
	for _, name := range []string{"From", "To", "Cc", "Date", "Subject"} {
		value := strings.Join(root.Header.Values(name), ", ")
		var err error
		if !utf8.ValidString(value) {
			value, err = encoding.decode([]byte(value))
		}
		if err == nil {
			value, err = encodedWords.DecodeHeader(value)
		}
		if err != nil {
			return "", "", fmt.Errorf("its header %s: %w", name, err)
		}
		value = strings.Join(strings.Fields(clean(value)), " ")
		if date, err := mail.ParseDate(value); name == "Date" && err == nil {
			value = date.Format("Monday 2006-01-02 15:04 -0700")
		}
		if subject = value; value != "" {
			lines += name + ": " + value + "\n"
		}
	}
	if lines == "" && root.Header.Get("Content-Type") == "" {
		return "", "", errors.New("has no sender, subject or other header, so it is no e-mail")
	}
	return lines, subject, nil
}

func paramsOf(p *enmime.Part) map[string]string {
	_, params, _, _ := mediatype.Parse(p.Header.Get("Content-Type")) // the parser has accepted it
	return params
}

// visit adds a part to the body or to the attachments.
func (r *mailReader) visit(p *enmime.Part) error {
	for _, problem := range p.Errors {
		if problem.Severe || slices.Contains([]string{enmime.ErrorMissingBoundary, enmime.ErrorContentEncoding}, problem.Name) {
			return fmt.Errorf("is damaged or cut short: %s: %.200s", problem.Name, problem.Detail)
		}
	}
	isText := slices.Contains([]string{"text/plain", "text/html", ""}, p.ContentType)
	switch {
	case p.ContentType == "multipart/encrypted", strings.HasSuffix(p.ContentType, "pkcs7-mime"):
		return errors.New("is encrypted or sealed; save a decrypted copy")
	case p.ContentType == "multipart/alternative":
		return r.visitAlternatives(p)
	case strings.HasPrefix(p.ContentType, "multipart/"):
		for child := p.FirstChild; child != nil; child = child.NextSibling {
			if err := r.visit(child); err != nil {
				return err
			}
		}
	case isText && p.FileName == "" && p.Disposition != "attachment":
		return r.addBody(p)
	default:
		r.attachments = append(r.attachments, p)
	}
	return nil
}

// visitAlternatives takes the last form that has text, as a mail program does. That is the HTML,
// which alone keeps a table's columns and shows what is struck out.
func (r *mailReader) visitAlternatives(p *enmime.Part) error {
	before := len(r.body)
	for child := p.FirstChild; child != nil; child = child.NextSibling {
		earlier := len(r.body)
		if err := r.visit(child); err != nil {
			return err
		}
		if len(r.body) > earlier {
			r.body = slices.Delete(r.body, before, earlier)
		}
	}
	return nil
}

func (r *mailReader) addBody(p *enmime.Part) error {
	params, kind := paramsOf(p), textFile
	if p.ContentType == "text/html" {
		kind = htmlFile
	}
	encoding, err := r.encoding.orStated(params["charset"])
	if err != nil {
		return err
	}
	text, err := textOf(p.Content, kind, encoding)
	switch {
	case errors.Is(err, content.ErrEmpty):
		return nil
	case err != nil:
		return fmt.Errorf("its body: %w", err)
	case kind == htmlFile:
		page, err := html.Read(text)
		for _, s := range page.Segments {
			r.body = append(r.body, s.Blocks...)
		}
		if errors.Is(err, content.ErrEmpty) {
			return nil
		}
		return err
	case strings.EqualFold(params["format"], "flowed") && strings.EqualFold(params["delsp"], "yes"):
		text = strings.ReplaceAll(text, " \n", "") // the line was broken there, perhaps within a word
	}
	for _, b := range paragraphs(text) {
		r.body = append(r.body, content.Block{Text: b.in(text)})
	}
	return nil
}

// extensions name the attachments that come with no file name.
var extensions = map[string]string{
	"message/rfc822": ".eml", "text/html": ".html", "text/csv": ".csv", "text/calendar": ".ics", "application/pdf": ".pdf", "text/rtf": ".rtf",
}

// readAttachments returns them as one document, and their names. A name says if it was not
// read, so that a model knows too.
func (r *mailReader) readAttachments(ctx context.Context) (all document, names []string, _ error) {
	size := 0
	for i, p := range r.attachments {
		name := cmp.Or(p.FileName, fmt.Sprint(i+1))
		if path.Ext(name) == "" {
			name += extensions[p.ContentType]
		}
		d, err := r.readAttachment(ctx, p, name)
		if size += d.bytes(); size > content.MaxTextBytes || ctx.Err() != nil {
			return all, nil, cmp.Or(ctx.Err(), content.ErrTooMuchText)
		}
		switch name = shorten(clean(name)); {
		case err == nil:
			names = append(names, name)
			all.attach(name, d)
		case slices.ContainsFunc([]error{errBinary, errSecret, errUnsupported, content.ErrEmpty}, func(is error) bool { return errors.Is(err, is) }):
			names, all.leftOut = append(names, name+" (not read)"), append(all.leftOut, fmt.Sprintf("attachment %s: %v", name, err))
		default:
			names, all.unreadable = append(names, name+" (not read)"), append(all.unreadable, fmt.Sprintf("attachment %s: %v", name, err))
		}
	}
	return all, names, nil
}

func (r *mailReader) readAttachment(ctx context.Context, p *enmime.Part, name string) (d document, err error) {
	defer recoverPanic(&err)
	in := r.input
	if in.depth++; in.depth > maxMailDepth {
		return d, fmt.Errorf("is attached more than %d deep", maxMailDepth)
	}
	if in.format = formatOf(name); in.format.records { // whoever sent it must not set a kind, scope or key
		in.format = unknownFormat
	}
	if strings.HasPrefix(p.ContentType, "image/") && in.format.extensions == "" {
		return d, errBinary
	}
	encoding, err := r.encoding.orStated(paramsOf(p)["charset"])
	if err == nil {
		in.content, err = in.format.load(name, encoding, func() ([]byte, error) { return p.Content, nil })
	}
	if err == nil {
		d, err = in.format.read(ctx, in)
	}
	for _, c := range d.chunks {
		if c.row && in.format.rows { // a mail is one item, with all that it holds
			d.texts = append(d.texts, c.text)
		}
	}
	return d, cmp.Or(err, d.check(in.format))
}

// attach appends a file that is within d's.
func (d *document) attach(name string, inner document) {
	part := "attachment " + name
	d.texts = append(append(d.texts, "Attachment "+name+":"), inner.texts...)
	for _, c := range inner.chunks {
		c.part, c.title = strings.TrimSpace(fmt.Sprintf("%.250s", part+" "+c.part)), joinTitles(name, c.title)
		d.chunks = append(d.chunks, c)
	}
	for _, note := range inner.leftOut {
		d.leftOut = append(d.leftOut, part+": "+note)
	}
	for _, note := range inner.unreadable {
		d.unreadable = append(d.unreadable, part+": "+note)
	}
}
