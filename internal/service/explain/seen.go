package explain

import (
	"context"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// A Sighting says what one call's view did with one entry.
//
// If the model saw the entry, its reason is kept or cut. Otherwise it is no_room,
// condensed, later, board, scope, not_visible, replaced, retracted, purpose,
// system, no_search, kind, rank or no_match.
type Sighting struct {
	Call  bb.CallID  `json:"call"`
	Entry bb.EntryID `json:"entry"`
	Seen  bool       `json:"seen"`
	Cause
	Placement *bb.Placement `json:"placement,omitempty"` // if the receipt lists the entry
	Instead   bb.EntryID    `json:"instead,omitzero"`    // the digest, episode or newer version that stood for it
}

// WhyNotSeen says why a call did not see an entry, or that it did. Any entry of
// the space will do.
func WhyNotSeen(ctx context.Context, board *bb.Client, call bb.CallID, id bb.EntryID) (Sighting, error) {
	s := seenQuery{board: board, Sighting: Sighting{Call: call, Entry: id}}
	var err error
	if s.receipt, err = board.Receipt(ctx, call); err != nil {
		return Sighting{}, err
	}
	if s.receipt.Pruned {
		return Sighting{}, bb.ErrNotFound.With("the receipt of %s has been %s, so what it saw is no longer known", call, protocol.Fate(s.receipt))
	}
	if s.entry, err = board.Entry(ctx, id); err != nil {
		return Sighting{}, err
	}
	for _, step := range []func(context.Context) (Cause, error){s.inReceipt, s.inDigest, s.outOfReach, s.superseded, s.inEpisode, s.missedBySearch} {
		if s.Cause, err = step(ctx); s.Reason != "" || err != nil {
			break
		}
	}
	return s.Sighting, err
}

// A seenQuery holds what WhyNotSeen has read, and the Sighting that it is filling in. A step
// that has no answer returns the zero Cause, and the next step is tried.
type seenQuery struct {
	Sighting
	board   *bb.Client
	receipt bb.Receipt
	entry   bb.Entry
}

func findPlacement(placements []bb.Placement, id bb.EntryID) *bb.Placement {
	if i := slices.IndexFunc(placements, func(p bb.Placement) bool { return p.ID == id }); i >= 0 {
		return &placements[i]
	}
	return nil
}

// budgetKey is the role's key that sets the call's budget.
func (s *seenQuery) budgetKey() string {
	switch s.receipt.Purpose {
	case "check":
		return "check.budget"
	case bb.KindDigest, bb.KindEpisode:
		return "condense.budget"
	}
	return "budget"
}

// inReceipt answers from the receipt alone.
func (s *seenQuery) inReceipt(context.Context) (Cause, error) {
	r, id := s.receipt, s.Entry
	if p := findPlacement(r.Included, id); p != nil {
		s.Seen, s.Placement = true, p
		if p.Cut {
			return because("cut", "%s saw only part of %s: %d tokens in the %s layer (%s)", r.ID, id, p.Tokens, p.Layer, p.Reason).withSetting(r.Role, s.budgetKey()), nil
		}
		return because("kept", "%s did see %s, whole: %d tokens in the %s layer (%s, score %.2f)", r.ID, id, p.Tokens, p.Layer, p.Reason, p.Score), nil
	}
	p := findPlacement(r.Omitted, id)
	if s.Placement = p; p == nil {
		return Cause{}, nil
	}
	var c Cause
	if digest, ok := strings.CutPrefix(p.Reason, "condensed into "); ok && s.Instead.UnmarshalText([]byte(digest)) == nil {
		c = s.condensed()
	} else if p.Score > 0 {
		c = because("no_room", "search found %s with a score of %.2f, but a budget of %d had %s", id, p.Score, r.Budget, noRoom(p))
	} else {
		c = because("no_room", "%s was offered to the %s layer, but a budget of %d had %s", id, p.Layer, r.Budget, noRoom(p))
	}
	return c.withSetting(r.Role, s.budgetKey()), nil
}

func (s *seenQuery) condensed() Cause {
	return because("condensed", "%s is an input that did not fit, so it was condensed into digest %s", s.Entry, s.Instead)
}

// inDigest follows the digests in the view down to the entry, since the receipt of a large gather does not list all that they cover.
func (s *seenQuery) inDigest(ctx context.Context) (Cause, error) {
	r, reached := s.receipt, map[bb.EntryID]bool{}
	if !slices.ContainsFunc(r.Included, isTask) {
		return Cause{}, nil
	}
	for _, p := range r.Included {
		reached[p.ID] = true
	}
	for digest, err := range s.board.Entries(ctx, bb.Filter{Run: r.Run, Kinds: []string{bb.KindDigest}, History: true, Newest: true}) {
		if err != nil {
			return Cause{}, err
		}
		if !reached[digest.ID] || digest.Task != r.Task {
			continue
		}
		for _, id := range digest.Covers { // all older than the digest
			reached[id] = true
		}
		if reached[s.Entry] {
			s.Instead = digest.ID
			return s.condensed().withSetting(r.Role, s.budgetKey()), nil
		}
	}
	return Cause{}, nil
}

func noRoom(p *bb.Placement) string {
	if strings.HasPrefix(p.Reason, "no room") {
		return p.Reason
	}
	return "no room (" + p.Reason + ")"
}

// outOfReach finds whether the entry was written too late, or was hidden from the task by its
// board, scope or visible_to.
func (s *seenQuery) outOfReach(ctx context.Context) (Cause, error) {
	r, e := s.receipt, s.entry
	task, err := s.board.Task(ctx, r.Task)
	if err != nil {
		return Cause{}, err
	}
	woke, err := s.board.Entry(ctx, task.Entry)
	if err != nil {
		return Cause{}, err
	}
	_, rules, err := runOf(ctx, s.board, r.Run)
	switch boards := append([]string{r.Board}, rules.Reads...); {
	case err != nil:
		return Cause{}, err
	case e.Seq > r.Seq:
		return because("later", "%s was written at seq %d, after the view read the board at seq %d", e.ID, e.Seq, r.Seq), nil
	case !slices.Contains(boards, e.Board):
		c := because("board", "%s is on board %s, and the view drew only on %s", e.ID, e.Board, prose.ListFew(slices.Compact(boards)))
		c.Setting = "reads"
		return c, nil
	case slices.Contains(r.Notes, protocol.NoteWithheld) && e.Run == r.Run && e.Current() && access.OpenTo(e, r.Role) &&
		protocol.IsGathered(e, woke.ID, rules.Role(r.Role).Gather):
		return because("no_room", "%s is of a kind that %s gathers; %s", e.ID, r.Role, protocol.NoteWithheld).withSetting(r.Role, "budget"), nil
	case e.Scope != "" && woke.Scope == "":
		return because("scope", "%s is in scope %q, and %s worked in no scope", e.ID, e.Scope, r.Task), nil
	case e.Scope != "" && e.Scope != woke.Scope:
		return because("scope", "%s is in scope %q, and %s worked in scope %q", e.ID, e.Scope, r.Task, woke.Scope), nil
	case e.Scope != woke.Scope && e.Run != r.Run && !access.Shared(e):
		return because("scope", "%s belongs to other work with no scope, and is neither keyed nor pinned, and %s worked in scope %q", e.ID, r.Task, woke.Scope), nil
	case !access.OpenTo(e, r.Role):
		return notVisible(e, ", not to "+r.Role), nil
	}
	return Cause{}, nil
}

// superseded finds whether the entry had been replaced or retracted by the time of the view.
func (s *seenQuery) superseded(ctx context.Context) (Cause, error) {
	r, e := s.receipt, s.entry
	if e.Current() {
		return Cause{}, nil
	}
	for change, err := range s.board.Changes(ctx, bb.Filter{Board: e.Board}, e.Seq) {
		switch {
		case err != nil || change.Seq > r.Seq:
			return Cause{}, err
		case change.Entry != e.ID, change.State == bb.EntryMoved:
		case e.Retracted:
			return because("retracted", "%s was retracted at seq %d, before the view read the board at seq %d", e.ID, change.Seq, r.Seq), nil
		default:
			s.Instead = e.ReplacedBy
			return because("replaced", "%s was replaced by %s at seq %d, before the view read the board at seq %d", e.ID, e.ReplacedBy, change.Seq, r.Seq), nil
		}
	}
	return Cause{}, nil
}

// inEpisode finds an episode that replaced the entry in the view, either directly or by
// covering an earlier episode that did.
func (s *seenQuery) inEpisode(ctx context.Context) (Cause, error) {
	r, covers := s.receipt, map[bb.EntryID]bool{s.Entry: true}
	for episode, err := range s.board.Entries(ctx, bb.Filter{Board: s.entry.Board, Kinds: []string{bb.KindEpisode}, History: true}) {
		if err != nil {
			return Cause{}, err
		}
		covers[episode.ID] = covers[episode.ID] || slices.ContainsFunc(episode.Covers, func(id bb.EntryID) bool { return covers[id] })
		if !covers[episode.ID] {
			continue
		}
		c := because("condensed", "%s is older history, which had been condensed into episode %s", s.Entry, episode.ID).withSetting(r.Role, s.budgetKey())
		if findPlacement(r.Omitted, episode.ID) != nil {
			c.Text += ", and there was no room for that either"
		} else if findPlacement(r.Included, episode.ID) == nil {
			continue
		}
		s.Instead = episode.ID
		return c, nil
	}
	return Cause{}, nil
}

// missedBySearch explains an entry that only search could have brought in.
func (s *seenQuery) missedBySearch(ctx context.Context) (Cause, error) {
	r, e, reach := s.receipt, s.entry, s.receipt.Reach
	var c Cause
	switch searched := slices.Contains(reach.Kinds, e.Kind); {
	case !slices.ContainsFunc(r.Included, isTask):
		return because("purpose", "%s (%s) was shown only what it had to judge or condense", r.ID, r.Purpose), nil
	case e.System && e.Kind == bb.KindDigest:
		return because("system", "%s is a digest, which is shown only to the task that made it, in place of its inputs", e.ID), nil
	case e.System && !searched:
		c = because("system", "%s is a system entry (%s), which search passes over unless the role names that kind", e.ID, e.Kind).withSetting(r.Role, "sees.kinds")
	case reach.Limit < 0:
		c = because("no_search", "%s is neither pinned nor an input, and %s searches nothing", e.ID, r.Role).withSetting(r.Role, "sees.kinds")
	case len(reach.Kinds) > 0 && !searched:
		c = because("kind", "%s is of kind %s, and %s searches only %s", e.ID, e.Kind, r.Role, prose.ListFew(reach.Kinds)).withSetting(r.Role, "sees.kinds")
	default:
		c = s.whyNoHit()
	}
	if !reach.NoHistory || e.Run == 0 || e.Board != r.Board {
		return c, nil
	}
	run, err := s.board.Run(ctx, e.Run)
	if e.Run < r.Run && (e.ID == run.ID || e.ID == run.Result) {
		c.Text += fmt.Sprintf("; it would be history, but roles.%s.sees.history is false", r.Role)
	}
	return c, err
}

// isTask reports whether a placement is in the task layer. Only the role's own calls have one;
// calls that check or condense do not.
func isTask(p bb.Placement) bool { return p.Layer == "task" }

// whyNoHit explains an entry that search covered but did not return. It indexes the entry
// alone, since sharing a word with the query does not depend on the rest of the board.
func (s *seenQuery) whyNoHit() Cause {
	r, e := s.receipt, s.entry
	alone := new(search.Index)
	alone.Add(protocol.SearchDoc(e))
	switch matches := len(search.Search(alone.All(), search.Query{Text: r.Query, Literal: true})) > 0; {
	case !matches:
		c := because("no_match", "%s shares no word with the query %q; reword one of them, pin the entry, or search by embeddings", e.ID, excerpt(r.Query))
		c.Setting = "embeddings"
		return c
	case r.Reach.Hits == r.Reach.Limit && r.Reach.Limit > 0:
		return because("rank", "%s shares words with the query, but ranked below the %d hits that a budget of %d asks for", e.ID, r.Reach.Limit, r.Budget).withSetting(r.Role, "budget")
	}
	return because("rank", "%s shares words with the query %q, but scored so far below the best hit that it counts as padding", e.ID, excerpt(r.Query))
}
