package eval

import (
	"cmp"
	"encoding/json"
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
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/service/documents"
)

// A question is one line of a questions file, with its evidence labels resolved.
type question struct {
	id       string // as given, or else its file and line
	text     string
	turns    []turn // oldest first
	scope    string
	category string
	evidence []span   // a question has evidence, answers or both
	answers  []string // any one is right
}

func (q *question) reader() bb.Reader { return bb.Reader{Scope: q.scope} }

func (q *question) hasEvidence() bool { return len(q.evidence) > 0 }
func (q *question) hasAnswers() bool  { return len(q.answers) > 0 }

func withEvidence(questions []*question) []*question {
	return slices.DeleteFunc(slices.Clone(questions), func(q *question) bool { return !q.hasEvidence() })
}

func (q *question) goal() bb.Entry {
	goal := bb.Entry{Kind: bb.KindGoal, Text: q.text, Scope: q.scope}
	if len(q.turns) > 0 {
		goal.Scope = cmp.Or(q.scope, conversationScope)
	}
	return goal
}

func readQuestions(path string, c labelIndex) ([]*question, error) {
	text, err := documents.ReadText(path, documents.UTF8)
	if err != nil {
		return nil, fmt.Errorf("no questions: %w", err)
	}
	var questions []*question
	for i, line := range strings.Split(text, "\n") {
		if strings.TrimSpace(line) == "" {
			continue
		}
		place := fmt.Sprintf("%s:%d", path, i+1)
		q, err := parseQuestion(line, c)
		if err != nil {
			return nil, bb.ErrInvalid.With("%s: %v", place, err)
		}
		q.id = cmp.Or(q.id, place)
		questions = append(questions, q)
	}
	return questions, nil
}

func parseQuestion(line string, c labelIndex) (*question, error) {
	var f fields
	err := json.Unmarshal([]byte(line), &f)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("not valid JSON: %w; each line must hold one whole object", syntax)
	}
	if f == nil {
		return nil, errors.New(`not a JSON object, such as {"question": "...", "evidence": ["key"]}`)
	}
	q := &question{}
	var labels []string
	err = cmp.Or(
		f.one("question", &q.text), f.one("id", &q.id), f.one("scope", &q.scope), f.one("category", &q.category),
		f.list("evidence", &labels), f.list("answer", &q.answers), f.list("answers", &q.answers), f.turns(&q.turns),
	)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(q.text) == "":
		return nil, errors.New(`the line has no "question"`)
	case len(labels)+len(q.answers) == 0:
		return nil, errors.New(`the line has no "evidence" and no "answers"; give either, or both`)
	}
	for _, label := range labels {
		evidence, err := c.find(label, q.reader())
		if err != nil {
			return nil, fmt.Errorf("evidence %.80q %w", label, err)
		}
		if !slices.Contains(q.evidence, evidence) {
			q.evidence = append(q.evidence, evidence)
		}
	}
	return q, q.goal().Validate()
}

// fields are the fields of one JSON object. A number is read as a string, since ids and
// answers are often numbers. A null counts as a missing field.
type fields map[string]json.RawMessage

func (f fields) one(name string, into *string) error {
	var ok bool
	if *into, ok = scalar(f[name]); !ok {
		return fmt.Errorf("%q must be a string, not %.40s", name, f[name])
	}
	return nil
}

// list appends a field's values. One value counts as a list of one.
func (f fields) list(name string, into *[]string) error {
	var values []json.RawMessage
	if json.Unmarshal(f[name], &values) != nil {
		values = []json.RawMessage{f[name]}
	}
	for _, value := range values {
		text, ok := scalar(value)
		if !ok {
			return fmt.Errorf("%q must be a list of strings, not %.40s", name, f[name])
		}
		if strings.TrimSpace(text) != "" {
			*into = append(*into, text)
		}
	}
	return nil
}

func (f fields) turns(into *[]turn) error {
	var pairs []json.RawMessage
	if raw := f["turns"]; raw != nil && json.Unmarshal(raw, &pairs) != nil {
		return fmt.Errorf(`"turns" must be a list of pairs, as in [["user's text", "assistant's text"]], not %.40s`, raw)
	}
	for i, raw := range pairs {
		var pair []string
		if json.Unmarshal(raw, &pair) != nil || len(pair) != 2 {
			return fmt.Errorf(`turn %d of "turns" must be a pair of strings, as in ["user's text", "assistant's text"], not %.40s`, i+1, raw)
		}
		for j, speaker := range []string{"user", "assistant"} {
			pair[j] = withoutCitations(pair[j]) // their ids are those of another board
			if pair[j] == "" {
				return fmt.Errorf(`turn %d of "turns" has no text for the %s`, i+1, speaker)
			}
			if err := (bb.Entry{Kind: bb.KindGoal, Text: pair[j]}).Validate(); err != nil {
				return fmt.Errorf(`turn %d of "turns": %w`, i+1, err)
			}
		}
		*into = append(*into, turn{pair[0], pair[1]})
	}
	return nil
}

