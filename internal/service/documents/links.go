package documents

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"regexp"
	"slices"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// lostMark stands in a mark for an entry that did not come along. Its old id
// would name some other entry here.
const lostMark = "e?"

var markedID = regexp.MustCompile(`e\d+`)

// marksOf returns the ids in an entry's marks. A passage that cites nothing is a
// document's own words, and what looks like a mark there is none.
func marksOf(e blackboard.Entry) (ids []blackboard.EntryID) {
	if e.Kind == blackboard.KindPassage && len(e.Cites) == 0 {
		return nil
	}
	for _, name := range prose.Cited(e.Content()) {
		if id := blackboard.EntryID(0); id.UnmarshalText([]byte(name)) == nil {
			ids = append(ids, id)
		}
	}
	return ids
}

// linksOf returns every entry that e refers to.
func linksOf(e blackboard.Entry) []blackboard.EntryID {
	return slices.Concat([]blackboard.EntryID{e.Parent}, e.Cites, e.Covers, marksOf(e))
}

// relink gives an entry's links the ids that to returns, and counts those that it
// drops because that is zero.
func relink(e blackboard.Entry, to func(blackboard.EntryID) blackboard.EntryID) (_ blackboard.Entry, lost int) {
	if len(marksOf(e)) > 0 {
		rename := func(name string) string {
			var id blackboard.EntryID
			switch {
			case id.UnmarshalText([]byte(name)) != nil:
			case to(id) != 0:
				return to(id).String()
			case slices.Contains(e.Cites, id) || slices.Contains(e.Covers, id):
				return lostMark
			}
			return name
		}
		remark := func(mark string) string { return markedID.ReplaceAllStringFunc(mark, rename) }
		e.Text = prose.Mark.ReplaceAllStringFunc(e.Text, remark)
		e.Data = []byte(prose.Mark.ReplaceAllStringFunc(string(e.Data), remark))
	}
	follow := func(ids []blackboard.EntryID) (kept []blackboard.EntryID) {
		for _, id := range ids {
			if to(id) == 0 {
				lost++
			} else {
				kept = append(kept, to(id))
			}
		}
		return kept
	}
	e.Cites, e.Covers = follow(e.Cites), follow(e.Covers)
	if e.Parent != 0 {
		if e.Parent = to(e.Parent); e.Parent == 0 {
			lost++
		}
	}
	return e, lost
}

// A fingerprint is the same for an entry and for its copy: all that was written,
// down to the nanosecond, and nothing that a board assigns.
type fingerprint [16]byte

func fingerprintOf(e blackboard.Entry) fingerprint {
	e.ID, e.Board, e.Version, e.Run, e.Task, e.Seq, e.ReplacedBy, e.Retracted = 0, "", 0, 0, 0, 0, 0, false
	e.Time = e.Time.UTC()
	if !e.System {
		e.Covers = nil
	}
	var data any // by value, however its escapes were spelled on the way
	decoder := json.NewDecoder(bytes.NewReader(e.Data))
	decoder.UseNumber()
	_ = decoder.Decode(&data) // none stays nil
	e.Data = nil
	content, _ := plainjson.Marshal([]any{e, data}) // the entry is valid
	sum := sha256.Sum256(content)
	return fingerprint(sum[:16])
}
