package teamtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

const goalName = "goal"

// names lets a case speak of entries without their ids, which differ from one run to the next.
//
// A given entry has the name that the case gives it, or else its key. What a task wrote is named
// for its place in the tree, whenever it was written: planner.2/researcher.1 is the first
// output of the researcher's task on the second output of the planner's task on the goal.
type names struct {
	given   map[bb.EntryID]string // to be set before the entry is added
	tasks   map[bb.TaskID]bb.Task
	entries []bb.Entry // oldest first
	index   map[bb.EntryID]int
	of      map[bb.EntryID]string
	bearers map[string][]bb.EntryID
	counts  map[string]int // of the names that are numbered, by their stem

	lastTask bb.TaskID
}

func newNames() *names {
	return &names{
		given: map[bb.EntryID]string{}, tasks: map[bb.TaskID]bb.Task{}, index: map[bb.EntryID]int{},
		of: map[bb.EntryID]string{}, bearers: map[string][]bb.EntryID{}, counts: map[string]int{},
	}
}

// catchUp adds the entries that have been written since it was last called.
func (n *names) catchUp(ctx context.Context, board *bb.Client) error {
	newer := bb.Filter{History: true}
	if len(n.entries) > 0 {
		newer.After = uint64(n.entries[len(n.entries)-1].ID)
	}
	entries, err := protocol.Collect(board.Entries(ctx, newer))
	if err != nil {
		return err
	}
	tasks, err := protocol.Collect(board.Tasks(ctx, bb.Filter{After: uint64(n.lastTask)}))
	n.add(tasks, entries)
	return err
}

func (n *names) add(tasks []bb.Task, entries []bb.Entry) {
	for _, t := range tasks {
		n.tasks[t.ID], n.lastTask = t, t.ID
	}
	for _, e := range entries {
		name := n.given[e.ID]
		if name == "" {
			name = n.derive(e)
		}
		n.index[e.ID], n.entries = len(n.entries), append(n.entries, e)
		n.of[e.ID], n.bearers[name] = name, append(n.bearers[name], e.ID)
	}
}

func (n *names) derive(e bb.Entry) string {
	stem := e.Kind
	if t, written := n.tasks[e.Task]; written {
		stem = strings.TrimPrefix(n.of[t.Entry]+"/"+t.Role, goalName+"/")
		if e.System {
			stem += "." + e.Kind
		}
	} else if e.Key != "" {
		return e.Key
	}
	n.counts[stem]++
	return fmt.Sprint(stem, ".", n.counts[stem])
}

func (n *names) entry(id bb.EntryID) bb.Entry {
	if i, known := n.index[id]; known {
		return n.entries[i]
	}
	return bb.Entry{}
}

// matches reports whether words mean an entry. Words that are a name mean only what has that name.
// Any others may be the end of its key or source, or a part of its text. No words mean any entry.
func (n *names) matches(words string, id bb.EntryID) bool {
	if bearers, isName := n.bearers[words]; isName {
		return slices.Contains(bearers, id)
	}
	e := n.entry(id)
	return strings.HasSuffix("/"+e.Key, "/"+words) || strings.HasSuffix("/"+e.Source, "/"+words) || containsWords(e.Content(), words)
}

func (n *names) matchesAny(words string, ids []bb.EntryID) bool {
	return slices.ContainsFunc(ids, func(id bb.EntryID) bool { return n.matches(words, id) })
}

// find returns the one entry that words mean. Of several, it takes the one that is shown.
func (n *names) find(words string, shown []bb.EntryID) (bb.EntryID, error) {
	found := n.bearers[words]
	if found == nil {
		found = slices.DeleteFunc(contract.IDs(n.entries), func(id bb.EntryID) bool { return !n.matches(words, id) })
	}
	if inView := slices.DeleteFunc(slices.Clone(found), func(id bb.EntryID) bool { return !slices.Contains(shown, id) }); len(inView) > 0 {
		found = inView
	}
	switch len(found) {
	case 0:
		return 0, fmt.Errorf("no entry has the name, key, source or words %q", words)
	case 1:
		return found[0], nil
	}
	return 0, fmt.Errorf("%q could mean %s; use one of these names", words, n.list(found))
}

func (n *names) list(ids []bb.EntryID) string {
	var all []string
	for _, id := range ids {
		all = append(all, n.of[id])
	}
	return cmp.Or(prose.ListFew(all), "nothing")
}

// describe is a task for a message, as in: researcher for planner.2 ("Who signed?")
func (n *names) describe(speaker string, t bb.Task) string {
	return fmt.Sprintf("%s for %s (%.60q)", speaker, n.of[t.Entry], oneLine(n.entry(t.Entry).Content()))
}

// reference matches @{words}, which stands for an entry's id, and @@{, which stands for @{.
var reference = regexp.MustCompile(`@@\{|@\{[^{}\n]+\}`)

// expand replaces each reference in text.
func (n *names) expand(text string, shown []bb.EntryID) (_ string, err error) {
	text = reference.ReplaceAllStringFunc(text, func(match string) string {
		if match == "@@{" {
			return "@{"
		}
		id, unclear := n.find(match[len("@{"):len(match)-len("}")], shown)
		err = cmp.Or(err, unclear)
		return id.String()
	})
	return text, err
}

// expandJSON is expand for each string in a value.
func (n *names) expandJSON(value json.RawMessage, shown []bb.EntryID) (_ json.RawMessage, err error) {
	value = editStrings(value, func(text string) string {
		text, unclear := n.expand(text, shown)
		err = cmp.Or(err, unclear)
		return text
	})
	return value, err
}

var entryID = regexp.MustCompile(`\b[eE]\d+\b`)

// refer is the reverse of expand, for the ids that are among those given. Any other id stays as
// it is, or becomes other if that is set.
func (n *names) refer(text string, ids []bb.EntryID, other string) string {
	return entryID.ReplaceAllStringFunc(strings.ReplaceAll(text, "@{", "@@{"), func(word string) string {
		var id bb.EntryID
		if id.UnmarshalText([]byte(strings.ToLower(word))) == nil && n.of[id] != "" && slices.Contains(ids, id) {
			return "@{" + n.of[id] + "}"
		}
		return cmp.Or(other, word)
	})
}

func (n *names) referJSON(value json.RawMessage, ids []bb.EntryID) json.RawMessage {
	return editStrings(value, func(text string) string { return n.refer(text, ids, "") })
}

func editStrings(value json.RawMessage, edit func(string) string) json.RawMessage {
	if text, ok := stringIn(value); ok {
		return asJSON(edit(text))
	}
	if len(value) == 0 || value[0] != '{' && value[0] != '[' {
		return value
	}
	return plainjson.Rewrite(value, func(_ string, member json.RawMessage) json.RawMessage { return editStrings(member, edit) })
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// containsWords ignores how the texts are spaced and broken into lines.
func containsWords(text, words string) bool { return strings.Contains(oneLine(text), oneLine(words)) }
