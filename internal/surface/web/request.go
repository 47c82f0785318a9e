package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

// maxBody has room for several of the largest entries.
const maxBody = 32 << 20

// A request is one call of a route. The methods that parse it keep the first error
// in err, so a handler can read several parameters and check once.
type request struct {
	ctx    context.Context // holds each request of the board to the bearer's token
	bearer protocol.Bearer
	server *Server
	board  protocol.Client
	w      http.ResponseWriter
	http   *http.Request
	query  url.Values
	body   []byte
	err    error
}

func (s *Server) serve(rt route) http.HandlerFunc {
	return func(w http.ResponseWriter, hr *http.Request) {
		bearer := protocol.BearerOf(hr.Context())
		r := &request{ctx: bearer.Limit(hr.Context()), bearer: bearer, server: s, board: protocol.Of(s.board), w: w, http: hr}
		var answer any
		err := cmp.Or(r.readQuery(strings.Fields(rt.params)), r.readBody())
		if err == nil {
			answer, err = rt.handle(r)
		}
		if err != nil {
			writeError(w, whyEnded(r.ctx, err))
			return
		}
		switch answer := answer.(type) {
		case nil:
			w.WriteHeader(http.StatusNoContent)
		case *stream:
			answer.serve()
		case *download:
			answer.serve(w)
		default:
			writeJSON(w, http.StatusOK, answer)
		}
	}
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	body, _ := plainjson.Marshal(answer) // cannot fail: it was decoded from JSON
	_, _ = w.Write(append(body, '\n'))   // fails only if the client has gone
}

// readQuery refuses unknown parameters, since a misspelt filter would match everything.
func (r *request) readQuery(known []string) (err error) {
	if r.query, err = url.ParseQuery(r.http.URL.RawQuery); err != nil {
		return bb.ErrInvalid.With("cannot read the query: %v", err)
	}
	for name := range r.query {
		if !slices.Contains(known, name) {
			return bb.ErrInvalid.With("unknown parameter %.40q; this route takes %s", name, cmp.Or(strings.Join(known, ", "), "none"))
		}
	}
	return nil
}

func (r *request) readBody() (err error) {
	r.body, err = io.ReadAll(http.MaxBytesReader(r.w, r.http.Body, maxBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return statusError{http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over %d MiB; send it in smaller batches", maxBody>>20)}
	}
	if err != nil {
		return bb.ErrInvalid.With("cannot read the body: %v", err)
	}
	return nil
}

// idempotentCtx returns the context for a write. The same request with the same
// Idempotency-Key and token gets the same request id, so the coordinator applies it once.
func (r *request) idempotentCtx() context.Context {
	key := r.http.Header.Get("Idempotency-Key")
	if key == "" {
		return r.ctx
	}
	digest := sha256.New()
	fmt.Fprintf(digest, "%s%q %q ", r.bearer.Hash, key, r.http.URL.Path)
	digest.Write(r.body)
	return wire.WithRequestID(r.ctx, fmt.Sprintf("key-%x", digest.Sum(nil)[:16]))
}

func (r *request) invalid(format string, args ...any) {
	r.err = cmp.Or(r.err, bb.ErrInvalid.With(format, args...))
}

// decode parses the body as JSON, and returns r.err.
func (r *request) decode(into any) error {
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	mismatch, _ := errors.AsType[*json.UnmarshalTypeError](err)
	switch {
	case !utf8.Valid(r.body): // the decoder would garble it quietly
		r.invalid("the body is not valid UTF-8")
	case errors.Is(err, io.EOF), mismatch != nil && mismatch.Field == "":
		r.invalid("the body must be a JSON object")
	case mismatch != nil:
		r.invalid("field %q cannot be a JSON %s", mismatch.Field[strings.LastIndex(mismatch.Field, ".")+1:], mismatch.Value)
	case err != nil:
		r.invalid("cannot read the body as JSON: %s", strings.TrimPrefix(err.Error(), "json: "))
	case len(bytes.TrimSpace(r.body[decoder.InputOffset():])) > 0:
		r.invalid("the body must be one JSON object, with nothing after it")
	}
	return r.err
}

// decodeWrite is decode for a body that may name a scope, itself or in its entries. It refuses an empty one,
// which would share with every customer what was meant for one.
func (r *request) decodeWrite(into any) error {
	if r.decode(into) != nil || !bytes.Contains(r.body, []byte(`""`)) { // only a body with an empty string needs a second reading
		return r.err
	}
	type scoped struct{ Scope *string }
	var given struct {
		scoped
		Entry   scoped
		Entries []scoped
	}
	isEmpty := func(s scoped) bool { return s.Scope != nil && *s.Scope == "" }
	if json.Unmarshal(r.body, &given) == nil && slices.ContainsFunc(append(given.Entries, given.scoped, given.Entry), isEmpty) {
		r.invalid("the scope is empty; to write in no scope, leave it out")
	}
	return r.err
}

func (r *request) intParam(name string, fallback, least, most int) int {
	text := r.query.Get(name)
	if text == "" {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		r.invalid("%s must be a whole number from %d to %d, not %.40q", name, least, most, text)
	}
	return n
}

func (r *request) boolParam(name string, fallback bool) bool {
	on, err := strconv.ParseBool(cmp.Or(r.query.Get(name), strconv.FormatBool(fallback)))
	if err != nil {
		r.invalid("%s must be true or false, not %.40q", name, r.query.Get(name))
	}
	return on
}

// An idPointer is a pointer to the id of an entry, a task or a call.
type idPointer[ID any] interface {
	*ID
	encoding.TextUnmarshaler
}

// readID parses an id. Empty text gives zero.
func readID[ID any, P idPointer[ID]](r *request, text string) (id ID) {
	if text != "" {
		r.err = cmp.Or(r.err, P(&id).UnmarshalText([]byte(text)))
	}
	return id
}

// withID calls fn with the id in the path.
func withID[ID, T any, P idPointer[ID]](ctx context.Context, r *request, fn func(context.Context, ID) (T, error)) (any, error) {
	id := readID[ID, P](r, r.http.PathValue("id"))
	if r.err != nil {
		return nil, r.err
	}
	return fn(ctx, id)
}
