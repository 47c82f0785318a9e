package server

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	// lookBack is how many of a scope's runs a saying is compared with.
	lookBack = 20
	// resendWindow outlasts the tries of a client that waits ten minutes for each.
	resendWindow = time.Hour
	// resendPause is the longest that a client pauses between tries. A run that came to rest longer ago
	// may have been answered, and its words said anew.
	resendPause = 30 * time.Second
)

func (r request) say(in protocol.Saying) (bb.Run, error) {
	id, err := write(r, func(s schedule.Step) (bb.EntryID, error) {
		if in.Resent {
			switch run, found := earlierTry(s, in); {
			case found && in.Scope == "": // it may be the run of another customer who said the same
				return 0, protocol.ErrMaybeTwice
			case found && run.State != bb.RunRunning && s.Now.Sub(run.Updated) > resendPause:
				return 0, protocol.ErrMaybeTwice
			case found:
				return run.ID, nil
			}
		}
		return r.postSaying(s, in)
	})
	if err != nil {
		return bb.Run{}, err
	}
	return read(r, func(tx *store.Tx) (bb.Run, error) {
		run, found := tx.Run(id)
		switch first, _ := tx.Entry(id); {
		case !found:
			return bb.Run{}, protocol.ErrErased
		case !slices.Contains(first.Tags, digestTag(in)):
			return bb.Run{}, protocol.ErrKeyReused
		}
		return run, nil
	})
}

// sentTag starts the tag that has a saying's digest.
const sentTag = "sent:"

func digestTag(in protocol.Saying) string { return sentTag + in.Digest }

func beforeTag(before []bb.Entry) string {
	data, _ := json.Marshal(before) // it came from JSON
	sum := sha256.Sum256(data)
	return fmt.Sprintf("with:%x", sum[:16])
}

// latestRuns yields the newest runs of a scope, newest first, with their first entries.
func latestRuns(tx *store.Tx, board, scope string) iter.Seq2[bb.Run, bb.Entry] {
	return func(yield func(bb.Run, bb.Entry) bool) {
		looked := 0
		for run := range tx.RunsBefore(board, scope, math.MaxUint64) {
			first, _ := tx.Entry(run.ID)
			if looked++; !yield(run, first) || looked == lookBack {
				return
			}
		}
	}
}

// lastSaid returns the message of a scope's last saying, or the zero Entry.
func lastSaid(tx *store.Tx, board, scope string) bb.Entry {
	for _, first := range latestRuns(tx, board, scope) {
		if len(first.Tags) > 0 && strings.HasPrefix(first.Tags[0], sentTag) {
			return first
		}
	}
	return bb.Entry{}
}

// A new scope is named by the start of its message's digest, the time, and a random part.
// So the first try of a message with no scope can be found without reading other scopes.
func newScopePrefix(in protocol.Saying) string { return fmt.Sprintf("chat-%.8s-", in.Digest) }
func newScopeTime(t time.Time) string          { return fmt.Sprintf("%011x", t.UnixMilli()) }

// earlierTry returns the newest run that the same sender started lately with the same words.
func earlierTry(s schedule.Step, in protocol.Saying) (bb.Run, bool) {
	since := s.Now.Add(-resendWindow)
	if in.Scope == "" {
		if in.Scope = s.Tx.LastScope(in.Board, newScopePrefix(in), newScopeTime(since)); in.Scope == "" {
			return bb.Run{}, false
		}
	}
	for run, first := range latestRuns(s.Tx, in.Board, in.Scope) {
		if run.Updated.After(since) && slices.Contains(first.Tags, digestTag(in)) {
			return run, true
		}
	}
	return bb.Run{}, false
}

// postSaying writes as a limited caller in the saying's scope would.
func (r request) postSaying(s schedule.Step, in protocol.Saying) (bb.EntryID, error) {
	board, _ := s.Tx.Board(in.Board)
	if board.Rules == "" {
		return 0, protocol.ErrNoTeam
	}
	rules, message := s.Tx.Rules(board.Rules), in.Message
	message.Board, message.Kind, message.Tags = in.Board, kindAnswered(rules), []string{digestTag(in)}
	if message.Kind == "" || contract.CheckStart(rules, bb.Entry{Kind: message.Kind, Text: "any"}) != nil {
		return 0, bb.ErrInvalid.With("the team of board %s takes no chat messages; it needs a role with when: {kind: goal}", in.Board)
	}
	r.caller = &caller{Token: protocol.Owner().Token, assistant: true}
	r.caller.Scope = cmp.Or(in.Scope, newScopePrefix(in)+newScopeTime(s.Now)+"-"+strings.ToLower(rand.Text()))
	if in.Scope == "" {
		message.Tags = append(message.Tags, protocol.TagOneOff)
	}
	v, before := r.viewer(s.Tx), slices.Clone(in.Before)
	if len(before) > 0 {
		tag := beforeTag(before)
		if message.Tags = append(message.Tags, tag); slices.Contains(lastSaid(s.Tx, in.Board, r.caller.Scope).Tags, tag) {
			before = nil
		}
	}
	for i := range before {
		before[i].Board = in.Board
		if err := v.admit(&before[i]); err != nil {
			return 0, err
		}
	}
	if err := cmp.Or(contract.CheckPost(message), v.admit(&message)); err != nil {
		return 0, err
	}
	if !r.hasAgentsFor(rules, message.Kind) {
		return 0, protocol.ErrNoAgent
	}
	if _, err := s.Import(bb.Import{Board: in.Board, Entries: before}); err != nil {
		return 0, err
	}
	id, err := s.Post(bb.Write{Entry: message})
	if _, started := s.Tx.Run(id); err == nil && !started {
		err = bb.ErrInvalid.With("no role of the team takes this message, so it was not posted")
	}
	return id, err
}

// kindAnswered returns goal or, if that wakes nobody, the one kind that wakes a role and that no role or timer writes.
func kindAnswered(rules bb.Rules) string {
	if contract.WokenBy(rules, bb.KindGoal) {
		return bb.KindGoal
	}
	var kinds []string
	for _, role := range rules.Roles {
		for _, kind := range role.When {
			written := postsKind(rules, kind) || slices.ContainsFunc(rules.Roles, func(r bb.Role) bool { return r.Writes == kind })
			if !written && kind != bb.KindItem && !slices.Contains(kinds, kind) {
				kinds = append(kinds, kind)
			}
		}
	}
	if len(kinds) != 1 {
		return ""
	}
	return kinds[0]
}

// hasAgentsFor reports whether each role that the kind always wakes has an agent. People and programs
// need not be connected to get their tasks.
func (s *Server) hasAgentsFor(rules bb.Rules, kind string) bool {
	agents := s.connectedAgents()
	return !slices.ContainsFunc(rules.Roles, func(role bb.Role) bool {
		needed := slices.Contains(role.When, kind) && role.Where == "" && role.Person == nil && role.External == nil
		return needed && !protocol.CanLease(agents, bb.Task{Team: rules.Team, Role: role.Name})
	})
}
