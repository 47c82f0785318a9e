package eval

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
)

// A catalogue finds what the labels of evidence point to.
type catalogue struct {
	path      string // of the entries, as the user named it
	originals []*original
	records   map[slot]*original
	documents map[string]*original // by source
	passages  map[*original][]chunk
}

func newCatalogue(path string, originals []*original) catalogue {
	c := catalogue{path, originals, map[slot]*original{}, map[string]*original{}, map[*original][]chunk{}}
	for _, o := range originals {
		if o.document {
			c.documents[o.Source], c.passages[o] = o, split(o, 0)
		} else {
			c.records[slotOf(o.Entry)] = o
		}
	}
	return c
}

var lineRange = regexp.MustCompile(`^(.+):(\d+)(?:-(\d+))?$`)

// find reads a label as a key, or else as lines of a document, or else as a
// quotation. Its error goes on from the label.
func (c catalogue) find(label string, reader bb.Reader) (span, error) {
	if o := cmp.Or(c.records[slot{reader.Scope, label}], c.records[slot{"", label}]); o != nil {
		if !access.Sees(reader, o.Entry) {
			return span{}, errors.New("is visible only to some roles, and recall is measured for none; remove its visible_to")
		}
		return o.whole(), nil
	}
	var (
		s   span
		err error
	)
	if m := lineRange.FindStringSubmatch(label); m != nil && c.document(m[1]) != nil {
		s, err = lines(c.document(m[1]), m[2], cmp.Or(m[3], m[2]))
	} else {
		s, err = c.quotation(label, reader)
	}
	if err == nil && s.of.document && !slices.ContainsFunc(c.passages[s.of], func(p chunk) bool { return p.holds(s) }) {
		err = errors.New("is only a heading or blank lines; label the text beneath")
	}
	return s, err
}

// document takes a path within the folder of entries, or one through it.
func (c catalogue) document(name string) *original {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	within, _ := filepath.Rel(c.path, name)
	if within == "." {
		within = filepath.Base(name)
	}
	return cmp.Or(c.documents[name], c.documents[filepath.ToSlash(within)])
}

func lines(o *original, from, to string) (span, error) {
	first, _ := strconv.Atoi(from) // too many digits give the largest int
	last, _ := strconv.Atoi(to)
	starts := o.lineStarts()
	if first < 1 || last < first || last >= len(starts) {
		return span{}, fmt.Errorf("is not a range of lines in %s, which has %d", o.Source, len(starts)-1)
	}
	return span{o, starts[first-1], starts[last]}, nil
}

// quotation finds the one place that has these words, however its lines are wrapped.
// Within records one word is no quotation, or a mistyped key could pass for one.
func (c catalogue) quotation(text string, reader bb.Reader) (span, error) {
	words := strings.Fields(regexp.QuoteMeta(text))
	pattern, err := regexp.Compile(strings.Join(words, `[\s\pZ]+`))
	if err != nil {
		return span{}, errors.New("is too long to be a quotation")
	}
	likeKey := len(words) == 1 && !strings.ContainsFunc(text, unspaced)
	var found []span
	for _, o := range c.originals {
		if access.Sees(reader, o.Entry) && (o.document || !likeKey) {
			for _, at := range pattern.FindAllStringIndex(o.Text, 2) {
				found = append(found, span{o, at[0], at[1]})
			}
		}
	}
	switch {
	case len(found) == 1:
		return found[0], nil
	case len(found) > 1:
		return span{}, fmt.Errorf("is in both %s and %s; quote more of it", found[0].place(), found[1].place())
	case len(c.documents) > 0:
		return span{}, fmt.Errorf("is not a key, and no file:line range or quotation of %s", c.path)
	}
	for slot := range c.records {
		if slot.key == text {
			return span{}, errors.New(`is in another scope; give the question a "scope" that sees it`)
		}
	}
	return span{}, fmt.Errorf("is not a key in %s, nor a quotation of it", c.path)
}

func (s span) place() string {
	if !s.of.document {
		return s.of.Key
	}
	return fmt.Sprintf("%s:%d", s.of.Source, 1+strings.Count(s.of.Text[:s.start], "\n"))
}
