package journal

import (
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/tools"
)

// Saved returns the result that the next run of an action takes from an earlier run of the goal, or zero.
// The tool is then not called. If the model makes a call twice, the earlier task must have too.
func (j *Journal) Saved(c Call) bb.EntryID {
	if j.lease.Precedent == nil || c.Repeatable {
		return 0
	}
	own, _ := j.resultsOf(c)
	made, signature := len(own), protocol.CallSignature(c.Name, []byte(c.Arguments), c.Cited)
	for _, saved := range j.lease.Precedent.Results {
		arguments, _ := tools.ParseArguments(string(saved.Arguments)) // they were validated before the call was noted
		if protocol.CallSignature(saved.Tool, []byte(arguments.Canonical()), saved.Cited) == signature {
			if made--; made < 0 {
				return saved.Entry
			}
		}
	}
	return 0
}

// earlierDoubt says why an action of a rerun that has no saved result may repeat one of an earlier run.
func (j *Journal) earlierDoubt(c Call) string {
	p := j.lease.Precedent
	if p == nil || j.Saved(c) != 0 {
		return ""
	}
	i := slices.IndexFunc(p.Acted, func(a protocol.Acted) bool { return a.Tool == c.Name })
	if i < 0 { // the tool may have been renamed
		i = slices.IndexFunc(p.Acted, func(a protocol.Acted) bool { return a.Unknown })
	}
	switch {
	case i >= 0 && p.Acted[i].Call == 0:
		return fmt.Sprintf("this is a rerun, and run %s called %s for an item that has since been edited, renamed or removed", p.Acted[i].Run, p.Acted[i].Tool)
	case i >= 0:
		return fmt.Sprintf("this is a rerun, and run %s had called %s, last in %s", p.Acted[i].Run, p.Acted[i].Tool, p.Acted[i].Call)
	case p.Restored:
		return protocol.AfterRestore
	}
	return ""
}
