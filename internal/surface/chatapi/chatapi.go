// Package chatapi lets any client of OpenAI's Chat Completions API talk to a board's team.
// docs/reference/chat.md is its contract.
package chatapi

import (
	"net/http"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// An API answers chat requests with a client of the board that has no limits.
type API struct {
	Board *bb.Client
	// Patience is how long a turn waits for an agent to connect, and the longest that a stream is silent. Default: 5 seconds.
	Patience time.Duration
}

// Completions answers POST /v1/chat/completions for the bearer of a token that may post.
func (a API) Completions(w http.ResponseWriter, r *http.Request, token bb.Token) {
	in, err := readRequest(w, r, token)
	if err != nil {
		sendError(w, classify(err))
		return
	}
	chat := runs.Chat{Board: a.Board, Patience: a.Patience}
	run, err := chat.Post(r.Context(), in.turn)
	if err != nil {
		sendError(w, classify(err))
		return
	}
	w.Header().Set("Chilpan-Run", run.ID.String())
	await := func() (reply, *apiError) {
		answer, err := chat.Await(r.Context(), run)
		if err != nil {
			return reply{}, classify(err)
		}
		return replyTo(answer, in.ignored)
	}
	if in.stream {
		a.stream(w, run, in.streamUsage, await)
	} else if reply, failure := await(); failure != nil {
		sendError(w, failure)
	} else {
		sendJSON(w, http.StatusOK, reply.completion(run))
	}
}

// A model is a board with a team attached.
type model struct {
	ID      string `json:"id"`
	Object  string `json:"object"`
	Created int64  `json:"created"`
	OwnedBy string `json:"owned_by"`
}

// Models answers GET /v1/models and GET /v1/models/{model} for the bearer of a token that may post.
func (a API) Models(w http.ResponseWriter, r *http.Request, token bb.Token) {
	boards, err := a.Board.Boards(r.Context())
	if err != nil {
		sendError(w, classify(err))
		return
	}
	name, one := strings.CutPrefix(r.URL.Path, "/v1/models/")
	models := []model{}
	for _, b := range boards {
		if b.Rules != "" && reaches(token, b.Name) && (!one || b.Name == name) {
			// Created stays zero. A board has only the time of its last write, which may be another customer's.
			models = append(models, model{ID: b.Name, Object: "model", OwnedBy: "chilpan"})
		}
	}
	switch {
	case !one:
		sendJSON(w, http.StatusOK, map[string]any{"object": "list", "data": models})
	case len(models) == 0:
		sendError(w, classify(protocol.ErrNoTeam))
	default:
		sendJSON(w, http.StatusOK, models[0])
	}
}

func reaches(token bb.Token, board string) bool { return token.Board == "" || token.Board == board }

func sendJSON(w http.ResponseWriter, status int, value any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	body, _ := plainjson.Marshal(value) // it is plain fields and stored JSON
	_, _ = w.Write(append(body, '\n'))  // fails only if the client has gone
}
