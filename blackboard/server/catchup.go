package server

import (
	"iter"
	"runtime"
	"slices"
	"strings"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/lib/search"
)

const (
	// batchBytes is how much of a board one goroutine reads for the index at a time.
	batchBytes = 128 << 10
	// partBytes stands for an entry's labels, and for each of its tags and citations.
	partBytes = 100
)

// catchUp brings the index to the state of tx. It waits for the searches under way
// only if it has something to change.
func (x *index) catchUp(tx *store.Tx) {
	if x.seq == 0 || x.prunes != tx.Prunes() { // a prune leaves no changes to follow
		x.prunes = tx.Prunes()
		x.mu.Lock()
		clear(x.shelves)
		x.mu.Unlock()
		x.takeIn(func(yield func(bb.Entry) bool) {
			for e := range tx.Entries(x.board, 0, 0) {
				if !tx.Condemned(e) && !yield(e) {
					return
				}
			}
		})
	} else {
		x.takeIn(func(yield func(bb.Entry) bool) {
			for c := range tx.Changes(x.board, x.seq) {
				if e, found := tx.Entry(c.Entry); found && !yield(e) {
					return
				}
			}
		})
	}
	x.seq = tx.Seq()
}

// takeIn shelves entries in their order, while the other cores read those ahead.
func (x *index) takeIn(entries iter.Seq[bb.Entry]) {
	var (
		batch []bb.Entry
		bytes int
		ahead []func() // each waits for a batch's cards, and shelves them
	)
	for e := range entries {
		batch, bytes = append(batch, e), bytes+len(e.Text)+len(e.Data)+partBytes*(1+len(e.Tags)+len(e.Cites))
		if bytes < batchBytes {
			continue
		}
		full, cards := batch, make(chan []search.Card, 1)
		go func() { cards <- cardsOf(full) }()
		batch, bytes, ahead = nil, 0, append(ahead, func() { x.shelve(full, <-cards) })
		if len(ahead) > 2*runtime.GOMAXPROCS(0) {
			ahead[0]()
			ahead = slices.Delete(ahead, 0, 1)
		}
	}
	for _, shelve := range ahead {
		shelve()
	}
	if len(batch) > 0 {
		x.shelve(batch, cardsOf(batch))
	}
}

// cardsOf leaves blank the card of an entry that is not current.
func cardsOf(entries []bb.Entry) []search.Card {
	cards := make([]search.Card, len(entries))
	for i, e := range entries {
		if !e.Current() {
			continue
		}
		doc := search.Doc{
			ID: uint64(e.ID), Text: strings.Join(append([]string{e.Content()}, e.Tags...), " "),
			Title: e.Title, Author: e.Author, Source: e.Source, Line: e.Line, Time: e.Time,
		}
		for _, id := range e.Cites {
			doc.Links = append(doc.Links, uint64(id))
		}
		cards[i] = doc.Card()
	}
	return cards
}

func (x *index) shelve(entries []bb.Entry, cards []search.Card) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.built.Add(int64(len(entries)))
	for i, e := range entries {
		s := x.shelfOf(e)
		if !e.Current() {
			s.docs.Remove(uint64(e.ID))
			delete(s.unembedded, e.ID)
			continue
		}
		s.docs.File(cards[i])
		if x.model != "" {
			s.unembedded[e.ID] = true
		}
	}
}
