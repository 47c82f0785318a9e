package roles

import (
	"errors"
	"slices"

	"github.com/chilpan/chilpan/contextview"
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

// fit is [call.fit] for a call that has turns. They get the room that is left
// beside the instructions, pinned entries and inputs, less up to a quarter of it
// for history and hits. Only the newest turn may take that too.
func (t *transcript) fit(c call) (fitted, error) {
	c.transcript = nil
	bare, err := c.fit()
	if err != nil || len(t.turns) == 0 {
		return bare, err
	}
	for _, turn := range t.turns {
		for _, x := range turn.excerpts() {
			c.reading.items(x.entry)
		}
	}
	optional, inputs := tokensOf(c, bare.view)
	client, free := c.endpoint.client, bare.view.Shared
	newest := t.turns[len(t.turns)-1]
	least := t.show(newest, 0, client).tokens
	for room := max(free-min(optional, free/4), least); ; {
		f, err := t.replay(room, client).fit(c)
		overflow, ok := errors.AsType[*contextview.Overflow](err)
		switch {
		case !ok:
			return f, err
		case room > least: // as when a schema has grown by the results' ids
			room = max(room-max(overflow.Need-overflow.Room, 1), least)
		case overflow.Part == contextview.Inputs && overflow.Room >= max(leastInputs, inputs/3):
			return f, err // which has the inputs condensed
		default:
			return t.replay(0, client).fit(newest.asSources(c))
		}
	}
}

// asSources offers the turn's results to the view, for when there is no room for
// the turn itself.
func (turn toolTurn) asSources(c call) call {
	var results []contextview.Item
	for _, x := range turn.excerpts() {
		item := c.reading.items(x.entry)[0]
		item.Text, item.Score, item.Why = x.text, x.score, x.why+", with no room for its call"
		results = append(results, item)
	}
	c.view.Retrieved = append(results, c.view.Retrieved...)
	return c
}

// tokensOf returns what a view spends on history and hits, and on its entry and inputs.
func tokensOf(c call, v contextview.View) (optional, inputs int) {
	for _, p := range v.Included {
		is := func(item contextview.Item) bool { return item.ID == p.ID }
		switch {
		case p.Layer == contextview.Task, slices.ContainsFunc(c.view.Inputs, is):
			inputs += p.Tokens
		case !slices.ContainsFunc(c.view.Pinned, is):
			optional += p.Tokens
		}
	}
	return optional, inputs
}
