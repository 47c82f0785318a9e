package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	toolLayer contextview.Layer = "tools"
	// leastInputs is the least room that inputs are condensed into for a tool turn's sake.
	leastInputs = 200
)

// A transcript is the tool turns so far. Like all else in a request, they are fitted anew each time.
type transcript struct {
	turns  []toolTurn
	reader string // the function that reads on in an entry, if the role has it
}

// A toolTurn is one reply that called tools, with all their results. It is shown
// or left out as one, since servers refuse a call or a result on its own.
type toolTurn struct {
	said  string // beside the calls
	steps []step
	after string // instructions that follow the results
}

// A step is one call and what came of it.
type step struct {
	call     llm.ToolCall
	remark   string // ours, such as why it was not run
	excerpts []excerpt
}

// fit is [gate.Call.Fit] for a call that has turns. They get the room that is left
// beside the instructions, pinned entries and inputs, less up to a quarter of it
// for history and hits. Only the newest turn may take that too.
func (t *transcript) fit(c gate.Call) (gate.Fitted, error) {
	c.Transcript = nil
	bare, err := c.Fit()
	if err != nil || len(t.turns) == 0 {
		return bare, err
	}
	for _, turn := range t.turns {
		for _, x := range turn.excerpts() {
			c.Candidates.Items(x.entry)
		}
	}
	optional, inputs := tokensOf(c, bare.View)
	client, free := c.Model.Client, bare.View.Shared
	newest := t.turns[len(t.turns)-1]
	least := t.show(newest, 0, client).tokens
	for room := max(free-min(optional, free/4), least); ; {
		f, err := t.showNewest(room, client).fit(c)
		overflow, ok := errors.AsType[*contextview.Overflow](err)
		switch {
		case !ok:
			return f, err
		case room > least: // as when a schema has grown by the results' ids
			room = max(room-max(overflow.Need-overflow.Room, 1), least)
		case overflow.Part == contextview.Inputs && overflow.Room >= max(leastInputs, inputs/3):
			return f, err // which has the inputs condensed
		default:
			return t.showNewest(0, client).fit(newest.asSources(c))
		}
	}
}

// asSources offers the turn's results to the view, for when there is no room for
// the turn itself.
func (turn toolTurn) asSources(c gate.Call) gate.Call {
	var results []contextview.Item
	for _, x := range turn.excerpts() {
		item := c.Candidates.Items(x.entry)[0]
		item.Text, item.Score, item.Why = x.text, x.score, x.why+", with no room for its call"
		results = append(results, item)
	}
	c.View.Retrieved = append(results, c.View.Retrieved...)
	return c
}

// tokensOf returns what a view spends on history and hits, and on its entry and inputs.
func tokensOf(c gate.Call, v contextview.View) (optional, inputs int) {
	for _, p := range v.Included {
		is := func(item contextview.Item) bool { return item.ID == p.ID }
		switch {
		case p.Layer == contextview.Task, slices.ContainsFunc(c.View.Inputs, is):
			inputs += p.Tokens
		case !slices.ContainsFunc(c.View.Pinned, is):
			optional += p.Tokens
		}
	}
	return optional, inputs
}

// shownTurns are tool turns as one request shows them.
type shownTurns struct {
	messages []llm.Message
	included []contextview.Placement
	omitted  []contextview.Placement
	tokens   int
}

// showNewest shows as many of the newest turns as fit in room. One that must be cut
// anyway leaves up to a third of the room to those before it.
func (t *transcript) showNewest(room int, client *llm.Client) shownTurns {
	wholes, older := make([]int, len(t.turns)), 0
	for i, turn := range t.turns {
		wholes[i] = turn.overhead(client)
		for _, x := range turn.excerpts() {
			wholes[i] += x.tokens
		}
		older += wholes[i]
	}
	var all shownTurns
	for i, turn := range slices.Backward(t.turns) {
		older -= wholes[i]
		limit := room
		if wholes[i] > room {
			limit -= min(older, room/3)
		}
		one := shownTurns{tokens: room + 1}
		if room > 0 {
			one = t.show(turn, limit, client)
		}
		if one.tokens > room {
			for _, x := range turn.excerpts() {
				all.omitted = append(all.omitted, x.placement("no room for its tool turn"))
			}
			room = 0
			continue
		}
		all.messages, all.included = append(one.messages, all.messages...), append(one.included, all.included...)
		all.tokens, room = all.tokens+one.tokens, room-one.tokens
	}
	return all
}

