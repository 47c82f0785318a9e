package server

import (
	"cmp"
	"slices"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// validToken returns the token whose secret has that hash, unless it has ended.
func (r request) validToken(hash string) (bb.Token, error) {
	return read(r, func(tx *store.Tx) (bb.Token, error) {
		t, found := tx.Token(hash)
		switch {
		case !found:
			return bb.Token{}, bb.ErrUnauthorized.With("the token is wrong, or has been revoked")
		case !t.Expires.IsZero() && !r.now().Before(t.Expires):
			return bb.Token{}, bb.ErrUnauthorized.With("token %s expired at %s", t.Name, t.Expires.Format(time.RFC3339))
		}
		return t, nil
	})
}

func (r request) createToken(in wire.Pair[string, bb.Token]) (bb.Token, error) {
	hash, t := in.For, in.With
	t.Can, t.Expires, t.Created, t.Creator = withoutRepeats(t.Can), t.Expires.UTC(), r.now(), r.token.Name
	_, err := exec(r, func(s schedule.Step) error { // A stored result would keep the scope's name past its erasure.
		switch err := t.Validate(); {
		case err != nil:
			return err
		case t.Name == protocol.DefaultAuthor:
			return bb.ErrInvalid.With("%q signs what is written with the folder's own token; choose another name", t.Name)
		case !t.Expires.IsZero() && !t.Expires.After(s.Now):
			return bb.ErrInvalid.With("the token would have expired already, at %s", t.Expires.Format(time.RFC3339))
		case !manages(r.token, t):
			return bb.ErrForbidden.With("token %s may create only tokens with its own board and scope", r.token.Name)
		case !r.token.Expires.IsZero() && (t.Expires.IsZero() || t.Expires.After(r.token.Expires)):
			return bb.ErrForbidden.With("token %s may create only tokens that expire by %s, as it does", r.token.Name, r.token.Expires.Format(time.RFC3339))
		case s.Tx.TokenHash(t.Name) != "":
			return bb.ErrConflict.With("there is a token named %s already; revoke it first, or choose another name", t.Name)
		}
		s.Tx.PutToken(hash, t)
		return nil
	})
	return t, err
}

func withoutRepeats(rights []bb.Right) (once []bb.Right) {
	for _, right := range rights {
		if !slices.Contains(once, right) {
			once = append(once, right)
		}
	}
	return once
}

// manages reports whether an admin may create, list and revoke a token: it is within the admin's board and scope.
func manages(admin, t bb.Token) bool {
	return t.Board == cmp.Or(admin.Board, t.Board) && t.Scope == cmp.Or(admin.Scope, t.Scope)
}

func (r request) tokens(none) ([]bb.Token, error) {
	return read(r, func(tx *store.Tx) ([]bb.Token, error) {
		all := slices.SortedFunc(tx.Tokens(), func(a, b bb.Token) int { return strings.Compare(a.Name, b.Name) })
		return slices.DeleteFunc(all, func(t bb.Token) bool { return !manages(r.token, t) }), nil
	})
}

// revokeToken answers a request that is sent again with the name alone.
func (r request) revokeToken(name string) (bb.Token, error) {
	revoked := bb.Token{Name: name, Can: []bb.Right{}}
	hash, err := write(r, func(s schedule.Step) (string, error) {
		hash := s.Tx.TokenHash(name)
		t, found := s.Tx.Token(hash)
		if !found || !manages(r.token, t) {
			if wire.IsSecret(name) { // it must not be repeated
				return "", bb.ErrInvalid.With("give the token's name, not its secret; see: coordinator token list")
			}
			return "", bb.ErrNotFound.With("there is no token %.80q; see: coordinator token list", name)
		}
		s.Tx.DeleteToken(name)
		revoked = t
		return hash, nil
	})
	if err == nil {
		wire.AnnounceRevoked(r.conn, r.address.Space, hash)
	}
	return revoked, err
}

// checkSession goes by the clock that signOut forgets by, so a session that was forgotten has expired.
func (r request) checkSession(s protocol.Session) (none, error) {
	return read(r, func(tx *store.Tx) (none, error) {
		switch {
		case !r.now().Before(s.Expires):
			return none{}, bb.ErrUnauthorized.With("the session has expired")
		case tx.SignedOut(s):
			return none{}, bb.ErrUnauthorized.With("the session was signed out")
		}
		return none{}, nil
	})
}

// signOut is safe to repeat, so it stores no answer for a resend.
func (r request) signOut(s protocol.Session) (none, error) {
	err := r.step(func(step schedule.Step) error {
		step.Tx.SignOut(s, step.Now)
		return nil
	})
	if err == nil {
		wire.AnnounceRevoked(r.conn, r.address.Space, s.ID)
	}
	return none{}, err
}
