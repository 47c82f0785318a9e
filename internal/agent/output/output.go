// Package output reads a model's reply, and validates what a role writes.
package output

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// maxListedIDs keeps a schema within the number of enum values that providers allow.
const maxListedIDs = 250

// Schema asks for the fields that the role needs and no others. It is put
// together as text, since a model writes the keys in the order that they stand.
// Listing the ids keeps a server that enforces schemas from inventing one.
func Schema(w team.Writes, citable []bb.EntryID) json.RawMessage {
	if w.Schema == nil {
		return json.RawMessage(replySchema(w, citable, ""))
	}
	return contract.Embed(w.Schema, func(data string) string { return replySchema(w, citable, data) })
}

func replySchema(w team.Writes, citable []bb.EntryID, data string) string {
	fields := [][2]string{{"text", `{"type":"string"}`}}
	if w.Keyed {
		fields = append(fields, [2]string{"key", `{"type":"string"}`})
	}
	if data != "" {
		fields = append(fields, [2]string{"data", data})
	}
	if w.Cite {
		id := `{"type":"string"}`
		if list, _ := json.Marshal(citable); len(citable) > 0 && len(citable) <= maxListedIDs {
			id = fmt.Sprintf(`{"type":"string","enum":%s}`, list)
		}
		fields = append(fields, [2]string{"cites", fmt.Sprintf(`{"type":"array","items":%s,"minItems":1}`, id)})
	}
	if w.Confidence {
		fields = append(fields, [2]string{"confidence", `{"type":"number"}`})
	}
	return ObjectSchema(
		[2]string{"entries", fmt.Sprintf(`{"type":"array","items":%s,"maxItems":%d}`, ObjectSchema(fields...), max(w.Many, 1))},
		[2]string{"cannot", `{"type":["string","null"]}`},
	)
}

// ObjectSchema is the schema of an object with exactly these fields.
func ObjectSchema(fields ...[2]string) string {
	var names, properties []string
	for _, field := range fields {
		names = append(names, `"`+field[0]+`"`)
		properties = append(properties, `"`+field[0]+`":`+field[1])
	}
	return fmt.Sprintf(`{"type":"object","properties":{%s},"required":[%s],"additionalProperties":false}`,
		strings.Join(properties, ","), strings.Join(names, ","))
}

// Parse reads the reply of a model that was shown these entries. Its errors are for
// the model to act on.
func Parse(w team.Writes, reply string, shown ...bb.Entry) (protocol.Outcome, error) {
	text := llm.StripReasoning(reply)
	if reason, escalates := cutCannot(text); escalates {
		return escalate(reason)
	}
	if !w.Structured() {
		lastParagraph := strings.TrimSpace(text[strings.LastIndex(text, "\n\n")+1:])
		if reason, escalates := cutCannot(lastParagraph); escalates && reason != "" && strings.Contains(lastParagraph, "CANNOT") { // it reasoned first
			return escalate(reason)
		}
		return protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: Clean(text, shown, w.Cite)}}}}, nil
	}

	var parsed struct {
		Entries []struct {
			Text       string          `json:"text"`
			Key        string          `json:"key"`
			Data       json.RawMessage `json:"data"`
			Cites      []string        `json:"cites"`
			Confidence *float64        `json:"confidence"`
		} `json:"entries"`
		Cannot string `json:"cannot"`
	}
	if err := DecodeJSON(reply, &parsed); err != nil {
		return protocol.Outcome{}, err
	}
	cannot, _ := cutCannot(strings.TrimSpace(parsed.Cannot))
	switch n := len(parsed.Entries); {
	case n == 0 && cannot != "":
		return protocol.Outcome{Cannot: cannot}, nil
	case parsed.Entries == nil:
		return protocol.Outcome{}, errors.New(`it has no "entries" list`)
	case w.Many == 0 && n != 1:
		return protocol.Outcome{}, fmt.Errorf("it has %d entries, and must have exactly one", n)
	}
	var outcome protocol.Outcome
	for i, p := range parsed.Entries {
		e := bb.Entry{Text: Clean(llm.StripReasoning(p.Text), shown, w.Cite), Confidence: p.Confidence}
		if reason, escalates := cutCannot(e.Text); escalates && len(parsed.Entries) == 1 {
			return escalate(cmp.Or(reason, cannot))
		} else if escalates {
			return protocol.Outcome{}, fmt.Errorf(`entry %d says CANNOT; leave it out, or give no entries and put the reason in "cannot"`, i+1)
		}
		if w.Schema != nil {
			e.Data = p.Data
		}
		if w.Keyed {
			e.Key = strings.TrimSpace(p.Key)
		}
		for _, cite := range p.Cites {
			ids, ok := listedIDs(cite, shown)
			if !ok {
				return protocol.Outcome{}, fmt.Errorf(`%.40q in "cites" is not the id of a source`, cite)
			}
			e.Cites = append(e.Cites, ids...)
		}
		outcome.Entries = append(outcome.Entries, bb.Write{Entry: e})
	}
	return outcome, nil
}

