package protocol

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The first tag of a tool_call or tool_result entry is the call's idempotency key. These may follow it.
const (
	// TagRepeatable marks a call that is safe to make again. Any other is an action.
	TagRepeatable = "repeatable"
	// TagFailed marks the result of a call that failed.
	TagFailed = "failed"
	// TagNotStarted, with TagFailed, marks the result of a call that was turned away, and had no effect.
	TagNotStarted = "not_started"
	// TagUnknown marks the result of a call that gave no answer.
	TagUnknown = "unknown"
	// TagReported marks a result that a person gave, since the tool's own was lost.
	TagReported = "reported"
)

// TagAsResult marks the guidance that repeats what a person answered in a role's place.
const TagAsResult = "as_result"

// ErrRanElsewhere refuses the note of an action that another turn has taken. Its agent then asks a person.
var ErrRanElsewhere = &bb.Error{Code: "ran_elsewhere", Message: "another turn has made this same call"}

// LayerTools is the layer of a view that holds the task's tool turns.
const LayerTools = "tools"

// Why an action may have run, for the causes that both an agent and the coordinator may find.
const (
	AgentStopped = "its agent was stopped during the call"
	AfterRestore = "the board was restored from a backup, and has no record of what was done after that"
)

// IsAction reports whether an entry notes the start of a call that is not repeatable.
func IsAction(e bb.Entry) bool {
	return e.System && e.Kind == bb.KindToolCall && len(e.Tags) > 0 && !slices.Contains(e.Tags, TagRepeatable)
}

// Confirms reports whether an entry is a tool's own report that its call succeeded.
func Confirms(result bb.Entry) bool {
	return result.Kind == bb.KindToolResult && !slices.ContainsFunc(result.Tags, func(tag string) bool {
		return tag == TagFailed || tag == TagUnknown || tag == TagReported
	})
}

const maxTitleBytes = 120

// An Approval is a tool call that waits for a person. It and the [Decision] on it
// are in the Journal of the task's later attempts.
type Approval struct {
	Key       string          `json:"key"` // names the call among those of its task
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Resume    json.RawMessage `json:"resume,omitempty"` // whatever the next attempt needs to carry on from here

	// MayHaveRun, if set, says why the call may have taken effect already. The person may then
	// give its outcome, which comes back as a tool_result in place of a Decision.
	MayHaveRun string `json:"may_have_run,omitempty"`
	// InDoubt says that if the call is refused, its model is told that nobody knows whether it took effect.
	// The cause may be in the lease, which a replay does not have.
	InDoubt bool `json:"in_doubt,omitempty"`
	// Saved says that the call would not run, since a rerun has its result from an earlier run.
	Saved bool `json:"saved,omitempty"`

	// Deadline is how long a person has to decide, after which the call is refused. Zero means for ever.
	Deadline time.Duration `json:"deadline,omitempty"`
}

// A Decision answers the [Approval] with the same key.
type Decision struct {
	Key      string `json:"key"`
	Approved bool   `json:"approved"`
	// Duplicate says that another turn had made the same call, and the person was shown that.
	// Unconfirmed adds that the tool never reported success for it.
	Duplicate   bool `json:"duplicate,omitempty"`
	Unconfirmed bool `json:"unconfirmed,omitempty"`

	// The coordinator refuses a call itself if its deadline has passed, or if another task has the same one pending.
	// In that case there is no Approval, so the decision has its Resume.
	Expired bool            `json:"expired,omitempty"`
	Pending bb.TaskID       `json:"pending,omitzero"`
	Resume  json.RawMessage `json:"resume,omitempty"`
}

// CallIn returns the call of a tool_call or an approval entry.
func CallIn(e bb.Entry) (call Approval) {
	if e.Kind != bb.KindToolCall {
		_ = json.Unmarshal(e.Data, &call) // the coordinator wrote it
		return call
	}
	if len(e.Tags) > 0 {
		call.Key = e.Tags[0]
	}
	call.Tool, call.Arguments = e.Text, e.Data
	return call
}

// DecisionIn returns the decision that an entry records, if it is one.
func DecisionIn(e bb.Entry) (d Decision, found bool) {
	found = e.Kind == bb.KindDecision && json.Unmarshal(e.Data, &d) == nil
	return d, found
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// CallTitle is the title of a call's entries: the tool and its arguments, on one line. The
// longest strings are cut first, so that a short one such as a path is not lost behind them.
func CallTitle(tool string, arguments json.RawMessage) string {
	title := tool + " " + string(arguments)
	for limit := maxTitleBytes; len(title) > maxTitleBytes && limit >= 16; limit -= 8 {
		title = clip(jsonString.ReplaceAllStringFunc(title, func(s string) string { return clip(s, limit, `…"`) }), 20*maxTitleBytes, "…")
	}
	title = clip(title, maxTitleBytes, "…")
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, title)
}

// clip cuts JSON text to at most limit bytes, with end as the last of them, and leaves no escape open.
func clip(text string, limit int, end string) string {
	if len(text) <= limit {
		return text
	}
	return strings.TrimRight(strings.ToValidUTF8(text[:limit-len(end)], ""), `\`) + end
}
