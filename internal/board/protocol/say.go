package protocol

import (
	"context"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// KindChatMessage is the kind of what a chat client sends beside its new message.
const KindChatMessage = "chat_message"

// A Saying is a message to the team that is attached to a board.
type Saying struct {
	Board string `json:"board"`
	Scope string `json:"scope,omitempty"` // default: a new one that nobody can guess

	// Before is written ahead of the message, and wakes nobody. It is left out if the scope's last
	// saying brought the same, as a client's instructions come with every turn.
	Before []bb.Entry `json:"before,omitempty"`
	// Message starts the run. The coordinator gives it the kind that the team answers.
	Message bb.Entry `json:"message"`

	// Digest is the same, in hex, whenever the same sender says the same. It is kept as
	// a tag of the message, so that it is erased with it.
	Digest string `json:"digest"`
	// Resent says that an earlier try may have landed, under another request id.
	Resent bool `json:"resent,omitempty"`
}

// The errors of [Client.Say]. They have codes of their own because a customer may read their messages.
var (
	ErrNoTeam     = &bb.Error{Code: "model_not_found", Message: "there is no such board with a team attached"}
	ErrNoAgent    = &bb.Error{Code: "no_agent", Message: "no agent is connected, so the message was not posted; send it again later"}
	ErrKeyReused  = &bb.Error{Code: "idempotency_key_reused", Message: "this Idempotency-Key was used with other messages; give each new message a new key"}
	ErrMaybeTwice = &bb.Error{Code: "maybe_repeated", Message: "this may be a repeat of a message that was already received, so it was not posted; if it is new, send it again"}
	ErrErased     = &bb.Error{Code: "erased", Message: "this part of the conversation has been erased"}
)

// Say posts a message with what came before it, all in one write, and returns its run.
// A request id that has been used gives the run that it gave then.
func (c Client) Say(ctx context.Context, s Saying) (bb.Run, error) {
	return wire.Ask[bb.Run](ctx, c.link(), wire.Say, s)
}

// TagOneOff marks a message that named no scope, and was given one of its own.
const TagOneOff = "one_off"
