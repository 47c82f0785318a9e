package store

import (
	"bytes"
	"time"

	"github.com/chilpan/chilpan/internal/board/protocol"
)

// signedOut starts the keys, in the table of tokens, of the sessions that were ended early. They sort by expiry.
const signedOut = "signed_out"

func sessionKey(s protocol.Session) dbKey {
	return append(key(signedOut).id(uint64(s.Expires.Unix())), s.ID...)
}

// SignedOut reports whether a session that has yet to expire was ended.
func (tx *Tx) SignedOut(s protocol.Session) bool { return tx.get(tokens, sessionKey(s)) != nil }

// SignOut ends a session, and forgets the ended ones that have expired by now.
func (tx *Tx) SignOut(s protocol.Session, now time.Time) {
	var expired []dbKey
	live := sessionKey(protocol.Session{Expires: now})
	for k := range tx.keys(tokens, key(signedOut), key(signedOut)) {
		if bytes.Compare(k, live) >= 0 {
			break
		}
		expired = append(expired, bytes.Clone(k))
	}
	for _, k := range expired {
		tx.put(tokens, k, nil)
	}
	tx.save(tokens, sessionKey(s), true)
}
