package replay

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const whyGathers = "it gathers work that would be redone"

// whySent says why no earlier call answers a request, by comparing it with the most like it of the task in its place.
func (p *planner) whySent(ctx context.Context, precedent protocol.Precedent, now bb.Receipt) (Redo, error) {
	if precedent.Fresh {
		return Redo{Why: "--fresh reuses nothing"}, nil
	}
	shown, err := p.shownIn(ctx, now)
	if err != nil {
		return Redo{}, err
	}
	was, err := p.closest(ctx, precedent, now, shown)
	switch {
	case err != nil:
		return Redo{}, err
	case precedent.Task == 0:
		return Redo{Why: "it is new"}, nil
	case was.ID == 0:
		return Redo{Why: fmt.Sprintf("the earlier task has no %s call that can be reused", now.Purpose), Maybe: lacksWork(shown)}, nil
	case was.Pruned:
		return Redo{Why: fmt.Sprintf("the receipt of %s has been %s", was.ID, protocol.Fate(was.Receipt))}, nil
	case was.Model != now.Model || was.Endpoint != now.Endpoint:
		return Redo{Why: "it goes to another model or address than " + was.ID.String()}, nil
	case was.Fingerprint == now.Fingerprint:
		return Redo{Why: fmt.Sprintf("the reply of %s led to a failure, or names a line that has moved", was.ID)}, nil
	}
	var causes []string
	if !slices.Equal(instructionsOf(was.Receipt), instructionsOf(now)) {
		causes = append(causes, "its instructions or budget have changed")
	}
	if lacksWork(shown) {
		return Redo{Why: strings.Join(append(causes, whyGathers), "; "), Maybe: causes == nil}, nil
	}
	if changed := onlyIn(shown, was.shown); len(changed) > 0 {
		causes = append(causes, "new or changed: "+namesOf(changed))
	} else if gone := onlyIn(was.shown, shown); len(gone) > 0 {
		causes = append(causes, "it no longer sees "+namesOf(gone))
	}
	if causes == nil {
		causes = []string{"a setting of its model, or the order or length of its sources, has changed"}
	}
	return Redo{Why: strings.Join(causes, "; ")}, nil
}

// A seenCall is a call with the entries in its view.
type seenCall struct {
	bb.Receipt
	shown []bb.Entry
}

// closest returns the earlier call of the same purpose that lacks the fewest of the entries shown now.
func (p *planner) closest(ctx context.Context, precedent protocol.Precedent, now bb.Receipt, shown []bb.Entry) (best seenCall, _ error) {
	for _, call := range precedent.Calls {
		if call.Purpose != now.Purpose {
			continue
		}
		receipt, err := p.board.Receipt(ctx, call.ID)
		if err != nil {
			return best, err
		}
		was, err := p.shownIn(ctx, receipt)
		if err != nil {
			return best, err
		}
		if best.ID == 0 || len(onlyIn(shown, was)) < len(onlyIn(shown, best.shown)) {
			best = seenCall{receipt, was}
		}
	}
	return best, nil
}

// shownIn leaves out any entry that has been pruned.
func (p *planner) shownIn(ctx context.Context, r bb.Receipt) (shown []bb.Entry, _ error) {
	for _, placed := range r.Included {
		if e, err := p.board.Entry(ctx, placed.ID); err == nil {
			shown = append(shown, e)
		} else if !errors.Is(err, bb.ErrNotFound) {
			return nil, err
		}
	}
	return shown, nil
}

// lacksWork reports whether a view has the notice of a task that the dry run did not work.
func lacksWork(shown []bb.Entry) bool {
	return slices.ContainsFunc(shown, func(e bb.Entry) bool {
		return e.System && e.Kind == bb.KindNotice && strings.HasSuffix(e.Text, errNotWorked.Error())
	})
}

// onlyIn returns the entries that say what none of the others does.
func onlyIn(entries, others []bb.Entry) []bb.Entry {
	said, words := map[[3]string]bool{}, func(e bb.Entry) [3]string { return [3]string{e.Source, e.Title, protocol.WithoutIDs(e)} }
	for _, e := range others {
		said[words(e)] = true
	}
	return slices.DeleteFunc(slices.Clone(entries), func(e bb.Entry) bool { return said[words(e)] })
}

// sourceLine matches a line of a prompt that belongs to an entry, in any format, or that counts a table's rows.
var sourceLine = regexp.MustCompile(`[\["]e\d+[\]",]|^>|^$|^## |^- .* \(\d+ rows?\): |^The \d+ entries of kind `)

// instructionsOf returns the lines of a request that are the team's: not its sources, nor any turn after the first.
func instructionsOf(r bb.Receipt) []string {
	var lines []string
	inTurns := false
	for line := range strings.SplitSeq(listedIDs.ReplaceAllString(llm.FormatRequest(r.Request), ""), "\n") {
		if part, starts := strings.CutPrefix(line, "=== "); starts {
			inTurns = part != "offered tool" && part != "format" && !strings.HasPrefix(part, "a reply of") && (inTurns || part != "system" && part != "user")
		}
		if !inTurns && !sourceLine.MatchString(line) {
			lines = append(lines, line)
		}
	}
	return lines
}

var listedIDs = regexp.MustCompile(`,?"enum":\["e\d+"[^\]]*\]`)

func namesOf(entries []bb.Entry) string {
	const most = 3
	var names []string
	for _, e := range entries {
		if name := nameOf(e); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

// nameOf gives no id, since those of a copy mean nothing on the board itself.
func nameOf(e bb.Entry) string {
	if e.Source != "" {
		return e.Place()
	}
	return fmt.Sprintf("%s %q", e.Kind, view.Clip(strings.Join(strings.Fields(protocol.WithoutIDs(e)), " "), 40))
}
