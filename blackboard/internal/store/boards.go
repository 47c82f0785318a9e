package store

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"iter"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

// Board returns a board by name.
func (tx *Tx) Board(name string) (bb.Board, bool) { return load[bb.Board](tx, boards, key(name)) }

// PutBoard stores a board.
func (tx *Tx) PutBoard(b bb.Board) { tx.save(boards, key(b.Name), b) }

// Boards yields every board by name.
func (tx *Tx) Boards() iter.Seq[bb.Board] { return byPrefix[bb.Board](tx, boards, key()) }

// Document returns the record of an imported file.
func (tx *Tx) Document(board, scope, name string) (protocol.Document, bool) {
	return load[protocol.Document](tx, documents, key(board, scope, name))
}

// PutDocument stores the record of an imported file, or removes it if the digest is empty.
func (tx *Tx) PutDocument(board, scope string, d protocol.Document) {
	if d.Digest == "" {
		tx.put(documents, key(board, scope, d.Name), nil)
	} else {
		tx.save(documents, key(board, scope, d.Name), d)
	}
}

// Documents yields the records of the files imported to one scope.
func (tx *Tx) Documents(board, scope string) iter.Seq[protocol.Document] {
	return byPrefix[protocol.Document](tx, documents, key(board, scope))
}

// DocumentsWithoutKeys is [Tx.Documents], and quicker, since a file has a key for each of its entries.
func (tx *Tx) DocumentsWithoutKeys(board, scope string) (found []protocol.Document) {
	type head struct {
		protocol.Document
		Keys skipped `json:"keys"`
	}
	for h := range byPrefix[head](tx, documents, key(board, scope)) {
		found = append(found, h.Document)
	}
	return found
}

// skipped is a JSON value that is not decoded.
type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// PutRules stores rules once, however many runs use them, and returns their digest.
func (tx *Tx) PutRules(r bb.Rules) string {
	data, _ := json.Marshal(r) // it came from JSON
	sum := sha256.Sum256(data)
	digest := hex.EncodeToString(sum[:12])
	if tx.get(rules, key(digest)) == nil {
		tx.put(rules, key(digest), data)
	}
	tx.Rules(digest) // a prune spares the rules that enter the cache while it looks for unused ones
	return digest
}

// Rules returns the rules with that digest. They are shared and must not be changed.
func (tx *Tx) Rules(digest string) bb.Rules {
	if cached, ok := tx.store.rules.Load(digest); ok {
		return cached.(bb.Rules)
	}
	r, found := load[bb.Rules](tx, rules, key(digest))
	if found {
		tx.store.rules.Store(digest, r)
	}
	return r
}
