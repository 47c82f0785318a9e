package wire

import (
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// secretPrefix tells the secret of a created token from the folder's own token, and lets a scanner find one that has leaked.
const secretPrefix = "chilpan_tok_"

// NewSecret returns the secret of a new token.
func NewSecret() string { return secretPrefix + rand.Text() }

// IsSecret reports whether text has the form that [NewSecret] gives.
func IsSecret(text string) bool { return strings.HasPrefix(text, secretPrefix) }

// HashSecret returns what a secret is known by. It has 130 random bits, so the hash needs no salt and need not be slow.
func HashSecret(secret string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(secret))) }

func revokedSubject(space, hash string) string { return "chilpan." + space + ".revoked." + hash }

// AnnounceRevoked tells HTTP servers to look again at the token with that hash, or the session with that id. One that misses it does so within [PollEvery].
func AnnounceRevoked(conn *nats.Conn, space, hash string) {
	_ = conn.Publish(revokedSubject(space, hash), nil)
}

// ListenRevoked returns a channel that receives a hint whenever that token or session may have been ended.
func (l *Link) ListenRevoked(hash string) (hints <-chan struct{}, stop func()) {
	return l.listen(func(space string) string { return revokedSubject(space, hash) })
}
