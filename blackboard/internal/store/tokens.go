package store

import (
	"bytes"
	"iter"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The table of tokens has two keys for each: the token under the hash of its secret, and that hash under its name.
// The hash of a revoked token stays, under revoked, so that a restore does not bring the token back.
const byHash, byName, revoked = "hash", "name", "revoked"

// Token returns the token whose secret has that hash.
func (tx *Tx) Token(hash string) (bb.Token, bool) {
	return load[bb.Token](tx, tokens, key(byHash, hash))
}

// TokenHash returns the hash of the token with that name, or "" if there is none.
func (tx *Tx) TokenHash(name string) string {
	hash, _ := load[string](tx, tokens, key(byName, name))
	return hash
}

// PutToken stores a token.
func (tx *Tx) PutToken(hash string, t bb.Token) {
	tx.save(tokens, key(byHash, hash), t)
	tx.save(tokens, key(byName, t.Name), hash)
}

// DeleteToken removes the token with that name.
func (tx *Tx) DeleteToken(name string) {
	hash := tx.TokenHash(name)
	tx.put(tokens, key(byHash, hash), nil)
	tx.put(tokens, key(byName, name), nil)
	tx.put(tokens, key(revoked, hash), []byte{})
}

// keepRevocations ends the tokens and sessions that a later state of the board has ended.
func (tx *Tx) keepRevocations(later *Tx) {
	for _, prefix := range []dbKey{key(revoked), key(signedOut)} {
		for k, value := range later.rows(tokens, prefix, prefix) {
			tx.put(tokens, bytes.Clone(k), value)
		}
	}
	for _, t := range slices.Collect(tx.Tokens()) {
		if tx.get(tokens, key(revoked, tx.TokenHash(t.Name))) != nil {
			tx.DeleteToken(t.Name)
		}
	}
}

// Tokens yields every token, in no useful order.
func (tx *Tx) Tokens() iter.Seq[bb.Token] { return byPrefix[bb.Token](tx, tokens, key(byHash)) }

// RunsWithin yields the runs of one scope of a board or, with no scope given, of the whole board.
func (tx *Tx) RunsWithin(board, scope string) iter.Seq[bb.Run] {
	prefix := key(board)
	if scope != "" {
		prefix = key(board, scope)
	}
	return records[bb.Run](tx, runs, func(yield func(uint64) bool) {
		for k := range tx.keys(scopeRuns, prefix, prefix) {
			if !yield(lastID(k)) {
				return
			}
		}
	})
}
