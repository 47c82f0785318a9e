// Package summary condenses what does not fit a view: old history into episodes, which
// later tasks share, and a task's inputs into digests, which are its own.
package summary

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/gate"
	"github.com/chilpan/chilpan/internal/agent/output"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

const (
	// lineTokens is more than the marker and separators of one item take.
	lineTokens = 16
	// minSummary is the least that a summary can say anything in.
	minSummary = 24
)

// A Summariser makes the episodes and digests of one attempt at a task.
type Summariser struct {
	Gate  *gate.Gate
	Role  *team.Role
	Entry bb.Entry // the one that woke the role
	// Note writes a summary to the board.
	Note func(context.Context, bb.Entry) (bb.Entry, error)

	condensed *condensed // set once the inputs have had to be
}

// A pass turns items into a shorter text, in one call for as many as fit the budget for summaries.
type pass struct {
	*Summariser
	purpose     string // episode or digest, which is also the kind of what it makes
	instruction string // what the summary is for
	candidates  *view.Candidates
	earlier     map[string]bb.Entry // the digests that the task has made already, by their tag
}

func (s pass) counter() *llm.Counter { return s.Gate.Model(s.Role.Condense.Model).Client.Counter() }

// longest is the most tokens that one summary may take.
func (s pass) longest() int { return s.Role.Condense.Budget * s.Role.Split.Output / 100 }

func (s pass) call(items []contextview.Item, limit int) gate.Call {
	return gate.Call{
		Purpose: s.purpose, Model: s.Gate.Model(s.Role.Condense.Model), Candidates: s.candidates, Repairs: 1, AsksToCite: true,
		Optional: s.purpose == bb.KindEpisode && s.Gate.Model(s.Role.Condense.Model) != s.Gate.Model(s.Role.Model),
		View: contextview.Request{
			Budget: s.Role.Condense.Budget, Reply: limit, Inputs: items,
			System: view.Prompt("summary-system", nil), Task: s.instruction,
			Output: view.Prompt("summary-output", limit/2), // words take more than a token each
		},
	}
}

// room is how many tokens of items one call can take. It leaves enough to say
// what was wrong with a reply.
func (s pass) room() (int, error) {
	const complaint = 64
	f, err := s.call(nil, s.longest()).Fit()
	room := f.View.Shared - complaint
	if err == nil && room < 4*minSummary {
		err = fmt.Errorf("that leaves only %d tokens for what is condensed", max(room, 0))
	}
	if err != nil {
		budget, advice := s.Role.Condense.Budget, "raise roles."+s.Role.Name+".condense.budget"
		if window, _ := s.Gate.Model(s.Role.Condense.Model).Within(budget, 0); window < budget {
			budget, advice = window, fmt.Sprintf("the server takes only about %d tokens, so enlarge its window", window)
		}
		return 0, gate.Final{Err: fmt.Errorf("cannot condense within a budget of %d: %v; %s", budget, err.Error(), advice)}
	}
	return room, nil
}

// summarise returns a system entry of at most limit tokens, and at most half the
// size of the items. If the model will not be that brief, the items are cut
// without it, and the entry says so.
func (s pass) summarise(ctx context.Context, items []contextview.Item, limit int) (bb.Entry, error) {
	limit = max(min(limit, s.longest(), s.size(items...)/2), minSummary)
	e := bb.Entry{Kind: s.purpose}
	var covered []bb.Entry
	for _, item := range items {
		covered = append(covered, s.candidates.Entries[item.ID])
	}
	e.Covers = contract.IDs(covered)
	citable := contract.Set(view.Citable(covered))

	c := s.call(items, limit)
	c.Accept = func(reply llm.Reply, _ contextview.View) error {
		text := llm.StripReasoning(reply.Text)
		if output.Escalates(text) {
			return errors.New("it is a refusal, and no summary")
		}
		e.Text = keepMarks(output.Clean(text, covered, true), citable)
		if n := s.counter().Count(e.Text); n > limit || e.Text == "" {
			return fmt.Errorf("it has %d tokens, and must have 1 to %d", n, limit)
		}
		return nil
	}
	err := s.Gate.SendAndRepair(ctx, c)
	if r, rejected := errors.AsType[*gate.Rejection](err); rejected && s.ofDocument(e) && !r.NoRepair {
		// Not wrapped, or the task's own call would be sent back for it.
		return e, fmt.Errorf("a piece of %s could not be condensed: %s", s.candidates.Document.Source, r.Problem)
	} else if rejected {
		s.Gate.Log.Warn("the model gave no short enough summary, so the text is cut without it")
		e.Text, e.Data, err = s.excerpt(items, limit), json.RawMessage(`{"cut":true}`), nil
	}
	if e.Cites = contract.Unique(view.KnownMarks(e.Text, citable)); s.ofDocument(e) && len(e.Cites) == 0 {
		e.Cites = e.Covers // so that a citation of the digest still leads to the piece that it read
	}
	return e, err
}

// excerpt is the start of as many items as can have a few words each.
func (s pass) excerpt(items []contextview.Item, limit int) string {
	const leastEach, markTokens = 12, 6
	text := "Cut without a model:"
	each := max((limit-s.counter().Count(text))/len(items), leastEach)
	for _, item := range items {
		start, _ := contextview.Cut(item.Text, each-markTokens, s.counter())
		text += fmt.Sprintf(" [%s] %s…", item.ID, strings.Join(strings.Fields(start), " "))
	}
	text, _ = contextview.Cut(text, limit, s.counter())
	return text
}

// size is about how many tokens the items take in a view.
func (s pass) size(items ...contextview.Item) int {
	tokens := 0
	for _, item := range items {
		tokens += lineTokens + s.counter().Count(item.Label) + quoted{s.counter()}.Count(item.Text)
	}
	return tokens
}

// take splits off the first items, up to room tokens. One that is too large by
// itself is split too, and both parts keep its id.
func (s pass) take(items []contextview.Item, room int) (group, rest []contextview.Item) {
	for i, item := range items {
		head := lineTokens + s.counter().Count(item.Label)
		_, more := contextview.Cut(item.Text, room-head, quoted{s.counter()})
		switch {
		case more == "" && head <= room:
			room -= s.size(item)
		case i > 0:
			return items[:i], items[i:]
		default:
			// The label gives way, so that every part has room for some text.
			start, more := contextview.Cut(item.Text, room-lineTokens, quoted{s.counter()})
			rest = slices.Clone(items)
			if rest[0].Text = more; more == "" {
				rest = rest[1:]
			}
			return []contextview.Item{{ID: item.ID, Text: start}}, rest
		}
	}
	return items, nil
}

// quoted counts a text as it stands in a view.
type quoted struct{ *llm.Counter }

func (q quoted) Count(text string) int { return q.Counter.Count(contextview.Quote(text)) }

// keepMarks removes the citations that a summary made up.
func keepMarks(text string, known map[bb.EntryID]bool) string {
	return strings.TrimSpace(prose.Citation.ReplaceAllStringFunc(text, func(cited string) string {
		kept := ""
		for _, id := range view.KnownMarks(cited, known) {
			kept += "[" + id.String() + "]"
		}
		return kept
	}))
}
