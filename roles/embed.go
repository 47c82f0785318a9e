package roles

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	embedBatch = 32
	// An embedder's tokenizer may count several times what ours does, so a text
	// that it refuses is halved this often before it is given up on.
	maxHalvings = 2
)

// An embedder gives vectors to queries and entries. Vectors only improve search,
// so no failure of one ever costs a write or a task.
type embedder struct {
	*endpoint
	maxTokens int // of one text
}

func (all *endpoints) openEmbedder(e *embeddings) (*embedder, error) {
	if e == nil {
		return nil, nil
	}
	endpoint, err := all.open(e.model)
	if err = cmp.Or(err, e.unconfigured()); err != nil {
		return nil, bb.ErrInvalid.With("embeddings: %v", err)
	}
	return &embedder{endpoint, e.maxTokens}, nil
}

// A reader fetches material for a query.
type reader func(bb.Query) (bb.Material, error)

// read fetches material that is ranked by vectors too, after embedding whatever
// the query searches that has no vector yet. Before any such work it calls
// mayEmbed, which reports whether it had to wait for another agent. If the
// endpoint fails, the material is ranked as far as it can be, and trouble says why.
func (e *embedder) read(ctx context.Context, board *bb.Client, q bb.Query, fetch reader, mayEmbed func() (bool, error)) (m bb.Material, trouble, err error) {
	if q.Vector, trouble = e.embedOne(ctx, q.Text); len(q.Vector) > 0 {
		q.Model = e.name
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
			if err := protocol.Of(board).Embed(ctx, e.name, vectors); err != nil {
				return m, nil, err
			}
		}
	}
}

// embedEntries tries the batch in one request, and then one at a time, so that
// an entry which the endpoint refuses holds up no other.
func (e *embedder) embedEntries(ctx context.Context, entries []bb.Entry) ([]protocol.Embedding, error) {
	texts := make([]string, len(entries))
	for i, entry := range entries {
		texts[i] = e.start(entry.Title+"\n"+entry.Content(), e.maxTokens)
	}
	var vectors [][]float32
	if !slices.Contains(texts, "") {
		vectors, _ = e.client.Embed(ctx, texts) // the tries below meet any error again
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
func (e *embedder) embedOne(ctx context.Context, text string) ([]float32, error) {
	for halvings := range maxHalvings + 1 {
		if text = e.start(text, e.maxTokens>>halvings); text == "" {
			return nil, nil
		}
		vectors, err := e.client.Embed(ctx, []string{text})
		if err == nil {
			return vectors[0], nil
		}
		if failure, ok := errors.AsType[*llm.Error](err); !ok || failure.Status == 0 || failure.Class == llm.RateLimited {
			return nil, fmt.Errorf("embeddings: %w", err)
		}
	}
	if _, err := e.client.Embed(ctx, []string{"word"}); err != nil {
		return nil, fmt.Errorf("embeddings: %w", err)
	}
	return nil, nil
}

func (e *embedder) start(text string, tokens int) string {
	start, _ := contextview.Cut(strings.TrimSpace(text), tokens, e.client.Counter())
	return start
}
