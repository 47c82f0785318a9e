// Package transcript fits a task's tool turns into its requests.
//
// Providers cache a prompt by how it starts, so a request is the last one with the new turn
// at its end, for as long as that fits. Then a large block of old turns is retired at once,
// into a recap that lists their calls.
package transcript

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	layer contextview.Layer = protocol.LayerTools
	// leastInputs is the least room that inputs are condensed into for a tool turn's sake.
	leastInputs = 200
	// leastForReader is the least free room in which a function to read results is worth its own tokens.
	leastForReader = 400
)

// A Transcript is the tool turns of one attempt.
type Transcript struct {
	counter *llm.Counter
	reader  llm.Tool
	last    lastArguments
	turns   []Turn
	lines   []line // of the recap, were every turn retired
	starts  []int  // where each turn's are among them
	earlier int    // how many of them, at the start, are calls of earlier attempts

	sent   layout // of the request that the newest turn answered
	fitted layout // of the last request that was fitted
}

// A layout is how one request shows the transcript.
type layout struct {
	view       *contextview.View
	candidates *view.Candidates // what the view was derived from
	output     string           // and for which instructions

	recap    part
	retired  int    // turns
	turns    []part // the rest
	readable bool   // something is retired or cut, so the reader is offered
}

// New returns an empty transcript. The reader is the function that reads an entry. Unless
// a call has it among its tools, it is offered only once there is something to read.
func New(reader llm.Tool, counter *llm.Counter) *Transcript {
	return &Transcript{counter: counter, reader: reader, last: lastArguments{}}
}

// Add appends the turn that answered the last request that was fitted.
func (t *Transcript) Add(turn Turn) {
	t.sent, t.turns, t.starts = t.fitted, append(t.turns, turn), append(t.starts, len(t.lines)-t.earlier)
	t.lines = append(t.lines, turn.lines(t.last, t.counter)...)
}

// SetEarlier has the recap start with the calls of earlier attempts. Call it once, before any request is fitted.
func (t *Transcript) SetEarlier(notes []bb.Entry) {
	t.lines, t.earlier = append(earlierLines(notes, t.counter), t.lines...), len(notes)
}

// Grows reports whether the call can be sent as the last request with more at its end.
func (t *Transcript) Grows(c gate.Call) bool {
	_, ok := t.extend(c, t.grown(c))
	return ok
}

// Fit is [gate.Call.Fit] for a call that has turns.
func (t *Transcript) Fit(c gate.Call) (gate.Fitted, error) {
	for _, l := range t.lines {
		for _, x := range l.excerpts {
			c.Candidates.Items(x.Entry)
		}
	}
	l := t.grown(c)
	if f, ok := t.extend(c, l); ok {
		return f, nil
	}
	l.view = nil
	return t.rearrange(c, l)
}

// grown is the last request's layout, with the turns since then whole. A huge turn is cut to twice
// the budget, which still cannot fit and saves counting the rest.
func (t *Transcript) grown(c gate.Call) layout {
	l := t.sent
	for _, turn := range t.turns[l.retired+len(l.turns):] {
		l.turns = append(slices.Clip(l.turns), t.printer(c, l).turn(turn, 2*c.View.Budget))
	}
	return l
}

func (t *Transcript) extend(c gate.Call, l layout) (gate.Fitted, bool) {
	if l.view == nil || l.candidates != c.Candidates || l.output != c.View.Output {
		return gate.Fitted{}, false
	}
	f, err := t.fit(c, l)
	return f, err == nil
}

// rearrange derives the view anew, and retires turns if they do not fit beside it.
//
// Of the room that instructions, pinned entries and inputs leave, history and hits may take two
// thirds at first, and later a quarter. Only the newest turn may take that too.
func (t *Transcript) rearrange(c gate.Call, l layout) (gate.Fitted, error) {
	c.Transcript = nil
	bare, err := c.Fit()
	if err != nil {
		return bare, err
	}
	free, share := bare.View.Shared, bare.View.Shared/4
	if len(t.turns) == 0 {
		share = free * 2 / 3
	}
	optional, inputs := tokensOf(c, bare.View)
	fit := func(l layout) (gate.Fitted, error) {
		if len(c.Tools) > 0 {
			c.Spare = max(free-share-t.tokens(c, l), 0)
		}
		return t.fit(c, l)
	}

	room := free - min(optional, share)
	if t.earlier > 0 && l.recap.tokens == 0 {
		l.readable = free >= leastForReader
		l.recap = t.printer(c, l).recap(t.linesBefore(l.retired), t.earlier, free/4)
	}
	if t.tokens(c, l) <= room {
		if f, err := fit(l); err == nil {
			return f, nil
		}
	}

	l.readable = free >= leastForReader
	least := 0
	if len(t.turns) > 0 {
		least = t.printer(c, l).turn(t.turns[len(t.turns)-1], 0).tokens
	}
	for room = max(room-t.tokens(c, layout{readable: l.readable}), least); ; {
		f, err := fit(t.retire(c, l, room, least))
		overflow, ok := errors.AsType[*contextview.Overflow](err)
		switch {
		case !ok || room == 0:
			return f, err
		case room > least: // as when a schema has grown by the results' ids
			room = max(room-max(overflow.Need-overflow.Room, 1), least)
		case room == least && overflow.Part == contextview.Inputs && overflow.Room >= max(leastInputs, inputs/3):
			return f, err // which has the inputs condensed
		default:
			room = max(min(room-max(overflow.Need-overflow.Room, 1), free), 0)
		}
	}
}

