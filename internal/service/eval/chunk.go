package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/service/documents"
)

// A chunk is an entry, with the spans of source text that it contains.
type chunk struct {
	bb.Entry
	spans []span
}

// holds reports whether any of s is in the chunk.
func (c chunk) holds(s span) bool { return slices.ContainsFunc(c.spans, s.overlaps) }

// chunks makes entries of about size bytes: a longer record is split, and shorter
// ones that follow each other in one source are joined. With size zero, it makes
// the entries that import would.
func chunks(texts []*sourceText, size int) []chunk {
	var all []chunk
	for _, o := range texts {
		last := len(all) - 1
		switch {
		case o.document, size > 0 && len(o.Text) > size && len(o.Data) == 0:
			all = append(all, split(o, size)...)
		case last >= 0 && all[last].canJoin(o) && len(all[last].Text)+len(o.Text) < size:
			all[last].join(o)
		default:
			all = append(all, chunk{o.Entry, []span{o.whole()}})
		}
	}
	return all
}

func split(o *sourceText, size int) []chunk {
	source := o.Source
	if !o.document {
		source = "" // a record is plain text, whatever it came from
	}
	var pieces []chunk
	starts, end := o.lineStarts(), 0
	for i, e := range documents.Split(source, o.Text, size) {
		from := max(end, starts[e.Line-1])
		lines := strings.Split(e.Text, "\n")
		own := strings.Join(lines[len(lines)-(e.EndLine-e.Line+1):], "\n") // without a table's header
		start := from + strings.Index(o.Text[from:], own)
		end = start + len(own)
		if text := e.Text; !o.document {
			e = o.Entry
			e.Text, e.Key = text, fmt.Sprintf("%.1000s (%d)", o.Key, i+1)
		}
		pieces = append(pieces, chunk{e, []span{{o, start, end}}})
	}
	return pieces
}

// canJoin reports whether a record continues the chunk, and differs in no field that joining
// would lose.
func (c chunk) canJoin(o *sourceText) bool {
	return !c.spans[0].of.document && c.Source != "" && c.Source == o.Source && c.Kind == o.Kind && c.Title == o.Title &&
		access.SameWalls(c.Entry, o.Entry) && c.Pinned == o.Pinned && slices.Equal(c.Tags, o.Tags) && len(c.Data)+len(o.Data) == 0
}

// join appends a record. The chunk keeps its first author, and names each change of speaker.
func (c *chunk) join(o *sourceText) {
	c.Text += "\n"
	if speaker := c.spans[len(c.spans)-1].of.Author; o.Author != speaker && o.Author != "" {
		c.Text += o.Author + ": "
	}
	c.Text += o.Text
	c.spans = append(c.spans, o.whole())
}

const (
	entriesBoard = "entries"
	importBatch  = 1000
)

// A tempBoard is one board's chunks on a temporary coordinator. Each team, board and variant gets
// a new one: vectors are kept by the model's name alone, and longer ids cost more tokens, so on a
// shared coordinator a figure would depend on what was measured before it.
type tempBoard struct {
	client *bb.Client
	chunks []chunk // with their ids, in order
	byID   map[bb.EntryID]chunk
	byText map[*sourceText][]chunk
	digest string // of the entries, which decide their ids too

	baselines map[bb.Reader]*baselines // for whoever asks the questions
}

// has reports whether an entry is a chunk, rather than something that a run wrote.
func (s *tempBoard) has(id bb.EntryID) bool {
	_, ok := s.byID[id]
	return ok
}

// withTempCoordinator calls fn with the client of a coordinator in a temporary folder.
func withTempCoordinator(fn func(*bb.Client) error) (err error) {
	dir, err := os.MkdirTemp("", "chilpan-eval-")
	if err != nil {
		return fmt.Errorf("make a temporary board: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	member, err := server.Join(server.Options{Dir: dir})
	if err != nil {
		return err
	}
	return errors.Join(fn(member.Client), member.Close())
}

func loadBoard(ctx context.Context, client *bb.Client, chunks []chunk, questions []*question) (*tempBoard, error) {
	s := &tempBoard{client: client, byID: map[bb.EntryID]chunk{}, byText: map[*sourceText][]chunk{}}
	entries, spans := make([]bb.Entry, len(chunks)), map[scopedKey][]span{}
	for i, c := range chunks {
		entries[i], spans[keyOf(c.Entry)] = c.Entry, c.spans
	}
	for batch := range slices.Chunk(entries, importBatch) {
		if _, err := client.Import(ctx, bb.Import{Board: entriesBoard, Entries: batch}); err != nil {
			return nil, err
		}
	}
	for e, err := range client.Entries(ctx, bb.Filter{Board: entriesBoard}) {
		if err != nil {
			return nil, err
		}
		c := chunk{e, spans[keyOf(e)]}
		s.chunks, s.byID[e.ID] = append(s.chunks, c), c
		for _, part := range c.spans {
			s.byText[part.of] = append(s.byText[part.of], c)
		}
	}
	s.digest, s.baselines = digest(entries), map[bb.Reader]*baselines{}
	for _, q := range questions {
		if s.baselines[q.reader()] == nil {
			s.baselines[q.reader()] = newBaselines(s.chunks, q.reader())
		}
	}
	return s, nil
}

// entriesHolding returns the entries that hold any of a piece of evidence.
func (s *tempBoard) entriesHolding(evidence span) []bb.EntryID {
	var ids []bb.EntryID
	for _, c := range s.byText[evidence.of] {
		if c.holds(evidence) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
