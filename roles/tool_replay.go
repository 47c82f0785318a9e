package roles

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A replay is turns as one request shows them.
type replay struct {
	messages []llm.Message
	included []contextview.Placement
	omitted  []contextview.Placement
	tokens   int
}

// replay shows as many of the newest turns as fit in room. One that must be cut
// anyway leaves up to a third of the room to those before it.
func (t *transcript) replay(room int, client *llm.Client) replay {
	wholes, older := make([]int, len(t.turns)), 0
	for i, turn := range t.turns {
		wholes[i] = turn.overhead(client)
		for _, x := range turn.excerpts() {
			wholes[i] += x.tokens
		}
		older += wholes[i]
	}
	var all replay
	for i, turn := range slices.Backward(t.turns) {
		older -= wholes[i]
		limit := room
		if wholes[i] > room {
			limit -= min(older, room/3)
		}
		one := replay{tokens: room + 1}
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
func (t *transcript) show(turn toolTurn, limit int, client *llm.Client) replay {
	sizes := []int{0}
	for _, x := range turn.excerpts() {
		sizes = append(sizes, x.tokens)
	}
	share := evenShare(sizes, limit-turn.overhead(client))
	for {
		var r replay
		r.messages = turn.messages(func(x excerpt) string {
			text, placed := x.show(max(share, leastExcerpt), t.reader, client.Counter())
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

// fit fits the call with the replay after its view, and counts the replay as part
// of that view: for citations, checks and the receipt alike.
func (r replay) fit(c call) (fitted, error) {
	c.turns = slices.Concat(r.messages, c.turns)
	if schema := c.schema; schema != nil {
		c.schema = func(v contextview.View) json.RawMessage {
			v.Included = slices.Concat(v.Included, r.included)
			return schema(v)
		}
	}
	f, err := c.fit()
	if err != nil {
		return f, err
	}
	v := &f.view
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
