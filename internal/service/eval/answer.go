package eval

import (
	"cmp"
	"context"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// The ways in which a question is answered.
const (
	WayTeam = "chilpan" // by the team
	wayBare = "bare"    // by its model, from the passages that the team was shown
	wayBM25 = "bm25"    // by its model, from plain BM25's passages
)

// An Answer is how one way did on one question. With no text, it scores zero.
type Answer struct {
	Measure  string   `json:"measure"` // answer
	Set      string   `json:"set"`
	Team     string   `json:"team"`
	Varied   string   `json:"varied,omitempty"`
	ID       string   `json:"id"`
	Question string   `json:"question"`
	Expected []string `json:"expected"`
	Way      string   `json:"way"`
	Text     string   `json:"answer"`

	Match    *bool    `json:"matched"` // Match and F1 are nil if nothing is expected, or after an outage
	F1       *float64 `json:"f1"`
	Verdict  string   `json:"verdict,omitempty"`
	Judge    string   `json:"judge,omitempty"` // what the judge said or how it failed, if that was no verdict
	Cites    bool     `json:"cites"`           // any of the given entries
	Evidence *float64 `json:"evidence"`        // the percentage of it that was whole in the passages; nil if none is labelled

	State  bb.RunState `json:"state,omitempty"` // of the team's run
	Reason string      `json:"reason,omitempty"`
	Usage  bb.Usage    `json:"usage"`
	Reused bool        `json:"reused"`           // it came from the file
	Outage string      `json:"outage,omitempty"` // how the provider failed; the answer is then neither scored nor kept

	f1                float64 // not rounded
	precision, recall float64 // of its citations, against the evidence
}

func (e *teamEval) measureAnswers(ctx context.Context, s *tempBoard, b *board, v variant) error {
	team := e.team.Team
	if !v.measuresRecall() {
		team = team.WithLayout(v.layout)
	}
	worker, err := agent.New(team, agent.Options{Slots: e.Slots, Logger: e.Logger})
	if err != nil {
		return err
	}
	_, err = runs.Work(ctx, s.client, worker, bb.Run{}, func(ctx context.Context, _ bb.EntryID) (bb.Run, error) {
		return bb.Run{}, inParallel(ctx, b.questions, e.Slots, func(ctx context.Context, q *question) error {
			if err := e.answer(ctx, s, b, q, v); err != nil {
				return err
			}
			e.reportStep(b, "answers")
			return nil
		})
	})
	return err
}

// answer puts a question to the team, and then to each baseline, one after another.
func (e *teamEval) answer(ctx context.Context, s *tempBoard, b *board, q *question, v variant) error {
	o := e.outcomes[outcomeKey{q, v}]
	keep := func(way string, r reply) error {
		a := s.grade(q, r)
		a.Set, a.Team, a.Varied, a.Way = b.name, e.team.Name, v.name, way
		if err := e.judgeAnswer(ctx, &a); err != nil {
			return err
		}
		o.answers[way] = a
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.Answered(a)
	}
	team, err := e.askTeam(ctx, s, q, v)
	if err == nil {
		err = keep(WayTeam, team)
	}
	if err != nil || !e.Compare || team.outage != "" {
		return err
	}
	plain, err := e.packBM25(s, q, team.Room)
	if err != nil {
		return err
	}
	shown := map[string][]bb.Placement{wayBare: team.Shown, wayBM25: plain}
	for _, way := range baselineWays {
		r, err := e.bare.ask(ctx, e.journal, subject{Way: way, Question: q.text}, e.barePrompt(s, q, shown[way]))
		if r.Shown = shown[way]; err == nil {
			err = keep(way, r)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// packBM25 packs plain BM25's hits into the team's room, at the same cost for each as in a view.
// If the team made no call, the room is all of its budget but the reply.
func (e *teamEval) packBM25(s *tempBoard, q *question, room int) ([]bb.Placement, error) {
	o := view.SelectOptions{Budget: cmp.Or(room, modelRole(e.team.Team).Budget-e.bare.replyCap), PadIDs: true}
	if e.bare.Tokenizer != "server" { // which packs by the default one
		o.Tokenizer = e.bare.Tokenizer
	}
	plain := s.baselines[q.reader()]
	return included(view.Pack(plain.pinned, plain.bm25(q.text), o))
}

// barePrompt shows the passages in their order. One that a view cut is cut to the same length.
func (e *teamEval) barePrompt(s *tempBoard, q *question, shown []bb.Placement) contextview.View {
	type passage struct{ Title, Text string }
	var passages []passage
	counter := e.bare.client.Counter()
	for _, p := range shown {
		entry := s.byID[p.ID].Entry
		text := entry.Content()
		if p.Cut {
			head := contextview.Item{ID: entry.ID.String(), Label: view.Label(entry)}
			text, _ = contextview.Cut(text, p.Tokens-counter.Count(head.String()), counter)
		}
		if entry.Source == entry.Title {
			entry.Source = ""
		}
		passages = append(passages, passage{view.Label(entry), strings.TrimSpace(contextview.Defuse(text))})
	}
	return prompt("bare", map[string]any{"Passages": passages, "Turns": q.turns, "Question": q.text})
}

func (s *tempBoard) grade(q *question, r reply) Answer {
	a := Answer{
		Measure: "answer", ID: q.id, Question: q.text, Expected: append([]string{}, q.answers...), Text: r.Text,
		Cites: len(r.Cited) > 0, State: r.State, Reason: r.Reason, Usage: r.Usage, Reused: r.reused, Outage: r.outage,
	}
	if q.hasAnswers() && r.outage == "" {
		match, f1 := scoreReply(r.Text, q.answers)
		a.Match, a.F1, a.f1 = new(match == 1), new(percent(f1)), f1
	}
	if !q.hasEvidence() {
		return a
	}
	a.Evidence = new(percent(s.shareShown(q.evidence, r.Shown)))
	a.precision = share(r.Cited, func(id bb.EntryID) bool { return slices.ContainsFunc(q.evidence, s.byID[id].holds) })
	a.recall = share(q.evidence, func(piece span) bool {
		return slices.ContainsFunc(r.Cited, func(id bb.EntryID) bool { return s.byID[id].holds(piece) })
	})
	return a
}
