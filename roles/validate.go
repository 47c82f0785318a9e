package roles

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// knownMarks returns those of the ids that a text cites which are known.
func knownMarks(text string, known map[bb.EntryID]bool) []bb.EntryID {
	ids, _ := contract.Marks(text) // what is no id is not known either
	return slices.DeleteFunc(ids, func(id bb.EntryID) bool { return !known[id] })
}

// citable returns the ids that stand in a view: those of its entries, and the
// checked citations in their text.
func citable(shown []bb.Entry) []bb.EntryID {
	var ids []bb.EntryID
	for _, e := range shown {
		ids = append(ids, shownIDs(e)...)
	}
	return contract.Unique(ids)
}

func shownIDs(e bb.Entry) []bb.EntryID {
	if len(e.Cites) == 0 {
		return []bb.EntryID{e.ID}
	}
	return append([]bb.EntryID{e.ID}, knownMarks(e.Text, setOf(e.Cites))...)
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
		if err := w.admit(e, shown); err != nil {
			if len(entries) == 1 {
				return err
			}
			err = fmt.Errorf("in entry %d, which starts %.40q, %w", i+1, e.Content(), err)
			if prose.CountWords(e.Text) < w.words[0] { // a small model repeats a fragment unless it may drop it
				err = fmt.Errorf("%w; correct that entry or leave it out", err)
			}
			return err
		}
	}
	return nil
}

func (w writes) admit(e *bb.Entry, shown map[bb.EntryID]bool) (err error) {
	if e.Cites, err = contract.Citations(*e); err != nil {
		return err
	}
	for _, id := range e.Cites {
		if !shown[id] {
			return fmt.Errorf("it cites %s, which is not one of the sources shown", id)
		}
	}
	return w.check(*e)
}

func (w writes) check(e bb.Entry) error {
	if err := contract.Check(e, w.terms(), w.compiled); err != nil {
		return err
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
