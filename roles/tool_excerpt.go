package roles

import (
	"fmt"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// leastExcerpt is the fewest tokens that an excerpt is cut to, marks included.
const leastExcerpt = 80

// An excerpt is an entry that a call returned, from some point on.
type excerpt struct {
	entry  bb.Entry
	from   int    // in bytes of its content
	text   string // from there, but no more than any view could hold
	more   bool   // the entry goes on after text
	tokens int    // of text, as shown
	score  float64
	why    string
}

func (j *job) excerpt(e bb.Entry, from int, why string) excerpt {
	counter := j.endpoint(j.role.model).client.Counter()
	text, rest := contextview.Cut(e.Content()[from:], j.role.budget, counter)
	x := excerpt{entry: e, from: from, text: text, more: rest != "", score: 1, why: why}
	x.tokens = counter.Count(x.line(text))
	return x
}

// line is written like a source, which text cannot forge and a model knows to cite.
func (x excerpt) line(text string) string {
	about := strings.Join(strings.Fields(contextview.Defuse(label(x.entry))), " ")
	if about != "" {
		about += " | "
	}
	return fmt.Sprintf("SOURCE: [%s] [%.2f] | %s%s", x.entry.ID, x.score, about, contextview.Quote(text))
}

// show returns as much as fits in limit tokens. If that is not all, it says so,
// and how to read on if there is a function for that.
func (x excerpt) show(limit int, reader string, counter *llm.Counter) (string, contextview.Placement) {
	placed := x.placement(x.why)
	if !x.more && x.tokens <= limit {
		placed.Tokens, placed.Cut = x.tokens, x.from > 0
		return x.line(x.text), placed
	}
	for room := limit; ; {
		start, _ := contextview.Cut(x.text, room, counter)
		line := x.line(start) + " " + prompt("tool-cut", map[string]any{"Reader": reader, "ID": x.entry.ID, "From": x.from + len(start)})
		if placed.Tokens, placed.Cut = counter.Count(line), true; placed.Tokens <= limit || start == "" {
			return line, placed
		}
		room = room * limit / placed.Tokens // by proportion, since quoting costs by the line
	}
}

func (x excerpt) placement(reason string) contextview.Placement {
	return contextview.Placement{ID: x.entry.ID.String(), Layer: toolLayer, Score: x.score, Reason: reason}
}
