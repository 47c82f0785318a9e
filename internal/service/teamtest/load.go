package teamtest

import (
	"cmp"
	"fmt"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/prose"
)

// A File is a case file that has been read and checked, with its team.
type File struct {
	Dir   string // where its paths start
	team  *team.Team
	cases []testCase
}

// Load reads a case file. Its cases test the team that it names, unless another is given.
// An error gives the line and column of one mistake, and matches [bb.ErrInvalid].
func Load(path string, other *team.Team) (*File, error) {
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, bb.ErrInvalid.With("cannot read the case file: %v", err)
	}
	return parse(path, source, other)
}

func parse(path string, source []byte, t *team.Team) (*File, error) {
	f, err := decodeFile(path, source)
	if err != nil {
		return nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	switch {
	case err != nil:
		return nil, err
	case f.Team == "" || len(f.Cases) == 0:
		return nil, f.errorf(`a case file needs "team" and at least one of "cases"`)
	case t == nil:
		if t, err = LoadTeam(filepath.Dir(path), f.Team); err != nil {
			return nil, f.errorf("its team does not load: %v", err)
		}
	}
	for i := range f.Cases {
		c := &f.Cases[i]
		c.Name = cmp.Or(c.Name, fmt.Sprint("case ", i+1))
		if err := cmp.Or(c.checkGiven(dir), c.checkScript(), c.checkExpectation()); err != nil {
			return nil, err
		}
	}
	return &File{dir, t, f.Cases}, nil
}

// within returns a path that starts at dir, unless it is absolute.
func within(dir, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(dir, path)
}

func (c *testCase) checkGiven(dir string) error {
	if c.Goal.onBoard("").Content() == "" {
		return c.errorf(`the case needs a "goal"`)
	}
	for _, path := range append([]string{c.Docs}, c.Each...) {
		if _, err := os.Stat(within(dir, path)); err != nil {
			return c.errorf("the case names a path that cannot be read: %v", err)
		}
	}
	onCaseBoard := []entry{c.Goal}
	for _, t := range c.Earlier {
		onCaseBoard = append(onCaseBoard, t.Goal, *cmp.Or(t.Result, &entry{}))
	}
	for _, it := range c.Items {
		onCaseBoard = append(append(onCaseBoard, it.entry), it.Passages...)
	}
	named := map[string]bool{}
	for i, e := range slices.Concat(onCaseBoard, c.Entries) {
		posted := e.onBoard(bb.KindPassage)
		switch err := cmp.Or(posted.Validate(), bb.CheckName("board", posted.Board)); {
		case err != nil:
			return e.errorf("%v", err)
		case e.Board != "" && i < len(onCaseBoard):
			return e.errorf(`only what is under "entries" can have a board`)
		case e.Name != "" && named[e.Name]:
			return e.errorf("another entry has the name %q", e.Name)
		}
		named[e.Name] = true
	}
	return nil
}

func (c *testCase) checkScript() error {
	for speaker, r := range linesOf(c.Replies) {
		switch forms := countTrue(r.Entries != nil, r.Cannot != "", r.Calls != nil, r.Pass != nil, r.Fault != "", r.Error != ""); {
		case forms > 1, r.Text != "" && forms == 1 && r.Calls == nil && r.Pass == nil:
			return r.errorf("a reply has one of text, entries, cannot, calls, pass, fault and error; only calls and pass go with a text")
		case r.Fault != "" && !slices.Contains(faults, r.Fault):
			return r.errorf("fault must be one of %s", prose.ListFew(faults))
		case r.Final && r.Error == "":
			return r.errorf("final goes with an error")
		case r.Pass != nil && !strings.HasSuffix(speaker, "."+helperCheck):
			return r.errorf("pass is the reply of a check; list it under %s.%s", speaker, helperCheck)
		}
	}
	for _, r := range linesOf(c.Tools) {
		if r.Unknown != "" && r.Error+r.Result != "" {
			return r.errorf("a call whose outcome is unknown has no result or error")
		}
	}
	for _, a := range linesOf(c.People) {
		if says := a.Approve != nil || a.Text != "" || a.Data != nil; says == a.Retry {
			return a.errorf("an answer has text, data or approve, or else only retry")
		}
	}
	return nil
}

func (c *testCase) checkExpectation() error {
	e := c.Expect
	switch {
	case countTrue(e.State != "", e.Reason != "", e.Roles != nil, e.Tools != nil, e.Result != nil, len(e.Outputs) > 0, len(e.Views) > 0) == 0:
		return c.errorf("the case expects nothing; give it at least expect: {state: done}")
	case e.State != "" && !slices.Contains(restingStates, e.State):
		return e.errorf("state must be one of %s, not %.40q", strings.Trim(fmt.Sprint(restingStates), "[]"), e.State)
	}
	var errs []error
	if e.Result != nil {
		errs = append(errs, e.Result.check())
	}
	for _, o := range e.Outputs {
		errs = append(errs, needsRole(o.position, o.Role), o.check())
	}
	for _, v := range e.Views {
		errs = append(errs, needsRole(v.position, v.Role), v.checkAt(v.position, len(v.Holds)+len(v.Omits) > 0))
	}
	return cmp.Or(errs...)
}

func needsRole(at position, role string) error {
	if role == "" {
		return at.errorf(`the condition needs a "role"`)
	}
	return nil
}

func (c entryCondition) check() error {
	return c.checkAt(c.position, c.Equals != nil || c.Data != nil || len(c.Cites) > 0)
}

// checkAt refuses a condition that anything would meet, unless it has other parts.
func (c textCondition) checkAt(at position, hasOthers bool) error {
	if _, err := regexp.Compile(c.Matches); err != nil {
		return at.errorf("matches is no regular expression: %v", err)
	}
	if !hasOthers && strings.Join(slices.Concat(c.Contains, c.Lacks), "")+c.Matches == "" {
		return at.errorf("the condition asks for nothing")
	}
	return nil
}

func countTrue(conditions ...bool) int {
	return len(slices.DeleteFunc(conditions, func(holds bool) bool { return !holds }))
}

// linesOf yields each line of a part of the script with the name that it is listed under, in a fixed order.
func linesOf[K cmp.Ordered, L any](part map[K][]L) iter.Seq2[K, *L] {
	return func(yield func(K, *L) bool) {
		for _, name := range slices.Sorted(maps.Keys(part)) {
			for i := range part[name] {
				if !yield(name, &part[name][i]) {
					return
				}
			}
		}
	}
}
