package eval

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/documents"
)

// A question is one line of a questions file, with its evidence found.
type question struct {
	id       string // as given, or else its file and line
	text     string
	scope    string
	category string
	evidence []span
	answers  []string // any one is right
}

func (q *question) reader() bb.Reader { return bb.Reader{Scope: q.scope} }

func (q *question) goal() bb.Entry { return bb.Entry{Kind: bb.KindGoal, Text: q.text, Scope: q.scope} }

func readQuestions(path string, c catalogue) ([]*question, error) {
	text, err := documents.ReadText(path)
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

func parseQuestion(line string, c catalogue) (*question, error) {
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
		f.list("evidence", &labels), f.list("answer", &q.answers), f.list("answers", &q.answers),
	)
	switch {
	case err != nil:
		return nil, err
	case strings.TrimSpace(q.text) == "":
		return nil, errors.New(`the line has no "question"`)
	case len(labels) == 0:
		return nil, errors.New(`the line has no "evidence"; list entry keys, file:line ranges or quoted text`)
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

// fields are those of one JSON object. A number counts as its digits, since ids
// and answers often are numbers, and null as not there.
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

func scalar(raw json.RawMessage) (text string, ok bool) {
	if raw == nil || json.Unmarshal(raw, &text) == nil {
		return text, true
	}
	return string(raw), raw[0] != '[' && raw[0] != '{'
}