func scalar(raw json.RawMessage) (text string, ok bool) {
	if raw == nil || json.Unmarshal(raw, &text) == nil {
		return text, true
	}
	return string(raw), raw[0] != '[' && raw[0] != '{'
}

// A labelIndex resolves evidence labels to spans of text.
type labelIndex struct {
	path      string // of the entries, as the user named it
	texts     []*sourceText
	records   map[scopedKey]*sourceText
	documents map[string]*sourceText // by source
	passages  map[*sourceText][]chunk
}

func newLabelIndex(path string, texts []*sourceText) labelIndex {
	c := labelIndex{path, texts, map[scopedKey]*sourceText{}, map[string]*sourceText{}, map[*sourceText][]chunk{}}
	for _, o := range texts {
		if o.document {
			c.documents[o.Source], c.passages[o] = o, split(o, 0)
		} else {
			c.records[keyOf(o.Entry)] = o
		}
	}
	return c
}

var lineRange = lazyregexp.New(`^(.+):(\d+)(?:-(\d+))?$`)

// find reads a label as a key, or else as lines of a document, or else as a quotation. Its
// error is worded to follow the label in a sentence.
func (c labelIndex) find(label string, reader bb.Reader) (s span, err error) {
	if o := cmp.Or(c.records[scopedKey{reader.Scope, label}], c.records[scopedKey{"", label}]); o != nil {
		if !access.Sees(reader, o.Entry) {
			return span{}, errors.New("is visible only to some roles, and recall is measured for none; remove its visible_to")
		}
		return o.whole(), nil
	}
	if m := lineRange.FindStringSubmatch(label); m != nil && c.document(m[1]) != nil {
		s, err = lineSpan(c.document(m[1]), m[2], cmp.Or(m[3], m[2]))
	} else {
		s, err = c.quotation(label, reader)
	}
	if err == nil && s.of.document && !slices.ContainsFunc(c.passages[s.of], func(p chunk) bool { return p.holds(s) }) {
		err = errors.New("is only a heading or blank lines; label the text beneath")
	}
	return s, err
}

// document looks a file up by its path, with or without the entries folder in front.
func (c labelIndex) document(name string) *sourceText {
	name = path.Clean(strings.ReplaceAll(name, `\`, "/"))
	within, _ := filepath.Rel(c.path, name)
	if within == "." {
		within = filepath.Base(name)
	}
	return cmp.Or(c.documents[name], c.documents[filepath.ToSlash(within)])
}

func lineSpan(o *sourceText, from, to string) (span, error) {
	first, _ := strconv.Atoi(from) // too many digits give the largest int
	last, _ := strconv.Atoi(to)
	starts := o.lineStarts()
	if first < 1 || last < first || last >= len(starts) {
		return span{}, fmt.Errorf("is not a range of lines in %s, which has %d", o.Source, len(starts)-1)
	}
	return span{o, starts[first-1], starts[last]}, nil
}

// quotation finds the one place that has these words, however its lines are wrapped. A single
// word is not looked for in records, or a mistyped key could pass for a quotation.
func (c labelIndex) quotation(text string, reader bb.Reader) (span, error) {
	words := strings.Fields(regexp.QuoteMeta(text))
	pattern, err := regexp.Compile(strings.Join(words, `[\s\pZ]+`))
	if err != nil {
		return span{}, errors.New("is too long to be a quotation")
	}
	likeKey := len(words) == 1 && !strings.ContainsFunc(text, unspaced)
	var found []span
	for _, o := range c.texts {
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
		return span{}, fmt.Errorf("is in both %s and %s; quote more of it", found[0].location(), found[1].location())
	case len(c.documents) > 0:
		return span{}, fmt.Errorf("is not a key, and no file:line range or quotation of %s", c.path)
	}
	for id := range c.records {
		if id.key == text {
			return span{}, errors.New(`is in another scope; give the question a "scope" that sees it`)
		}
	}
	return span{}, fmt.Errorf("is not a key in %s, nor a quotation of it", c.path)
}

func (s span) location() string {
	if !s.of.document {
		return s.of.Key
	}
	return fmt.Sprintf("%s:%d", s.of.Source, 1+strings.Count(s.of.Text[:s.start], "\n"))
}
