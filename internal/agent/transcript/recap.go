package transcript

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

// The tokens of one line of a recap.
const (
	leastLine   = 20  // still names the call
	retiredLine = 60  // the model has seen the rest
	earlierLine = 250 // the model has not
)

// A line is one call in a recap, with the start of its result.
type line struct {
	text     string
	tokens   int
	excerpts []Excerpt
}

func newLine(text string, limit int, counter *llm.Counter, excerpts ...Excerpt) line {
	start, rest := contextview.Cut(text, limit, counter)
	if start = strings.Join(strings.Fields(contextview.Defuse(start)), " "); rest != "" {
		start += "…"
	}
	return line{start, counter.Count("- " + start + "\n"), excerpts}
}

// callLine puts first what must survive a cut: the ids, and whether the call failed.
func callLine(title, remark string, limit int, counter *llm.Counter, excerpts ...Excerpt) line {
	var marks []string
	for _, x := range excerpts {
		if marks = append(marks, "["+x.Entry.ID.String()+"]"); slices.Contains(x.Entry.Tags, protocol.TagFailed) {
			marks = append(marks, "(failed)")
		}
	}
	if len(excerpts) > 0 {
		start, _ := contextview.Cut(excerpts[0].text(), 2*limit, counter)
		remark += " " + start
	}
	return newLine(strings.Join(marks, " ")+" "+title+" → "+remark, limit, counter, excerpts...)
}

// lastArguments has the arguments of each tool's last call that was given a line.
type lastArguments map[string]map[string]json.RawMessage

// title writes a call so that a cut keeps what tells it from others. The arguments that differ
// from the tool's last call come first, and the shorter before the longer.
func (last lastArguments) title(tool, arguments string) string {
	var values map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &values) == nil { // or else they are from a title that was cut
		var differing, same []string
		for name, value := range values {
			key, _ := plainjson.Marshal(name) // a string
			if member := string(key) + ":" + string(value); bytes.Equal(value, last[tool][name]) {
				same = append(same, member)
			} else {
				differing = append(differing, member)
			}
		}
		byLength := func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) }
		slices.SortFunc(differing, byLength)
		slices.SortFunc(same, byLength)
		last[tool], arguments = values, "{"+strings.Join(append(differing, same...), ",")+"}"
	}
	return protocol.CallTitle(tool, []byte(arguments))
}

func earlierLines(notes []bb.Entry, counter *llm.Counter) (lines []line) {
	last := lastArguments{}
	for _, e := range notes {
		tool, arguments, _ := strings.Cut(e.Title, " ")
		lines = append(lines, callLine(last.title(tool, arguments), "", earlierLine, counter, Excerpt{Entry: e, Score: 1}))
	}
	return lines
}

func (turn Turn) lines(last lastArguments, counter *llm.Counter) (lines []line) {
	if strings.TrimSpace(turn.Said) != "" {
		lines = append(lines, newLine(view.Prompt("tool-recap-said", turn.Said), retiredLine, counter))
	}
	for _, s := range turn.Steps {
		lines = append(lines, callLine(last.title(s.Call.Name, s.Call.Arguments), s.Remark, retiredLine, counter, s.Excerpts...))
	}
	return lines
}

// recap lists calls in at most room tokens. It shortens the longest lines first. If that is
// not enough it leaves out the middle of the list, and says which results those were.
// The first of the lines, as many as earlier says, are from earlier attempts.
func (p printer) recap(lines []line, earlier, room int) part {
	sizes := make([]int, len(lines))
	for i, l := range lines {
		sizes[i] = l.tokens
	}
	whole := 0 // the first line has no call before it to differ from, so it stays whole if there is room
	if len(lines) > 0 && sizes[0] <= room/10 {
		whole, sizes[0] = sizes[0], 0
	}
	for forLines := room; ; {
		share := max(view.FairShare(append(sizes, 0), forLines-whole), leastLine)
		shown := p.recapWith(lines, earlier, whole > 0, share, forLines)
		if shown.tokens <= room {
			return shown
		}
		forLines -= max(shown.tokens-room, room/50)
	}
}

// recapWith cuts each line to share tokens, and keeps from both ends as many as fit in room.
func (p printer) recapWith(lines []line, earlier int, firstWhole bool, share, room int) (shown part) {
	counter := p.client.Counter()
	texts := make([]string, len(lines)) // empty for those left out
	for n := range lines {
		i := n / 2
		if n%2 == 1 {
			i = len(lines) - 1 - i
		}
		l := lines[i]
		if l.tokens > share && (i > 0 || !firstWhole) {
			l = newLine(l.text, share-3, counter)
		}
		if room -= l.tokens; room < 0 {
			break
		}
		texts[i] = l.text
	}

	var (
		lists [2][]string // of earlier attempts, and of this one
		gap   struct {
			Lines       int
			First, Last bb.EntryID
		}
	)
	for i, l := range lines {
		list := &lists[min(max(i+1-earlier, 0), 1)]
		if texts[i] == "" {
			gap.Lines++
		} else {
			*list = append(*list, texts[i])
		}
		for _, x := range l.excerpts {
			if texts[i] != "" {
				placed := x.placement("listed in the recap of calls")
				placed.Cut, placed.Tokens = true, min(l.tokens, share)
				shown.included = append(shown.included, placed)
			} else if shown.omitted = append(shown.omitted, x.placement("no room in the recap of calls")); x.Entry.Kind == bb.KindToolResult {
				gap.First, gap.Last = cmp.Or(gap.First, x.Entry.ID), x.Entry.ID
			}
		}
		if texts[i] == "" && (i+1 == len(lines) || texts[i+1] != "") {
			*list = append(*list, view.Prompt("tool-recap-gap", gap))
		}
	}
	if gap.Lines < len(lines) {
		shown.text = "\n" + view.Prompt("tool-recap", map[string]any{"Earlier": lists[0], "Retired": lists[1], "Reader": p.reader})
		shown.tokens = counter.Count(shown.text)
	}
	return shown
}
