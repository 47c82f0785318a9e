package view

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	embedBatch = 32
	// An embedder's tokenizer may count several times what ours does, so a text
	// that it refuses is halved this often before it is given up on.
	maxHalvings = 2
)

// An Embedder gives vectors to queries and entries. Vectors only improve search,
// so no failure of one ever costs a write or a task.
type Embedder struct {
	*team.Embeddings
	llm *llm.Client
}

// NewEmbedder returns nil for a team with no embeddings.
func NewEmbedder(t *team.Team) (*Embedder, error) {
	if !t.Embeds() {
		return nil, nil
	}
	client, err := t.Embeddings.NewClient()
	if err = cmp.Or(err, t.Embeddings.CheckKey()); err != nil {
		return nil, bb.ErrInvalid.With("embeddings: %v", err)
	}
	return &Embedder{t.Embeddings, client}, nil
}

// Read fetches material that is ranked by vectors too, after embedding whatever
// the query searches that has no vector yet. Before any such work it calls
// mayEmbed, which reports whether it had to wait for another agent. If the
// endpoint fails, the material is ranked as far as it can be, and trouble says why.
func (e *Embedder) Read(ctx context.Context, board *bb.Client, q protocol.Query, fetch func(protocol.Query) (protocol.Material, error), mayEmbed func() (bool, error)) (m protocol.Material, trouble, err error) {
	if q.Vector, trouble = e.embedOne(ctx, q.Text); len(q.Vector) > 0 {
		q.Model = e.Name
	}
	for {
		if m, err = fetch(q); err != nil || trouble != nil || len(m.Unembedded) == 0 {
			return m, trouble, err
		}
		if waited, err := mayEmbed(); err != nil {
			return m, nil, err
		} else if waited {
			continue
		}
		for batch := range slices.Chunk(m.Unembedded, embedBatch) {
			var vectors []protocol.Embedding
			if vectors, trouble = e.embedEntries(ctx, batch); trouble != nil {
				break
			}
			if err := protocol.Of(board).Embed(ctx, e.Name, vectors); err != nil {
				return m, nil, err
			}
		}
	}
}

// embedEntries tries the batch in one request, and then one at a time, so that
// an entry which the endpoint refuses holds up no other.
func (e *Embedder) embedEntries(ctx context.Context, entries []bb.Entry) ([]protocol.Embedding, error) {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = e.start(entry.Title+"\n"+entry.Content(), e.MaxTokens)
	}
	var vectors [][]float32
	if !slices.Contains(texts, "") {
		vectors, _ = e.llm.Embed(ctx, texts) // the tries below meet any error again
	}
	embeddings := make([]protocol.Embedding, len(entries))
	for i, entry := range entries {
		embeddings[i].Entry = entry.ID
		var err error
		if vectors != nil {
			embeddings[i].Vector = vectors[i]
		} else if embeddings[i].Vector, err = e.embedOne(ctx, texts[i]); err != nil {
			return nil, err
		}
	}
	return embeddings, nil
}

// embedOne returns no vector and no error for a text that cannot have one. It
// tells that from a fault of the endpoint by whether a plain word gets one.
func (e *Embedder) embedOne(ctx context.Context, text string) ([]float32, error) {
	for halvings := range maxHalvings + 1 {
		if text = e.start(text, e.MaxTokens>>halvings); text == "" {
			return nil, nil
		}
		vectors, err := e.llm.Embed(ctx, []string{text})
		if err == nil {
			return vectors[0], nil
		}
		if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Status == 0 || failure.Class == llm.RateLimited {
			return nil, fmt.Errorf("embeddings: %w", err)
		}
	}
	if _, err := e.llm.Embed(ctx, []string{"word"}); err != nil {
		return nil, fmt.Errorf("embeddings: %w", err)
	}
	return nil, nil
}

func (e *Embedder) start(text string, tokens int) string {
	start, _ := contextview.Cut(strings.TrimSpace(text), tokens, e.llm.Counter())
	return start
}
