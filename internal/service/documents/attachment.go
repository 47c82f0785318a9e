package documents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/jhillyerd/enmime/v2"

	"github.com/chilpan/chilpan/internal/service/documents/content"
)

// extensions tell the format of an attachment whose name does not.
var extensions = map[string]string{
	"message/rfc822": ".eml", "text/html": ".html", "text/csv": ".csv", "text/calendar": ".ics", "application/pdf": ".pdf", "text/rtf": ".rtf",
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document":   ".docx",
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":         ".xlsx",
	"application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}

// readAttachments returns them as one document, and their names. A name says if it was not
// read, so that a model knows too.
func (r *mailReader) readAttachments(ctx context.Context) (all document, names []string, _ error) {
	size, uses := 0, map[string]int{}
	for i, p := range r.attachments {
		name := cmp.Or(p.FileName, fmt.Sprint(i+1))
		if extension := extensions[p.ContentType]; formatOf(name).extensions == "" && !strings.EqualFold(path.Ext(name), extension) {
			name += extension
		}
		d, err := r.readAttachment(ctx, p, name)
		if size += d.bytes(); size > content.MaxTextBytes || ctx.Err() != nil {
			return all, nil, cmp.Or(ctx.Err(), content.ErrTooMuchText)
		}
		name = shorten(clean(name))
		if uses[name]++; uses[name] > 1 {
			name += fmt.Sprintf(" (%d)", uses[name])
		}
		switch {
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
