package runs

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/prose"
	"github.com/chilpan/chilpan/internal/lib/timing"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Chat takes turns with the teams that are attached to boards, for somebody who may see only their own scope.
type Chat struct {
	Board *bb.Client // with no limits
	// Patience is how long a turn waits for an agent to connect.
	Patience time.Duration
}

// DefaultPatience gives agents time to find a coordinator that has restarted.
const DefaultPatience = 5 * time.Second

func (c Chat) patience() time.Duration { return cmp.Or(c.Patience, DefaultPatience) }

// AuthorSystem is the author of a chat client's instructions. They are history like any other message, and no rule.
const AuthorSystem = "system"

// A Message is one thing that was said in a conversation.
type Message struct {
	Author string // such as user or assistant
	Name   string // which of them, if there are several
	Text   string
}

func (m Message) entry() bb.Entry {
	return bb.Entry{Kind: protocol.KindChatMessage, Author: m.Author, Title: m.Name, Text: m.Text}
}

// A Turn is a new message to a board's team.
type Turn struct {
	Board   string
	Scope   string // default: a new one
	Message Message
	// Earlier becomes the history of a new scope. A named scope has its own, and takes only what AuthorSystem said.
	Earlier []Message

	Sender string // the name of a token
	Key    string // the same key of one sender, board and scope gives the same run
	Resent bool   // with no Key: an earlier try may have landed
}

// before returns the entries to write ahead of the message.
func (t Turn) before() (entries []bb.Entry) {
	for _, m := range t.Earlier {
		if t.Scope == "" || m.Author == AuthorSystem {
			entries = append(entries, m.entry())
		}
	}
	return entries
}

func (t Turn) digest(of ...any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode([]any{t.Sender, t.Board, t.Scope, of}) // strings always encode
	return fmt.Sprintf("%x", hash.Sum(nil)[:16])
}

// Post starts the turn's run, or returns the one that an earlier try started. With no agent to
// work it, nothing is posted and the error is [protocol.ErrNoAgent].
func (c Chat) Post(ctx context.Context, t Turn) (bb.Run, error) {
	saying := protocol.Saying{
		Board: t.Board, Scope: t.Scope, Before: t.before(), Message: t.Message.entry(),
		Digest: t.digest(t.Earlier, t.Message), Resent: t.Resent && t.Key == "",
	}
	if t.Key != "" {
		ctx = wire.WithRequestID(ctx, "chat-"+t.digest(t.Key))
	}
	for giveUp, pause := time.Now().Add(c.patience()), 20*time.Millisecond; ; pause *= 2 {
		run, err := protocol.Of(c.Board).Say(ctx, saying)
		if !errors.Is(err, protocol.ErrNoAgent) || !time.Now().Before(giveUp) {
			return run, err
		}
		_ = timing.Sleep(ctx, min(pause, time.Until(giveUp))) // Say returns the error
	}
}

// An Answer is how a turn stands, in what its scope may see.
type Answer struct {
	// Run is still running only if no agent is connected to work it. Its Reason may quote a provider's error.
	Run bb.Run

	// These are set if the run is done or partial, and its team names a result.
	Text    string // it cites only what Sources resolves
	Data    json.RawMessage
	Sources []bb.Source
}

// ErrWithheld means that a run has a result which its scope may not see.
var ErrWithheld = &bb.Error{Code: "reply_withheld", Message: "the reply to this message has been withdrawn, or is not open to you"}

// Await waits until no agent can take a turn's run further, and reads its answer.
func (c Chat) Await(ctx context.Context, posted bb.Run) (Answer, error) {
	ctx = protocol.As(ctx, protocol.Caller{Scope: posted.Scope})
	run, err := waitWhileAttended(ctx, c.Board, posted.ID, c.patience())
	if errors.Is(err, bb.ErrNotFound) {
		return Answer{}, protocol.ErrErased
	}
	if err != nil || !run.Delivered() || run.Result == 0 {
		return Answer{Run: run}, err
	}
	var sources []bb.Source
	result, err := c.Board.Entry(ctx, run.Result)
	if err == nil && len(result.Cites) > 0 {
		sources, err = c.Board.Sources(ctx, result.ID)
	}
	if errors.Is(err, bb.ErrNotFound) || err == nil && !result.Current() {
		return Answer{}, ErrWithheld
	}
	return Answer{run, withoutUnresolved(result, sources), result.Data, sources}, err
}

// withoutUnresolved returns a result's text less the citations that lead to no source, such as those of a tool's result.
func withoutUnresolved(result bb.Entry, sources []bb.Source) string {
	unresolved := contract.Set(result.Cites)
	for _, s := range sources {
		delete(unresolved, s.Cited)
	}
	var text []byte
	end := 0
	for _, at := range prose.Citation.FindAllStringIndex(result.Text, -1) {
		ids, _ := contract.Marks(result.Text[at[0]:at[1]]) // what is no id is no citation
		if !slices.ContainsFunc(ids, func(id bb.EntryID) bool { return unresolved[id] }) {
			continue
		}
		var kept []string
		for _, id := range ids {
			if !unresolved[id] {
				kept = append(kept, id.String())
			}
		}
		if lead := result.Text[end:at[0]]; kept == nil {
			text = append(text, strings.TrimSuffix(lead, " ")...)
		} else {
			text = fmt.Appendf(text, "%s[%s]", lead, strings.Join(kept, ", "))
		}
		end = at[1]
	}
	return string(text) + result.Text[end:]
}
