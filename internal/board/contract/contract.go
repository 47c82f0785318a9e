// Package contract checks a team's rules, and that an entry is what its role must write.
// An agent checks what its models and commands write, and the coordinator checks the rest.
package contract

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// Marks returns the ids that a text cites. One too long to be an id is left out,
// and the error names the first such.
func Marks(text string) (ids []bb.EntryID, err error) {
	for _, name := range prose.CitedIDs(text) {
		var id bb.EntryID
		if id.UnmarshalText([]byte(name)) == nil {
			ids = append(ids, id)
		} else if err == nil {
			err = fmt.Errorf("it cites %.40s, which is no entry", name)
		}
	}
	return ids, err
}

// Citations returns an entry's citations and then the marks in its text, each once.
func Citations(e bb.Entry) ([]bb.EntryID, error) {
	marks, err := Marks(e.Text)
	if err != nil {
		return nil, err
	}
	return Unique(slices.Concat(e.Cites, marks)), nil
}

// Unique keeps the first of each id, in order.
func Unique(ids []bb.EntryID) []bb.EntryID {
	seen := map[bb.EntryID]bool{}
	return slices.DeleteFunc(ids, func(id bb.EntryID) bool {
		again := seen[id]
		seen[id] = true
		return again
	})
}

// Check says how an entry falls short of c, whose schema has been compiled if it has one.
func Check(e bb.Entry, c bb.Contract, schema *jsonschema.Schema) error {
	for _, heading := range c.Headings {
		if !prose.HasHeading(e.Text, heading) {
			return fmt.Errorf("the heading %q is missing", heading)
		}
	}
	if strings.TrimSpace(e.Content()) == "" {
		return errors.New("the text is empty")
	}
	if least, most := c.Words[0], c.Words[1]; most > 0 {
		if n := prose.CountWords(e.Text); n < least || n > most {
			return fmt.Errorf("the text must have %d to %d words, and has %d", least, most, n)
		}
	}
	switch {
	case c.Cite && len(e.Cites) == 0:
		return errors.New("it cites no source; put the id of each source that you used in square brackets")
	case c.Keyed && e.Key == "":
		return errors.New(`"key" is missing`)
	case c.Confidence && e.Confidence == nil:
		return errors.New(`"confidence" is missing`)
	case schema == nil:
		return nil
	case len(e.Data) == 0:
		return fmt.Errorf(`"data" is missing, and must satisfy %s`, c.Schema)
	}
	return CheckData(schema, e.Data)
}

// ErrNoEvidence is why an entry that cites only its goal, or the like, will not do.
var ErrNoEvidence = errors.New("it cites only what was asked, which is no evidence; cite the sources that support it, or say that you cannot")

// IsEvidence reports whether citing e can back a claim that is made in the run of the given first entry. What asks
// for work cannot, nor can a record of how work went. An item or a passage can, even if it starts the run.
func IsEvidence(e, first bb.Entry) bool {
	switch {
	case e.System:
		return e.Kind != bb.KindNotice && e.Kind != bb.KindEpisode && e.Kind != bb.KindVerdict
	case e.Kind == bb.KindItem || e.Kind == bb.KindPassage:
		return true
	case e.ID == e.Run && e.Kind == first.Kind && !IsKnowledge(e): // an earlier ticket, say
		return false
	}
	return e.ID != first.ID && e.Kind != bb.KindGoal && (e.Kind != "question" || e.Task == 0)
}

// IsKnowledge reports whether e was written for other runs to rely on, and not as a step of its own.
func IsKnowledge(e bb.Entry) bool {
	return e.Key != "" || e.Pinned || slices.Contains([]string{bb.KindPassage, "note", "fact"}, e.Kind)
}

// IDs returns the id of each entry.
func IDs(entries []bb.Entry) []bb.EntryID {
	ids := make([]bb.EntryID, len(entries))
	for i, e := range entries {
		ids[i] = e.ID
	}
	return ids
}

// Set returns the ids as a set.
func Set(ids []bb.EntryID) map[bb.EntryID]bool {
	set := make(map[bb.EntryID]bool, len(ids))
	for _, id := range ids {
		set[id] = true
	}
	return set
}
