package protocol

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Rerun asks for a new run of an earlier one's goal, on the same board and in the same scope.
type Rerun struct {
	Run   bb.EntryID `json:"run"`
	Rules bb.Rules   `json:"rules"`
	Tags  []string   `json:"tags,omitempty"` // of the new goal
	Fresh bool       `json:"fresh,omitempty"`
}

// Rerun starts a rerun. It first cancels the goal's last run if that is still open, or
// fails with [bb.ErrConflict] if an agent is working on it.
func (c Client) Rerun(ctx context.Context, r Rerun) (bb.Run, error) {
	return wire.Ask[bb.Run](ctx, c.link(), wire.Rerun, r)
}

// A Precedent is what the earlier runs of a rerun did in the place of one of its tasks.
type Precedent struct {
	Fresh bool      `json:"fresh,omitempty"` // then only Acted and Restored are set
	Task  bb.TaskID `json:"task,omitzero"`   // of the same role on the same entry, if there was one
	// Calls are that task's answered calls in order, each with only the limits that it was fitted to.
	Calls []bb.Receipt `json:"calls,omitempty"`
	// Results are those of that task's actions, in order.
	Results []SavedResult `json:"results,omitempty"`
	// Acted has the actions of any earlier run that one of this task's might repeat.
	Acted []Acted `json:"acted,omitempty"`
	// Restored says that an earlier run came from a backup, so that it may have done more than the board knows.
	Restored bool `json:"restored,omitempty"`
}

// A SavedResult is the outcome of an action, which a rerun takes in place of running it again.
type SavedResult struct {
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Cited     string          `json:"cited,omitempty"` // as [CitedIn] gives it
	Entry     bb.EntryID      `json:"entry"`
}

// Acted is the last action of one tool by one role.
type Acted struct {
	Tool string     `json:"tool"`
	Role string     `json:"role"`
	Run  bb.EntryID `json:"run"`
	// Call is its tool_call entry. It is zero if the action was on another item, which has
	// since been edited or removed, so that the task's own item may be a new form of it.
	Call bb.EntryID `json:"call,omitzero"`
	// Unknown is for the agent to set, if its team has no such role or that role no such tool any more.
	Unknown bool `json:"-"`
}

// TagReused marks the tool_call and tool_result of an action whose result a rerun took from an earlier run. The tool did not run.
const TagReused = "reused"

// CallSignature is the same for two tool calls that differ only in the ids by which they cite the same words.
func CallSignature(tool string, arguments json.RawMessage, cited string) string {
	return tool + " " + prose.Citation.ReplaceAllLiteralString(string(arguments), "[]") + cited
}

// CitedIn is a digest of the entries that a call's arguments cite, or empty if they cite none.
func CitedIn(arguments json.RawMessage, find func(bb.EntryID) bb.Entry) string {
	ids, _ := contract.Marks(string(arguments)) // what is no id cites nothing
	if ids == nil {
		return ""
	}
	hash := sha256.New()
	for _, id := range ids {
		if e := find(id); e.ID != 0 {
			fmt.Fprintf(hash, "%q %q %q\n", e.Source, e.Title, WithoutIDs(e))
		} else {
			fmt.Fprintln(hash, id)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)[:12])
}

// Reusable returns the call of an earlier run that answers the leased task's request with
// this fingerprint, or nil. Of its receipt, only the reply's text and the ids are set.
func (c Client) Reusable(ctx context.Context, f Fence, fingerprint string) (*bb.Receipt, error) {
	return wire.Ask[*bb.Receipt](ctx, c.link(), wire.Reusable, wire.With(f, fingerprint))
}

// Reuse stores a call that was answered from the one that it Reuses, and costs nothing.
func (c Client) Reuse(ctx context.Context, f Fence, r bb.Receipt) (bb.CallID, error) {
	return wire.Ask[bb.CallID](ctx, c.link(), wire.Reuse, wire.With(f, r))
}

// A Comparison says how the outputs of a run differ from those of another.
type Comparison struct {
	With    bb.EntryID `json:"with"` // by default the run that it is a rerun of or, if that did not deliver, the last that did
	Same    int        `json:"same"`
	Changed int        `json:"changed"`
	New     int        `json:"new"`
	Gone    int        `json:"gone"`
	// Outputs are the first thousand of those that are not the same.
	Outputs []OutputChange `json:"outputs"`
	// Dropped are people's corrections, and their posts beneath an output, that the rerun did not keep.
	Dropped []bb.EntryID `json:"dropped,omitempty"`
}

// An OutputChange pairs an output with the one in its place. A new one has no Was, and one that is gone no Entry.
type OutputChange struct {
	State string     `json:"state"` // changed, new or gone
	Kind  string     `json:"kind"`
	Item  string     `json:"item,omitempty"` // the place of the item that it is beneath
	Entry bb.EntryID `json:"entry,omitzero"`
	Was   bb.EntryID `json:"was,omitzero"`
}

// Compare compares the outputs of a run with those of another, apart from the ids that they cite.
// If with is zero, the run must be a rerun, and is compared with the one before it.
func (c Client) Compare(ctx context.Context, run, with bb.EntryID) (Comparison, error) {
	return wire.Ask[Comparison](ctx, c.link(), wire.Compare, wire.With(run, with))
}

var recordID = regexp.MustCompile(`\b[et]\d+\b`)

// WithoutIDs is an entry's content with no ids in it, so that it can be compared with one of another run.
// It keeps a word that only looks like an id.
func WithoutIDs(e bb.Entry) string {
	isNotice := e.System && e.Kind == bb.KindNotice
	if len(e.Cites) == 0 && !isNotice {
		return e.Content()
	}
	return recordID.ReplaceAllStringFunc(e.Content(), func(word string) string {
		var id bb.EntryID
		if isNotice || id.UnmarshalText([]byte(word)) == nil && slices.Contains(e.Cites, id) {
			return word[:1]
		}
		return word
	})
}