// retire fits the turns and the recap in room, given the least that the newest turn takes. If more
// turns may follow, it leaves most of the room empty, so that the next retirement is far off.
func (t *Transcript) retire(c gate.Call, l layout, room, least int) layout {
	p, forRecap := t.printer(c, l), 0
	if older := t.linesBefore(max(len(t.turns)-1, 0)); len(older) > 0 {
		forRecap = p.recap(older, t.earlier, max(min(room/3, room-least), 0)).tokens
	}
	var (
		kept   []part
		used   int
		target = room - forRecap
	)
	if len(c.Tools) > 0 {
		target = min(target, room/4)
	}
	for i, shown := range slices.Backward(l.turns) {
		left := room - forRecap - used
		if len(kept) >= 2 {
			left = target - used
		} else if shown.tokens > left { // the newest two are worth showing in part
			shown = p.turn(t.turns[l.retired+i], left*3/4)
		}
		if shown.tokens > left {
			break
		}
		kept, used = append(kept, shown), used+shown.tokens
	}
	if len(kept) == 0 {
		forRecap = room
	}
	slices.Reverse(kept)
	l.retired, l.turns = len(t.turns)-len(kept), kept
	l.recap = p.recap(t.linesBefore(l.retired), t.earlier, forRecap)
	return l
}

// linesBefore returns the recap's lines for all that came before a turn.
func (t *Transcript) linesBefore(turn int) []line {
	if turn == len(t.turns) {
		return t.lines
	}
	return t.lines[:t.earlier+t.starts[turn]]
}

// tools returns those that the call offers with a layout.
func (t *Transcript) tools(c gate.Call, l layout) []llm.Tool {
	if l.readable && len(c.Tools) > 0 && !slices.ContainsFunc(c.Tools, t.isReader) {
		return append(slices.Clip(c.Tools), t.reader)
	}
	return c.Tools
}

func (t *Transcript) isReader(tool llm.Tool) bool { return tool.Name == t.reader.Name }

func (t *Transcript) printer(c gate.Call, l layout) printer {
	if slices.ContainsFunc(t.tools(c, l), t.isReader) {
		return printer{c.Model.Client, t.reader.Name}
	}
	return printer{client: c.Model.Client}
}

// tokens is what a layout adds to the call.
func (t *Transcript) tokens(c gate.Call, l layout) int {
	client := c.Model.Client
	return l.joined().tokens + client.Count(llm.Request{Tools: t.tools(c, l)}) - client.Count(llm.Request{Tools: c.Tools})
}

func (l layout) joined() part {
	all := l.recap
	all.included = slices.Clone(all.included)
	for _, turn := range l.turns {
		all.messages, all.included = append(all.messages, turn.messages...), append(all.included, turn.included...)
		all.tokens += turn.tokens
	}
	return all
}

// fit fits the call with a layout. It counts the recap and the turns as part of the view:
// for citations, checks and the receipt alike.
func (t *Transcript) fit(c gate.Call, l layout) (gate.Fitted, error) {
	all := l.joined()
	c.Transcript, c.Derived, c.Recap, c.Turns, c.Tools = nil, l.view, all.text, slices.Concat(all.messages, c.Turns), t.tools(c, l)
	if schema := c.Schema; schema != nil {
		c.Schema = func(v contextview.View) json.RawMessage {
			v.Included = slices.Concat(v.Included, all.included)
			return schema(v)
		}
	}
	f, err := c.Fit()
	if err != nil {
		return f, err
	}
	l.view, l.candidates, l.output = new(f.View), c.Candidates, c.View.Output
	t.fitted = l

	v := &f.View
	v.Layers = maps.Clone(v.Layers)
	v.Included, v.Layers[layer], v.Tokens = slices.Concat(v.Included, all.included), all.tokens, v.Tokens+all.tokens
	told := map[string]bool{}
	for _, p := range v.Included {
		told[p.ID] = true
	}
	v.Omitted = slices.DeleteFunc(slices.Concat(all.omitted, v.Omitted), func(p contextview.Placement) bool {
		again := told[p.ID]
		told[p.ID] = true
		return again
	})
	return f, nil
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
