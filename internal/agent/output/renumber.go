package output

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// A Renumbering gives a recorded reply the ids that the same entries have in a new request. It changes
// only what counts as a citation or stands alone as an id, since ordinary text has words such as "e4" too.
type Renumbering struct {
	// Ambiguous is set once a reply has cited an id that was not in the old request, and is in the new one.
	Ambiguous bool

	was, now []bb.EntryID
	terms    map[string]bool
	asked    bool
}

// NewRenumbering maps each of the ids was to the one in its place in now. The new request
// shows these entries, and may have asked for citations.
func NewRenumbering(was, now []bb.EntryID, shown []bb.Entry, asked bool) *Renumbering {
	return &Renumbering{was: was, now: now, terms: termsOf(shown), asked: asked}
}

var (
	// jsonPart matches a list of citations, and any other string.
	jsonPart = lazyregexp.New(`"cites"\s*:\s*\[(?:\s|,|"(?:[^"\\]|\\.)*")*\]|"(?:[^"\\]|\\.)*"`)
	// loneID matches a string that is one id, with the backslashes that it has in a query's SQL.
	loneID = lazyregexp.New(`\\?"e\d+\\?"|'e\d+'`)
	// idOrRange matches as [word] does, but in quotes too.
	idOrRange = lazyregexp.New(`\b` + idPattern + `(?:(?:(?: ?[-–—~] ?| to |\.\.+)[eE]|[-–])\d+\b)?`)
)

// Reply renumbers a reply, or the arguments of a tool call.
func (r *Renumbering) Reply(reply string) string {
	if slices.Equal(r.was, r.now) {
		return reply
	}
	data, err := llm.ExtractJSON(reply)
	if err != nil || data[0] != '{' {
		return r.text(reply)
	}
	at := strings.LastIndex(reply, string(data))
	if at < 0 { // it had line breaks in its strings, which data has escaped
		at, data = 0, []byte(reply)
	}
	renumbered := jsonPart.ReplaceAllStringFunc(string(data), func(part string) string {
		if strings.HasSuffix(part, "]") {
			return r.all(part)
		}
		return replaceBetween(part, loneID.FindAllStringIndex(part, -1), r.lone, r.text)
	})
	return r.text(reply[:at]) + renumbered + r.text(reply[at+len(data):])
}

// lone renumbers an id in quotes, unless the sources have it as a word of their own.
func (r *Renumbering) lone(quoted string) string {
	if name := strings.Trim(quoted, `\"'`); r.terms[name] || !slices.ContainsFunc(r.was, func(id bb.EntryID) bool { return id.String() == name }) {
		return quoted
	}
	return r.all(quoted)
}

// text renumbers the citations in a text. Those in the usual form count even in code.
func (r *Renumbering) text(text string) string {
	var spans [][]int
	for _, m := range citationsIn(text, r.was, func() map[string]bool { return r.terms }, r.asked) {
		spans = append(spans, []int{m.start, m.end})
	}
	return replaceBetween(text, spans, r.all, func(rest string) string {
		return replaceBetween(rest, citingTag.FindAllStringIndex(rest, -1), r.tag, r.usual)
	})
}

func (r *Renumbering) usual(text string) string {
	return prose.Citation.ReplaceAllStringFunc(text, r.all)
}

// tag renumbers a match of citingTag, which may be code.
func (r *Renumbering) tag(match string) string {
	at := citingTag.FindStringSubmatchIndex(match)
	if at == nil || at[2] < 0 {
		return r.usual(match)
	}
	return replaceBetween(match, [][]int{at[2:4]}, r.all, r.usual)
}

// all renumbers every id in a citation. It spells out a range, whose entries may no longer follow one another.
func (r *Renumbering) all(citation string) string {
	return idOrRange.ReplaceAllStringFunc(narrow(citation), func(found string) string {
		names, _, _ := readIDs(found, r.was)
		ids, ok := parseIDs(names)
		if !ok || len(ids) == 0 {
			return found
		}
		for i, id := range ids {
			if place := slices.Index(r.was, id); place >= 0 {
				names[i] = names[i][:1] + r.now[place].String()[1:]
			} else if slices.Contains(r.now, id) {
				r.Ambiguous = true
			}
		}
		return strings.Join(names, ", ")
	})
}

// replaceBetween edits the spans of a text with one function, and what lies around them with another.
func replaceBetween(text string, spans [][]int, inside, outside func(string) string) string {
	var edited strings.Builder
	done := 0
	for _, span := range spans {
		edited.WriteString(outside(text[done:span[0]]) + inside(text[span[0]:span[1]]))
		done = span[1]
	}
	return edited.String() + outside(text[done:])
}
