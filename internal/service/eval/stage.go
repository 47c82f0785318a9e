package eval

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

const (
	stageBoard  = "entries"
	importBatch = 1000
)

// A stage is a coordinator that holds one board's chunks. Each board and trial
// has its own: ids cost tokens, so a figure would otherwise depend on what was
// measured before it.
type stage struct {
	client *bb.Client
	chunks []chunk // with their ids, in order
	byID   map[bb.EntryID]chunk
	cutOf  map[*original][]chunk
}

// onCoordinator calls fn with the client of a coordinator in a temporary folder.
func onCoordinator(fn func(*bb.Client) error) (err error) {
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

func onStage(ctx context.Context, chunks []chunk, fn func(*stage) error) error {
	return onCoordinator(func(client *bb.Client) error {
		s := &stage{client: client, byID: map[bb.EntryID]chunk{}, cutOf: map[*original][]chunk{}}
		if err := s.set(ctx, chunks); err != nil {
			return fmt.Errorf("import the entries: %w", err)
		}
		return fn(s)
	})
}

func (s *stage) set(ctx context.Context, chunks []chunk) error {
	entries, spans := make([]bb.Entry, len(chunks)), map[slot][]span{}
	for i, c := range chunks {
		entries[i], spans[slotOf(c.Entry)] = c.Entry, c.spans
	}
	for batch := range slices.Chunk(entries, importBatch) {
		if _, err := s.client.Import(ctx, bb.Import{Board: stageBoard, Entries: batch}); err != nil {
			return err
		}
	}
	for e, err := range s.client.Entries(ctx, bb.Filter{Board: stageBoard}) {
		if err != nil {
			return err
		}
		c := chunk{e, spans[slotOf(e)]}
		s.chunks, s.byID[e.ID] = append(s.chunks, c), c
		for _, part := range c.spans {
			s.cutOf[part.of] = append(s.cutOf[part.of], c)
		}
	}
	return nil
}

// holders returns the entries that hold any of a piece of evidence.
func (s *stage) holders(evidence span) []bb.EntryID {
	var ids []bb.EntryID
	for _, c := range s.cutOf[evidence.of] {
		if c.holds(evidence) {
			ids = append(ids, c.ID)
		}
	}
	return ids
}
