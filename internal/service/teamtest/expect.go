package teamtest

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// maxDetailBytes bounds the text that a failure shows.
const maxDetailBytes = 4000

// judge compares the run, which has come to rest, with what the case expects.
func (t *trial) judge(ctx context.Context) error {
	tasks, err := protocol.Collect(t.board.Tasks(ctx, bb.Filter{Run: t.run.ID}))
	if err != nil {
		return err
	}
	posting, err := runs.PostingTask(ctx, t.board, t.run)
	if err != nil {
		return err
	}
	e := t.Expect
	if want := cmp.Or(e.State, bb.RunDone); t.run.State != want {
		t.fail(e.position, t.troubles(tasks), "state: expected %s, got %s", want, t.run.State)
	}
	if why := t.troubles(tasks); !containsWords(why, e.Reason) {
		t.fail(e.position, why, "reason: expected it to contain %q", e.Reason)
	}
	t.compareTally("roles", e.Roles, rolesThatRan(tasks, posting))
	t.compareTally("tools", e.Tools, toolsThatRan(t.names.entries, t.toolRuns))
	switch {
	case e.Result == nil:
	case t.run.Result == 0:
		t.fail(e.Result.position, "", "result: the run has none")
	default:
		t.judgeEntries("result", *e.Result, []bb.EntryID{t.run.Result})
	}
	for _, o := range e.Outputs {
		t.judgeOutputs(o, tasks)
	}
	for _, v := range e.Views {
		t.judgeViews(v)
	}
	failUnused(t, t.Replies, "reply of", t.roleHint)
	failUnused(t, t.Tools, "result of", t.toolHint)
	failUnused(t, t.People, "answer to", t.roleHint)
	return nil
}

