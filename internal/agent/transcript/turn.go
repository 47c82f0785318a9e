package transcript

import (
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// leastExcerpt is the fewest tokens that an excerpt is cut to, marks included.
const leastExcerpt = 80

// A Turn is one reply that called tools, with all their results. It is shown
// or retired as one, since servers refuse a call or a result on its own.
type Turn struct {
	Said  string // beside the calls
	Steps []Step
	After string // instructions that follow the results
}

// A Step is one call and what came of it.
type Step struct {
	Call     llm.ToolCall
	Remark   string // ours, such as why it was not run
	Excerpts []Excerpt
}

// An Excerpt is an entry that a call returned, from some point on.
type Excerpt struct {
	Entry bb.Entry
	From  int // in bytes of its content
	Score float64
	Why   string
}

// A part is a turn or the recap, as a request shows it.
type part struct {
	messages []llm.Message // of a turn
	text     string        // of the recap
	included []contextview.Placement
	omitted  []contextview.Placement
	tokens   int
}

// A printer writes turns for one request.
type printer struct {
	client *llm.Client
	reader string // the function that reads on in an entry, if it is offered
}

// turn cuts a turn's longest results until it takes at most limit tokens, or each
// is as short as is still of use. Arguments are cut only if they would crowd out the results.
func (p printer) turn(turn Turn, limit int) part {
	if p.count(turn.messages(func(Excerpt) string { return "" }))+len(turn.Steps)*leastExcerpt > limit {
		turn = p.withShortArguments(turn)
	}
	sizes := []int{0}
	overhead := p.count(turn.messages(func(x Excerpt) string {
		_, placed := p.excerpt(x, max(limit, leastExcerpt))
		sizes = append(sizes, placed.Tokens)
		return "\n"
	}))
	share := max(limit, leastExcerpt)
	if sum(sizes) > limit-overhead {
		share = view.FairShare(sizes, limit-overhead)
	}
	for {
		var shown part
		shown.messages = turn.messages(func(x Excerpt) string {
			text, placed := p.excerpt(x, max(share, leastExcerpt))
			shown.included = append(shown.included, placed)
			return text
		})
		if shown.tokens = p.count(shown.messages); shown.tokens <= limit || share <= leastExcerpt {
			return shown
		}
		share = min(share, slices.Max(sizes)) - (shown.tokens-limit)/len(sizes) - 1
	}
}

// withShortArguments cuts each long string in a turn's calls, such as the text of a file to write.
func (p printer) withShortArguments(turn Turn) Turn {
	turn.Steps = slices.Clone(turn.Steps)
	for i, s := range turn.Steps {
		arguments, _ := tools.ParseArguments(s.Call.Arguments) // a step's are valid
		turn.Steps[i].Call.Arguments = string(arguments.MapStrings(func(text string) string {
			if start, rest := contextview.Cut(text, leastExcerpt, p.client.Counter()); rest != "" {
				return start + view.Prompt("tool-argument-cut", nil)
			}
			return text
		}).JSON())
	}
	return turn
}

func (p printer) count(messages []llm.Message) int {
	return p.client.Count(llm.Request{Messages: messages}) - p.client.Count(llm.Request{})
}

func sum(sizes []int) (total int) {
	for _, size := range sizes {
		total += size
	}
	return total
}

func (turn Turn) messages(show func(Excerpt) string) []llm.Message {
	messages := []llm.Message{{Role: "assistant", Content: turn.Said}}
	for _, s := range turn.Steps {
		var lines []string
		if s.Remark != "" {
			lines = append(lines, s.Remark)
		}
		for _, x := range s.Excerpts {
			lines = append(lines, show(x))
		}
		messages[0].ToolCalls = append(messages[0].ToolCalls, s.Call)
		messages = append(messages, llm.Message{Role: "tool", ToolCallID: s.Call.ID, Content: strings.Join(lines, "\n")})
	}
	if turn.After != "" {
		messages = append(messages, llm.Message{Role: "user", Content: turn.After})
	}
	return messages
}

// excerpt returns as much as fits in limit tokens. If that is not all, it says so, and how to
// read on. A failure keeps its end too, since that is where a program says what went wrong.
func (p printer) excerpt(x Excerpt, limit int) (string, contextview.Placement) {
	counter, whole, placed := p.client.Counter(), x.text(), x.placement(x.Why)
	for room := limit; ; {
		start, rest := contextview.Cut(whole, room, counter)
		text := x.source(start)
		if rest != "" {
			var end string
			if x.From == 0 && slices.Contains(x.Entry.Tags, protocol.TagFailed) {
				start, end = bothEnds(whole, len(start))
			}
			text = x.source(start) + "\n" + view.Prompt("tool-cut", map[string]any{"Reader": p.reader, "ID": x.Entry.ID, "From": x.From + len(start)})
			if end != "" {
				text += "\n" + contextview.Item{ID: placed.ID, Score: x.Score, Label: "its end", Text: end, Verbatim: true}.String() + escapeNote(end)
			}
		}
		if placed.Tokens, placed.Cut = counter.Count(text), x.From > 0 || rest != ""; placed.Tokens <= limit || start == "" {
			return text, placed
		}
		room = min(room, counter.Count(whole[:len(whole)-len(rest)])) * limit / placed.Tokens // by proportion, since quoting costs by the line
	}
}

// bothEnds returns whole lines from the start and the end of a text, about size bytes in all.
// If its lines are too long for that, it returns only the start.
func bothEnds(text string, size int) (start, end string) {
	start = text[:strings.LastIndexByte(text[:size/2], '\n')+1]
	if _, end, _ = strings.Cut(text[len(text)-size/2:], "\n"); start == "" || end == "" {
		return text[:size], ""
	}
	return start, end
}

func (x Excerpt) text() string { return x.Entry.Content()[x.From:] }

// source writes some of the text like any source, which text cannot forge and a model knows to cite.
func (x Excerpt) source(text string) string {
	item := view.ItemOf(x.Entry)
	item.Text, item.Score = text, x.Score
	return item.String() + escapeNote(text)
}

// escapeNote warns a model that may copy from a text, if the view adds a backslash to it.
func escapeNote(text string) string {
	if strings.Count(contextview.DefuseVerbatim(text), `\`) == strings.Count(text, `\`) {
		return ""
	}
	return "\n" + view.Prompt("tool-escaped", nil)
}

func (x Excerpt) placement(reason string) contextview.Placement {
	return contextview.Placement{ID: x.Entry.ID.String(), Layer: layer, Score: x.Score, Reason: reason}
}
