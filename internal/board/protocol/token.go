package protocol

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// A Bearer is whoever has presented a token to an HTTP server.
type Bearer struct {
	bb.Token
	Hash string // of its secret; empty for the folder's own token
}

// Owner returns the bearer of the folder's own token, who is an admin with no name.
func Owner() Bearer { return Bearer{Token: bb.Token{Can: []bb.Right{bb.RightAdmin}}} }

// Bearer looks a token up. If it is unknown, revoked or expired, the error is [bb.ErrUnauthorized].
func (c Client) Bearer(ctx context.Context, hash string) (Bearer, error) {
	token, err := wire.Ask[bb.Token](ctx, c.link(), wire.Token, hash)
	return Bearer{token, hash}, err
}

// Limit returns a context whose requests the coordinator holds to the bearer's token.
func (b Bearer) Limit(ctx context.Context) context.Context {
	if b.Hash == "" {
		return ctx
	}
	return As(ctx, Caller{Token: b.Hash, TokenOnly: true})
}

// A Session is one sign-in of a browser. The coordinator knows only of those that have been signed out.
type Session struct {
	ID      string    `json:"id"`
	Expires time.Time `json:"expires"`
}

// CheckSession fails with [bb.ErrUnauthorized] if the session has expired or been signed out.
func (c Client) CheckSession(ctx context.Context, s Session) error { return c.do(ctx, wire.Session, s) }

// SignOut ends a session for good, on every HTTP server.
func (c Client) SignOut(ctx context.Context, s Session) error { return c.do(ctx, wire.SignOut, s) }

// LacksRight is the error for a token that has none of the rights of which a request needs one.
func LacksRight(t bb.Token, oneOf ...bb.Right) error {
	join := func(rights []bb.Right, with string) string {
		return strings.ReplaceAll(strings.Trim(fmt.Sprint(rights), "[]"), " ", with)
	}
	return bb.ErrForbidden.With("this needs the right %s, and token %s has only %s", join(oneOf, " or "), t.Name, join(t.Can, ", "))
}

type bearerKey struct{}

// WithBearer tells the handlers under ctx whose request it is. It limits nothing by itself.
func WithBearer(ctx context.Context, b Bearer) context.Context {
	return context.WithValue(ctx, bearerKey{}, b)
}

// BearerOf returns what [WithBearer] was given, or else the [Owner].
func BearerOf(ctx context.Context) Bearer {
	if b, ok := ctx.Value(bearerKey{}).(Bearer); ok {
		return b
	}
	return Owner()
}

// A TokenWatch ends contexts when their tokens or sessions end. It asks about each that is
// in use once a second, however many contexts share it, and at once when it is revoked.
type TokenWatch struct {
	board   Client
	mu      sync.Mutex
	watched map[string]*watchedToken // by hash, or by the id of a session
}

type watchedToken struct {
	valid context.Context
	end   context.CancelCauseFunc
	users int
}

// WatchTokens returns a watch that makes no request until it is used.
func (c Client) WatchTokens() *TokenWatch {
	return &TokenWatch{board: c, watched: map[string]*watchedToken{}}
}

// While returns a context that ends, with an [bb.ErrUnauthorized] as its cause, when the token with
// that hash is revoked or expires. Call it before [Client.Bearer], so that no revocation falls between the two.
func (w *TokenWatch) While(ctx context.Context, hash string) (_ context.Context, stop func()) {
	return w.while(ctx, hash, func(ctx context.Context) error {
		_, err := w.board.Bearer(ctx, hash)
		return err
	})
}

// WhileSignedIn is [TokenWatch.While] for a session. Call it before [Client.CheckSession].
func (w *TokenWatch) WhileSignedIn(ctx context.Context, s Session) (_ context.Context, stop func()) {
	return w.while(ctx, s.ID, func(ctx context.Context) error { return w.board.CheckSession(ctx, s) })
}

func (w *TokenWatch) while(ctx context.Context, name string, check func(context.Context) error) (_ context.Context, stop func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	t := w.watched[name]
	if t == nil {
		t = w.watch(name, check)
		w.watched[name] = t
	}
	t.users++
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(t.valid, func() { cancel(context.Cause(t.valid)) })
	return ctx, sync.OnceFunc(func() {
		detach()
		cancel(nil)
		w.mu.Lock()
		defer w.mu.Unlock()
		if t.users--; t.users == 0 {
			t.end(nil)
			delete(w.watched, name)
		}
	})
}

func (w *TokenWatch) watch(name string, check func(context.Context) error) *watchedToken {
	valid, end := context.WithCancelCause(context.Background())
	hints, stop := w.board.link().ListenRevoked(name)
	go func() {
		defer stop()
		for wire.AwaitHint(valid, hints); valid.Err() == nil; wire.AwaitHint(valid, hints) {
			if err := check(valid); errors.Is(err, bb.ErrUnauthorized) {
				end(err)
			}
		}
	}()
	return &watchedToken{valid: valid, end: end}
}
