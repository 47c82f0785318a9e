package index

import (
	"container/list"
	"iter"

	bb "github.com/chilpan/chilpan/blackboard"
)

// rotation is a tree of runs in nested groups, where the members of each group take turns. A group
// exists only while it has a run beneath it. The zero value is empty.
type rotation struct {
	root member
	runs map[bb.EntryID]*member
}

// A member is a group or a run.
type member struct {
	parent *member
	place  *list.Element // in the parent's line
	depth  int

	name   string
	line   list.List          // of *member, with the one whose turn it is first
	groups map[string]*member // those in line that are groups
	last   *member            // the one that was served last

	run     bb.EntryID
	version string // of the run's team file
}

func (t *rotation) has(run bb.EntryID) bool { return t.runs[run] != nil }

// add puts a run, which must be new, in the named groups, outermost first.
func (t *rotation) add(run bb.EntryID, version string, groups ...string) {
	at := &t.root
	for _, name := range groups {
		if at.groups == nil {
			at.groups = map[string]*member{}
		}
		if at.groups[name] == nil {
			at.groups[name] = at.join(&member{name: name})
		}
		at = at.groups[name]
	}
	if t.runs == nil {
		t.runs = map[bb.EntryID]*member{}
	}
	t.runs[run] = at.join(&member{run: run, version: version})
}

// join puts a newcomer behind all that are waiting, so that no stream of them can starve those. It
// goes ahead only of the member that has just been served.
func (m *member) join(newcomer *member) *member {
	newcomer.parent, newcomer.depth = m, m.depth+1
	if m.last != nil {
		newcomer.place = m.line.InsertBefore(newcomer, m.last.place)
	} else {
		newcomer.place = m.line.PushBack(newcomer)
	}
	return newcomer
}

// remove takes a run out, if it is there, and with it the groups that it leaves empty.
func (t *rotation) remove(run bb.EntryID) {
	for m := t.runs[run]; m != nil && m.parent != nil && m.line.Len() == 0; m = m.parent {
		m.parent.line.Remove(m.place)
		delete(m.parent.groups, m.name)
		if m.parent.last == m {
			m.parent.last = nil
		}
	}
	if delete(t.runs, run); len(t.runs) == 0 { // a map keeps the memory of its largest size
		t.runs, t.root.groups = nil, nil
	}
}

// inOrder yields the runs within the named groups, starting with the one whose turn it is.
// The run that was just yielded may be removed.
func (t *rotation) inOrder(within ...string) iter.Seq[*member] {
	return func(yield func(*member) bool) {
		at := &t.root
		for _, name := range within {
			if at = at.groups[name]; at == nil {
				return
			}
		}
		at.walk(yield)
	}
}

func (m *member) walk(yield func(*member) bool) bool {
	if m.run != 0 {
		return yield(m)
	}
	for place := m.line.Front(); place != nil; {
		next := place.Next()
		if !place.Value.(*member).walk(yield) {
			return false
		}
		place = next
	}
	return true
}

// served sends a run and its groups to the end of their lines. The outermost groups, as many as fixed, keep
// their places: an agent that had no choice of them has used no turn that others were waiting for.
func (m *member) served(fixed int) {
	for ; m.depth > fixed; m = m.parent {
		m.parent.line.MoveToBack(m.place)
		m.parent.last = m
	}
}
