package index

import (
	"context"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/access"
	"github.com/chilpan/chilpan/internal/lib/search"
)

// A Set is the indexes of the boards that one request searches.
type Set struct {
	indexes []*index
	model   string // whose vectors it searches, if any
}

// Rebuilt returns the set with the given boards indexed afresh from tx, which has
// been rewound. The others, which are usually the large ones, keep their index.
func (s Set) Rebuilt(tx *store.Tx, boards []string) Set {
	s.indexes = slices.Clone(s.indexes)
	for i, x := range s.indexes {
		if slices.Contains(boards, x.board) {
			s.indexes[i] = newIndex(x.indexKey)
			s.indexes[i].catchUp(context.Background(), tx)
		}
	}
	return s
}

// Search ranks the entries of the given kinds that a reader sees. A nil reader sees all. It also returns
// those of them that the set's model has not embedded yet, oldest first.
func (s Set) Search(tx *store.Tx, reader *bb.Reader, kinds []string, q search.Query) (hits []search.Hit, unembedded []bb.EntryID) {
	var docs search.Selection
	for _, x := range s.indexes {
		docs = append(docs, x.seenBy(tx, reader, kinds)...)
	}
	if q.Model = s.model; s.model == "" {
		q.Vector = nil
		return search.Search(docs, q), nil
	}
	for _, id := range docs.LoadVectors(s.model, func(id uint64) ([]float32, bool) { return tx.Vector(s.model, bb.EntryID(id)) }) {
		unembedded = append(unembedded, bb.EntryID(id))
	}
	slices.Sort(unembedded)
	return search.Search(docs, q), unembedded
}

func (x *index) seenBy(tx *store.Tx, reader *bb.Reader, kinds []string) (docs search.Selection) {
	if reader == nil {
		return x.selection(nil, kinds, func(bb.Entry) bool { return true })
	}
	scopes := access.Scopes(*reader)
	outside := func(e bb.Entry) bool { return access.Sees(bb.Reader{Scope: reader.Scope, Role: reader.Role}, e) }
	run, _ := tx.Run(reader.Run)
	if run.Board == x.board && run.RerunOf != 0 {
		// To drop the hits of the runs that a rerun may not see after ranking would leave their words in every score.
		docs = x.selection(scopes, kinds, func(e bb.Entry) bool { return outside(e) && !inSharedScope(run, e) })
		docs = append(docs, x.ofRerun(tx, run).selection(scopes, kinds, outside)...)
	} else {
		docs = x.selection(scopes, kinds, outside)
	}
	if run.Board == x.board && run.Scope != reader.Scope { // a class mixes runs, so the reader's own has an index apart
		inside := bb.Reader{Scope: reader.Scope, Role: reader.Role, Run: someRun}
		docs = append(docs, x.ofRun(tx, run.ID).selection(scopes, kinds, func(e bb.Entry) bool { return access.Sees(inside, e) })...)
	}
	return docs
}

// SearchWithin is [Set.Search] for somebody who is no one reader. It ranks the entries of the given scopes whose walls
// admits accepts. That is asked of one entry for many. With no scopes it ranks all, and those entries have none.
func (s Set) SearchWithin(scopes []string, admits func(bb.Entry) bool, kinds []string, q search.Query) []search.Hit {
	var docs search.Selection
	for _, x := range s.indexes {
		docs = append(docs, x.selection(scopes, kinds, admits)...)
	}
	return search.Search(docs, q)
}

// Posts returns up to limit of the newest entries that were posted to one scope of a board outside
// any run, oldest first. It leaves out what was imported from files.
func (s Set) Posts(board, scope string, limit int) (posts []bb.EntryID) {
	for _, x := range s.indexes {
		if x.board == board {
			for _, id := range x.docs.SelectIn(scope, func(class string) bool { return hasMark(class, postMark) }).Newest(limit) {
				posts = append(posts, bb.EntryID(id))
			}
		}
	}
	return posts
}