// show cuts a turn's longest results until it takes at most limit tokens, or each
// is as short as is still of use.
func (t *transcript) show(turn toolTurn, limit int, client *llm.Client) shownTurns {
	sizes := []int{0}
	for _, x := range turn.excerpts() {
		sizes = append(sizes, x.tokens)
	}
	share := view.FairShare(sizes, limit-turn.overhead(client))
	for {
		var r shownTurns
		r.messages = turn.messages(func(x excerpt) string {
			text, placed := x.fit(max(share, leastExcerpt), t.reader, client.Counter())
			r.included = append(r.included, placed)
			return text
		})
		if r.tokens = countMessages(r.messages, client); r.tokens <= limit || share <= leastExcerpt {
			return r
		}
		share -= (r.tokens-limit)/len(sizes) + 1
	}
}

// overhead is what a turn takes besides its excerpts.
func (turn toolTurn) overhead(client *llm.Client) int {
	return countMessages(turn.messages(func(excerpt) string { return "\n" }), client)
}

func countMessages(messages []llm.Message, client *llm.Client) int {
	return client.Count(llm.Request{Messages: messages}) - client.Count(llm.Request{})
}

func (turn toolTurn) excerpts() (all []excerpt) {
	for _, s := range turn.steps {
		all = append(all, s.excerpts...)
	}
	return all
}

func (turn toolTurn) messages(show func(excerpt) string) []llm.Message {
	messages := []llm.Message{{Role: "assistant", Content: turn.said}}
	for _, s := range turn.steps {
		var lines []string
		if s.remark != "" {
			lines = append(lines, s.remark)
		}
		for _, x := range s.excerpts {
			lines = append(lines, show(x))
		}
		messages[0].ToolCalls = append(messages[0].ToolCalls, s.call)
		messages = append(messages, llm.Message{Role: "tool", ToolCallID: s.call.ID, Content: strings.Join(lines, "\n")})
	}
	if turn.after != "" {
		messages = append(messages, llm.Message{Role: "user", Content: turn.after})
	}
	return messages
}

// fit fits the call with these turns after its view, and counts them as part
// of that view: for citations, checks and the receipt alike.
func (r shownTurns) fit(c gate.Call) (gate.Fitted, error) {
	c.Turns = slices.Concat(r.messages, c.Turns)
	if schema := c.Schema; schema != nil {
		c.Schema = func(v contextview.View) json.RawMessage {
			v.Included = slices.Concat(v.Included, r.included)
			return schema(v)
		}
	}
	f, err := c.Fit()
	if err != nil {
		return f, err
	}
	v := &f.View
	v.Included, v.Layers[toolLayer], v.Tokens = append(v.Included, r.included...), r.tokens, v.Tokens+r.tokens
	told := map[string]bool{}
	for _, p := range v.Included {
		told[p.ID] = true
	}
	v.Omitted = slices.DeleteFunc(slices.Concat(r.omitted, v.Omitted), func(p contextview.Placement) bool {
		again := told[p.ID]
		told[p.ID] = true
		return again
	})
	return f, nil
}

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
	counter := j.gate.Model(j.role.Model).Client.Counter()
	text, rest := contextview.Cut(e.Content()[from:], j.role.Budget, counter)
	x := excerpt{entry: e, from: from, text: text, more: rest != "", score: 1, why: why}
	x.tokens = counter.Count(x.line(text))
	return x
}

// line is written like a source, which text cannot forge and a model knows to cite.
func (x excerpt) line(text string) string {
	about := strings.Join(strings.Fields(contextview.Defuse(view.Label(x.entry))), " ")
	if about != "" {
		about += " | "
	}
	return fmt.Sprintf("SOURCE: [%s] [%.2f] | %s%s", x.entry.ID, x.score, about, contextview.Quote(text))
}

// fit returns as much as fits in limit tokens. If that is not all, it says so,
// and how to read on if there is a function for that.
func (x excerpt) fit(limit int, reader string, counter *llm.Counter) (string, contextview.Placement) {
	placed := x.placement(x.why)
	if !x.more && x.tokens <= limit {
		placed.Tokens, placed.Cut = x.tokens, x.from > 0
		return x.line(x.text), placed
	}
	for room := limit; ; {
		start, _ := contextview.Cut(x.text, room, counter)
		line := x.line(start) + " " + view.Prompt("tool-cut", map[string]any{"Reader": reader, "ID": x.entry.ID, "From": x.from + len(start)})
		if placed.Tokens, placed.Cut = counter.Count(line), true; placed.Tokens <= limit || start == "" {
			return line, placed
		}
		room = room * limit / placed.Tokens // by proportion, since quoting costs by the line
	}
}

func (x excerpt) placement(reason string) contextview.Placement {
	return contextview.Placement{ID: x.entry.ID.String(), Layer: toolLayer, Score: x.score, Reason: reason}
}