// troubles is the run's reason, and that of each task which is not done.
func (t *trial) troubles(tasks []bb.Task) string {
	lines := []string{t.run.Reason}
	for _, task := range tasks {
		if task.State != bb.TaskDone {
			lines = append(lines, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", t.names.describe(task.Role, task), task.State, task.Reason), ": "))
		}
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// rolesThatRan counts the tasks that were started, but for the one that posts items.
func rolesThatRan(tasks []bb.Task, posting bb.Task) tally {
	ran := tally{}
	for _, task := range tasks {
		if task.ID != posting.ID && (task.Token > 0 || task.State == bb.TaskDone) {
			ran[task.Role]++
		}
	}
	return ran
}

// toolsThatRan adds the calls in the journals to those that are counted already.
func toolsThatRan(entries []bb.Entry, counted tally) tally {
	ran := maps.Clone(counted)
	for _, e := range entries {
		if e.System && e.Kind == bb.KindToolCall {
			ran[e.Text]++
		}
	}
	return ran
}

func (t *trial) compareTally(what string, want, got tally) {
	if want == nil {
		return
	}
	all := maps.Clone(want)
	maps.Copy(all, got)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch {
		case want[name] == anyCount && got[name] == 0:
			t.fail(t.Expect.position, "", "%s: expected %s to run, and it did not", what, name)
		case want[name] != anyCount && want[name] != got[name]:
			t.fail(t.Expect.position, "", "%s: runs of %s: expected %d, got %d", what, name, want[name], got[name])
		}
	}
}

func (t *trial) judgeOutputs(c outputCondition, tasks []bb.Task) {
	var outputs []bb.EntryID
	for _, task := range tasks {
		if task.Role == c.Role && t.names.matches(c.For, task.Entry) {
			outputs = append(outputs, task.Outputs...)
		}
	}
	what := strings.TrimSuffix("output of "+c.Role+" for "+c.For, " for ")
	if outputs == nil {
		t.fail(c.position, "", "%s: there is none%s", what, t.roleHint(c.Role))
	}
	t.judgeEntries(what, c.entryCondition, outputs)
}

// A difference is one part of a condition that does not hold.
type difference struct{ message, detail string }

// judgeEntries fails unless one of the entries meets the condition. It reports on the one that comes nearest.
func (t *trial) judgeEntries(what string, c entryCondition, ids []bb.EntryID) {
	var fewest []difference
	for i, id := range ids {
		if found := t.differences(c, t.names.entry(id)); i == 0 || len(found) < len(fewest) {
			fewest = found
		}
	}
	t.report(c.position, what, fewest)
}

func (t *trial) report(at position, what string, found []difference) {
	for i, d := range found {
		if i+1 < len(found) && found[i+1].detail == d.detail { // it is shown once, after the last
			d.detail = ""
		}
		t.fail(at, view.Clip(strings.TrimSpace(d.detail), maxDetailBytes), "%s: %s", what, d.message)
	}
}

func (t *trial) differences(c entryCondition, e bb.Entry) []difference {
	found := t.textDifferences(c.textCondition, e.Text, e.Cites)
	if c.Equals != nil {
		// The diff has names where the texts have ids.
		if want, err := t.names.expand(*c.Equals, e.Cites); err != nil || strings.TrimSpace(want) != strings.TrimSpace(e.Text) {
			found = append(found, difference{"the text differs", diff(*c.Equals, t.names.refer(e.Text, e.Cites, ""))})
		}
	}
	if want, err := t.names.expandJSON(c.Data, e.Cites); err != nil || !includes(e.Data, want) {
		found = append(found, difference{"the data differs", diff(string(c.Data), string(e.Data))})
	}
	cited := slices.Clone(e.Cites)
	for i := 0; i < len(cited) && c.Cites != nil; i++ {
		cited = contract.Unique(append(cited, t.names.entry(cited[i]).Cites...))
	}
	for _, words := range c.Cites {
		if !t.names.matchesAny(words, cited) {
			found = append(found, difference{fmt.Sprintf("expected it to cite %q", words), "it cites " + t.names.list(cited)})
		}
	}
	return found
}

func (t *trial) textDifferences(c textCondition, text string, shown []bb.EntryID) (found []difference) {
	for i, words := range slices.Concat(c.Contains, c.Lacks) {
		expanded, err := t.names.expand(words, shown)
		switch has, wanted := containsWords(text, expanded), i < len(c.Contains); {
		case err != nil:
			found = append(found, difference{message: err.Error()})
		case wanted && !has:
			found = append(found, difference{fmt.Sprintf("expected it to contain %q", words), text})
		case has && !wanted:
			found = append(found, difference{fmt.Sprintf("expected it not to contain %q", words), text})
		}
	}
	if !regexp.MustCompile(c.Matches).MatchString(text) { // it was checked when the file was read
		found = append(found, difference{"expected it to match " + c.Matches, text})
	}
	return found
}

// viewsOf returns a view for each task that a condition is about, with all that the task's calls were shown.
func (t *trial) viewsOf(c viewCondition) (views []seenView) {
	for _, v := range t.views {
		if v.speaker != c.Role || !t.names.matches(c.For, v.task.Entry) {
			continue
		}
		if i := slices.IndexFunc(views, func(other seenView) bool { return other.task.ID == v.task.ID }); i < 0 {
			views = append(views, v)
		} else {
			views[i].text += strings.TrimPrefix(v.text, views[i].text) // a later turn starts with the one before
			views[i].shown = contract.Unique(slices.Concat(views[i].shown, v.shown))
		}
	}
	return views
}

func (t *trial) judgeViews(c viewCondition) {
	views := t.viewsOf(c)
	if views == nil {
		t.fail(c.position, "", "view of %s: no model or program was given one%s", strings.TrimSuffix(c.Role+" for "+c.For, " for "), t.roleHint(c.Role))
	}
	for _, v := range views {
		found, held := t.textDifferences(c.textCondition, v.text, v.shown), "it holds "+t.names.list(v.shown)
		for i, words := range slices.Concat(c.Holds, c.Omits) {
			switch has, wanted := t.names.matchesAny(words, v.shown), i < len(c.Holds); {
			case wanted && !has:
				found = append(found, difference{fmt.Sprintf("expected it to hold %q", words), held})
			case has && !wanted:
				found = append(found, difference{fmt.Sprintf("expected it to omit %q", words), held})
			case !has && !t.names.matchesAny(words, contract.IDs(t.names.entries)): // or a slip would pass for a wall that holds
				found = append(found, difference{message: fmt.Sprintf("there is no entry %q for it to omit", words)})
			}
		}
		t.report(c.position, "view of "+t.names.describe(v.speaker, v.task), found)
	}
}

func failUnused[L interface{ when() cue }](t *trial, part map[string][]L, what string, hint func(name string) string) {
	for name, line := range linesOf(part) {
		if !t.used[line] {
			t.fail((*line).when().position, "", "this %s %s was never used%s", what, name, hint(name))
		}
	}
}

// roleHint ends a message about a speaker that the team does not have.
func (t *trial) roleHint(speaker string) string {
	name, helper, isHelper := strings.Cut(speaker, ".")
	switch role := t.file.team.Roles[name]; {
	case role == nil:
		return "; the team has no such role" + team.DidYouMean(name, t.file.team.RoleNames())
	case isHelper && !slices.Contains(helpers, helper):
		return "; after the role comes one of " + strings.Join(helpers, ", ")
	case role.Engine == team.EnginePerson && t.Replies[speaker] != nil:
		return `; a person works the role, so its answers go under "people"`
	}
	return ""
}

func (t *trial) toolHint(name string) string {
	var known []string
	for _, tool := range t.file.team.Tools {
		if tool.MCP == nil {
			known = append(known, tool.Name)
		}
		definitions, _ := t.definitions(tool)
		for _, d := range definitions {
			known = append(known, d.Name)
		}
	}
	switch slices.Sort(known); {
	case slices.Contains(known, name):
		return ""
	case name == team.QueryTool || slices.Contains(boardTools, name):
		return "; the tool is built in, and really runs"
	}
	return `; neither the team nor "mcp" declares such a tool` + team.DidYouMean(name, known)
}

func diff(want, got string) string {
	return udiff.Unified("expected", "got", strings.TrimSpace(want)+"\n", strings.TrimSpace(got)+"\n")
}

// includes reports whether a JSON value equals want, but for keys of objects that want leaves out. Any includes nil.
func includes(value, want json.RawMessage) bool {
	var have, wanted any
	return want == nil || json.Unmarshal(value, &have) == nil && json.Unmarshal(want, &wanted) == nil && includesValue(have, wanted)
}

func includesValue(value, want any) bool {
	switch want := want.(type) {
	case []any:
		list, ok := value.([]any)
		return ok && slices.EqualFunc(list, want, includesValue)
	case map[string]any:
		object, ok := value.(map[string]any)
		for key, member := range want {
			have, found := object[key]
			ok = ok && found && includesValue(have, member)
		}
		return ok
	}
	return value == want
}