// Clean makes a model's text fit to store: our own instructions go, and citations take the usual form.
func Clean(text string, shown []bb.Entry, askedToCite bool) string {
	return RewriteCitations(view.WithoutEchoes(text, shown), shown, askedToCite)
}

func escalate(reason string) (protocol.Outcome, error) {
	if reason == "" {
		return protocol.Outcome{}, errors.New("CANNOT: must be followed by the reason")
	}
	return protocol.Outcome{Cannot: reason}, nil
}

// DecodeJSON finds the JSON in a reply, and words a wrong type as JSON would.
func DecodeJSON(reply string, into any) error {
	data, err := llm.ExtractJSON(reply)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return fmt.Errorf("it is a JSON %s, and must be an object", wrong.Value)
		}
		return fmt.Errorf("%q must not be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}

// Validate checks entries against the role's contract, whoever wrote them. It fills in
// their kind and visibility, and adds the marks in their text to their citations.
func Validate(w team.Writes, entries []bb.Write, citable []bb.EntryID) error {
	if w.Many > 0 && len(entries) > w.Many {
		return fmt.Errorf("it has %d entries, and may have at most %d", len(entries), w.Many)
	}
	shown := contract.Set(citable)
	for i := range entries {
		e := &entries[i].Entry
		if e.Kind == "" {
			e.Kind = w.Kind
		}
		if w.VisibleTo != nil {
			e.VisibleTo = w.VisibleTo
		}
		if err := validateEntry(w, e, shown); err != nil {
			if len(entries) == 1 {
				return err
			}
			err = fmt.Errorf("in entry %d, which starts %.40q, %w", i+1, e.Content(), err)
			if prose.CountWords(e.Text) < w.Words[0] { // a small model repeats a fragment unless it may drop it
				err = fmt.Errorf("%w; correct that entry or leave it out", err)
			}
			return err
		}
	}
	return nil
}

func validateEntry(w team.Writes, e *bb.Entry, shown map[bb.EntryID]bool) (err error) {
	if e.Cites, err = contract.Citations(*e); err != nil {
		return err
	}
	for _, id := range e.Cites {
		if !shown[id] {
			return fmt.Errorf("it cites %s, which is not one of the sources shown", id)
		}
	}
	return Check(w, *e)
}

// Check says how one entry falls short of what the role must write.
func Check(w team.Writes, e bb.Entry) error {
	if err := contract.Check(e, w.Contract(), w.Compiled); err != nil {
		return err
	}
	return e.Validate()
}

// minQuotedWords tells a quotation from a term that is merely put in quotes.
const minQuotedWords = 4

var (
	// CodeSpan matches code in Markdown, in which quotation marks and tags mean nothing.
	CodeSpan  = lazyregexp.New("(?s)```.*?```|`[^`\n]*`")
	quotation = lazyregexp.New(`(?:^|[^\pN"])"([^"\n]+)"|“([^“”\n]+)”|„([^“”\n]+)“|«([^»\n]+)»|「([^」\n]+)」`)
	// A quotation may skip words, or put some of its own in brackets.
	elision = lazyregexp.New(`\.\.\.|…|\[[^\]]*\]`)
)

// CheckQuotations refuses words in quotation marks that stand in none of the
// given entries. Case, spacing and punctuation may differ.
func CheckQuotations(text string, sources []bb.Entry) error {
	var haystack *string
	for _, match := range quotation.FindAllStringSubmatch(CodeSpan.ReplaceAllString(text, " "), -1) {
		for _, part := range elision.Split(strings.Join(match[1:], ""), -1) {
			if prose.CountWords(part) < minQuotedWords {
				continue
			}
			if haystack == nil {
				haystack = new(lettersOfAll(sources))
			}
			if !strings.Contains(*haystack, letters(part)) {
				return fmt.Errorf("the quotation %q is not in a source that it cites; quote exactly, or drop the quotation marks", view.Clip(strings.TrimSpace(part), 120))
			}
		}
	}
	return nil
}

func lettersOfAll(entries []bb.Entry) string {
	var all strings.Builder
	for _, e := range entries {
		all.WriteString(letters(e.Title+e.Content()) + " ")
	}
	return all.String()
}

func letters(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.N, unicode.M) {
			return unicode.ToLower(r)
		}
		return -1
	}, norm.NFKC.String(prose.Citation.ReplaceAllString(text, "")))
}
