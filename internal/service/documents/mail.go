package documents

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/jhillyerd/enmime/v2"
	"github.com/jhillyerd/enmime/v2/mediatype"
	"golang.org/x/text/transform"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents/content"
	"github.com/chilpan/chilpan/internal/service/documents/html"
)

const (
	maxMailDepth = 10 // of mails attached within each other
	// maxMultiparts bounds the nesting within one mail, since each level scans all that it holds.
	maxMultiparts = 100
)

// parseMail tells the parser that every part is UTF-8, so that it leaves their bytes alone. It would
// otherwise guess at charsets.
func parseMail(raw []byte) (*enmime.Part, error) {
	boundaries := map[string]bool{}
	parseType := func(header string) (string, map[string]string, []string, error) {
		mediaType, params, invalid, err := mediatype.Parse(header)
		if err == nil && strings.HasPrefix(mediaType, "text/") {
			params["charset"] = "utf-8"
		}
		if boundaries[params["boundary"]] = true; len(boundaries) > maxMultiparts {
			err = fmt.Errorf("it has more than %d groups of parts", maxMultiparts)
		}
		return mediaType, params, invalid, err
	}
	return enmime.NewParser(enmime.DisableCharacterDetection(true), enmime.SetCustomParseMediaType(parseType)).ReadParts(bytes.NewReader(raw))
}

// decodeWords decodes a header's words such as =?utf-8?Q?caf=C3=A9?= in the charsets that a body may have.
func decodeWords(header string) (string, error) {
	decoder := mime.WordDecoder{CharsetReader: func(label string, r io.Reader) (io.Reader, error) {
		e, err := Encoding{}.orStated(label)
		return transform.NewReader(r, e.decoder()), err
	}}
	return decoder.DecodeHeader(latin1Word.ReplaceAllString(header, "=?windows-1252?"))
}

// latin1Word is a label that mail programs put on Windows' text, whose € package mime would lose.
var latin1Word = lazyregexp.New(`(?i)=\?iso-8859-1\?`)

// beforeHeaders is blank lines, and the line that opens a message in a mailbox.
var beforeHeaders = lazyregexp.New(`^\s*(From [^\n]*\n)?`)

var errEncryptedMail = errors.New("is encrypted or sealed; save a decrypted copy")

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
	root, err := parseMail(raw[len(beforeHeaders.Find(raw)):])
	if err != nil {
		return document{}, fmt.Errorf("is damaged, or is no e-mail: %.200s", err.Error())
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
			value, err = decodeWords(value)
		}
		if err != nil {
			return "", "", fmt.Errorf("its header %s: %w", name, err)
		}
		value = strings.Join(strings.Fields(clean(value)), " ")
		if name == "Subject" {
			subject = value
		}
		if value != "" {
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
	if p.ContentType == "" && p.Parent != nil && p.Parent.ContentType == "multipart/digest" {
		p.ContentType = "message/rfc822"
	}
	isText := slices.Contains([]string{"text/plain", "text/html", ""}, p.ContentType)
	switch {
	case p.ContentType == "multipart/encrypted", strings.HasSuffix(p.ContentType, "pkcs7-mime") && p.Parent == nil:
		return errEncryptedMail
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
	case strings.HasPrefix(text, "-----BEGIN PGP MESSAGE-----"):
		return errEncryptedMail
	case kind == htmlFile:
		page, err := html.Read(text)
		for _, s := range page.Segments {
			r.body = append(r.body, s.Blocks...)
		}
		return err
	case strings.EqualFold(params["format"], "flowed") && strings.EqualFold(params["delsp"], "yes"):
		text = unflow(text)
	}
	for _, b := range paragraphs(text) {
		r.body = append(r.body, content.Block{Text: b.in(text)})
	}
	return nil
}

// unflow joins the lines of flowed text. One that ends in a space was broken there, perhaps within a
// word, if the next is quoted as deeply.
func unflow(text string) string {
	var joined strings.Builder
	depth, open := 0, false
	for line := range strings.Lines(text) {
		rest := strings.TrimLeft(line, ">")
		quotes := len(line) - len(rest)
		if open && quotes == depth {
			line = strings.TrimPrefix(rest, " ")
		} else if open {
			joined.WriteByte('\n')
		}
		depth = quotes
		if open = line != "-- \n" && strings.HasSuffix(line, " \n"); open {
			line = strings.TrimSuffix(line, " \n")
		}
		joined.WriteString(line)
	}
	return joined.String()
}
