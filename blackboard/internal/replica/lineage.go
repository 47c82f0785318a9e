package replica

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/chilpan/chilpan/blackboard/internal/store"
)

// NATS can lose the end of the log, as in a power cut, and then gives the same sequences to other records. So a
// position alone does not show that the log has what a file has. As in Raft, it takes a position and the term that wrote it.

// maxSpans is how many terms a lineage remembers. A file that has missed more is taken on trust.
const maxSpans = 1000

// A lineage lists the terms that wrote to the log, oldest first. It is the data
// of each claim, and is sent again before each snapshot, so that it outlasts a purge.
type lineage []span

// A span is the positions after those of the span before, up to Last.
type span struct {
	Term string `json:"term"` // empty if it is forgotten, or was led by the first release
	Last uint64 `json:"last"`
}

// lineage returns the spans of all positions up to the head's.
func (s *stream) lineage(ctx context.Context, head record) (lineage, error) {
	unknown := lineage{{Last: head.Position}}
	if head.Term == "" {
		return unknown, nil
	}
	ctx, cancel := context.WithTimeout(ctx, headWithin)
	defer cancel()
	msg, err := s.handle.GetLastMsgForSubject(ctx, s.subject(lineages))
	switch {
	case errors.Is(err, jetstream.ErrMsgNotFound): // it was purged by hand
		return unknown, nil
	case err != nil:
		return nil, err
	case msg.Sequence < head.Epoch:
		return nil, errors.New("a NATS node that is behind has answered")
	}
	var spans lineage
	if err := json.Unmarshal(msg.Data, &spans); err != nil {
		return nil, s.foreign(msg.Sequence)
	}
	if len(spans) == 0 || spans[len(spans)-1].Last < head.Position {
		spans = append(spans, span{head.Term, head.Position})
	}
	return spans, nil
}

// encode forgets the oldest terms until the rest fit in size bytes.
func (l lineage) encode(size int) []byte {
	for {
		data, _ := json.Marshal(l) // plain fields
		if len(l) <= maxSpans && len(data) <= size {
			return data
		}
		l = append(lineage{{Last: l[1].Last}}, l[2:]...)
	}
}

// errAhead is for a file with writes that the log lacks, while a NATS node that is behind may be the cause.
var errAhead = errors.New("if this lasts, NATS has lost them")

// checkHeld fails unless the log has the file's last batch, and so all before it.
func (r *Replica) checkHeld(ctx context.Context, f file, head record) error {
	term := head.Term
	switch {
	case f.Position > head.Position && (f.Position > head.seq || head.Position == 0):
		return fmt.Errorf("%s has writes that stream %s lacks (it is at position %d, and the stream at %d); %w. %s",
			r.Dir, r.stream.name, f.Position, head.Position, errAhead, waysOn)
	case f.Position > head.Position:
		return r.forked()
	case f.term == "":
		return nil
	case f.Position < head.Epoch:
		spans, err := r.stream.lineage(ctx, head)
		if err != nil {
			return err
		}
		term = spans[slices.IndexFunc(spans, func(s span) bool { return s.Last >= f.Position })].Term
	}
	if term != "" && term != f.term {
		return r.forked()
	}
	return nil
}

func (r *Replica) forked() error {
	return refuse("%s has writes that stream %s has lost, as after a power cut without sync_interval: always, and another coordinator has gone on without them. %s",
		r.Dir, r.stream.name, waysOn)
}

// filePlace is a place as a file keeps it: with the term that wrote the position after the name of the history.
func filePlace(history, term string, position uint64) store.Place {
	return store.Place{History: strings.TrimSuffix(history+"/"+term, "/"), Position: position}
}

// filePlace is where a file is once it has all that the log had with this record, if its term wrote the last batch.
func (r record) filePlace() store.Place { return filePlace(r.History, r.Term, r.Position) }
