package roles

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/prose"
)

// marks returns the ids that a text cites. One too long to be an id reads as e0.
func marks(text string) []bb.EntryID {
	var ids []bb.EntryID
	for _, name := range prose.Cited(text) {
		var id bb.EntryID
		_ = id.UnmarshalText([]byte(name))
		ids = append(ids, id)
	}
	return ids
}

// citable returns the ids that stand in a view: those of its entries, and the
// checked citations in their text.
func citable(shown []bb.Entry) []bb.EntryID {
	var ids []bb.EntryID
	for _, e := range shown {
		ids = append(ids, shownIDs(e)...)
	}
	return unique(ids)
}

func shownIDs(e bb.Entry) []bb.EntryID {
	if len(e.Cites) == 0 {
		return []bb.EntryID{e.ID}
	}
	cited := setOf(e.Cites)
	return append([]bb.EntryID{e.ID}, slices.DeleteFunc(marks(e.Text), func(id bb.EntryID) bool { return !cited[id] })...)
}

// validate holds entries to the role's contract, whoever wrote them. It fills in
// their kind and visibility, and adds the marks in their text to their citations.
func (w writes) validate(entries []bb.Write, citable []bb.EntryID) error {
	if w.many > 0 && len(entries) > w.many {
		return fmt.Errorf("it has %d entries, and may have at most %d", len(entries), w.many)
	}
	shown := setOf(citable)
	for i := range entries {
		e := &entries[i].Entry
		if e.Kind == "" {
			e.Kind = w.kind
		}
		if w.visibleTo != nil {
			e.VisibleTo = w.visibleTo
		}
		e.Cites = unique(append(e.Cites, marks(e.Text)...))
		if err := w.check(*e, shown); err != nil {
			if len(entries) > 1 {
				return fmt.Errorf("in entry %d, %w", i+1, err)
			}
			return err
		}
	}
	return nil
}

func (w writes) check(e bb.Entry, shown map[bb.EntryID]bool) error {
	for _, id := range e.Cites {
		if !shown[id] {
			return fmt.Errorf("it cites %s, which is not one of the sources shown", id)
		}
	}
	for _, heading := range w.headings {
		if !prose.HasHeading(e.Text, heading) {
			return fmt.Errorf("the heading %q is missing", heading)
		}
	}
	least, most := w.words[0], w.words[1]
	switch n := prose.CountWords(e.Text); {
	case strings.TrimSpace(e.Content()) == "":
		return errors.New("the text is empty")
	case most > 0 && (n < least || n > most):
		return fmt.Errorf("the text has %d words, and must have %d to %d", n, least, most)
	case w.cite && len(e.Cites) == 0:
		return errors.New("it cites no source; put the id of each source that you used in square brackets")
	case w.keyed && e.Key == "":
		return errors.New(`"key" is missing`)
	case w.confidence && e.Confidence == nil:
		return errors.New(`"confidence" is missing`)
	case w.schema != nil && e.Data == nil:
		return errors.New(`"data" is missing`)
	case w.schema != nil:
		if err := w.checkData(e.Data); err != nil {
			return err
		}
	}
	return e.Validate()
}

func setOf(ids []bb.EntryID) map[bb.EntryID]bool {
	set := make(map[bb.EntryID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}

// unique keeps the first of each id, in order.
func unique(ids []bb.EntryID) []bb.EntryID {
	seen := map[bb.EntryID]bool{}
	return slices.DeleteFunc(ids, func(id bb.EntryID) bool {
		again := seen[id]
		seen[id] = true
		return again
	})
}
