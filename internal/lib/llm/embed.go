package llm

import (
	"cmp"
	"context"
	"slices"

	"github.com/sashabaranov/go-openai"
)

// maxVectorBytes holds 8,192 dimensions, written one to a line.
const maxVectorBytes = 256 << 10

// Embed returns a vector for each text, in order and all of one length, from
// one request. It fails as Send does. The caller keeps the texts, and their
// number, within the model's limits.
func (c *Client) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	input := make([]string, len(texts))
	for i, text := range texts {
		input[i] = cmp.Or(text, noContent) // One empty text would fail them all.
	}
	var list openai.EmbeddingResponse
	var undecoded error
	x := &exchange{limit: maxReplyBytes + len(texts)*maxVectorBytes}
	res, err := c.perform(ctx, x, func(ctx context.Context) error {
		list, undecoded = x.openAI().CreateEmbeddings(ctx, openai.EmbeddingRequest{Model: openai.EmbeddingModel(c.config.Model), Input: input})
		return undecoded
	})
	if err != nil {
		return nil, err
	}
	if undecoded != nil || len(list.Data) == 0 {
		return nil, c.malformed(res, "embeddings")
	}
	vectors, ok := sortVectors(list.Data)
	if !ok || len(vectors) != len(texts) {
		return nil, c.fail(Transient, res.status,
			"%s sent %d vectors for %d texts, not one each and all of one length; check that %s is an embedding model",
			c.Endpoint(), len(list.Data), len(texts), c.config.Model)
	}
	return vectors, nil
}

// sortVectors sorts by index, and is false if one is missing or of another length.
// If the server gave no indexes, the order is the one it sent.
func sortVectors(data []openai.Embedding) ([][]float32, bool) {
	slices.SortStableFunc(data, func(a, b openai.Embedding) int { return cmp.Compare(a.Index, b.Index) })
	indexed := data[0].Index != 0 || data[len(data)-1].Index != 0
	vectors := make([][]float32, len(data))
	for i, d := range data {
		if (indexed && d.Index != i) || len(d.Embedding) == 0 || len(d.Embedding) != len(data[0].Embedding) {
			return nil, false
		}
		vectors[i] = d.Embedding
	}
	return vectors, true
}
