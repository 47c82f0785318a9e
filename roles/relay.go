package roles

import (
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// relayEvery is short enough to look live, and spares NATS a message for each token.
const relayEvery = 50 * time.Millisecond

// A relay passes a reply on to whoever watches, as the model writes it. It is fed
// by [llm.Request.OnText] alone, which has already removed any secret.
type relay struct {
	board protocol.Client

	mu      sync.Mutex
	piece   bb.Text
	pending []byte
}

func (j *job) relay(id bb.CallID) *relay {
	t := j.lease.Task
	return &relay{board: j.client, piece: bb.Text{Board: t.Board, Run: t.Run, Task: t.ID, Call: id, Role: t.Role}}
}

func (r *relay) hear(delta string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 {
		time.AfterFunc(relayEvery, r.flush)
	}
	r.pending = append(r.pending, delta...)
}

func (r *relay) flush() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.pending) == 0 {
		return
	}
	r.piece.Text = string(r.pending)
	r.board.SendText(r.piece)
	r.piece.Offset, r.pending = r.piece.Offset+len(r.pending), r.pending[:0]
}
