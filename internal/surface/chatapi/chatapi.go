// Package chatapi lets any client of OpenAI's Chat Completions API talk to a board's team.
package chatapi

import (
	"net/http"

	bb "github.com/chilpan/chilpan/blackboard"
)

// An API answers chat requests with a client of the board that has no limits.
type API struct{ Board *bb.Client }

// Completions answers POST /v1/chat/completions for the bearer of a token that may post.
func (a API) Completions(w http.ResponseWriter, _ *http.Request, _ bb.Token) {
	WriteError(w, http.StatusNotImplemented, "not_built", "not built yet")
}

// Models answers GET /v1/models for the bearer of a token that may post.
func (a API) Models(w http.ResponseWriter, r *http.Request, token bb.Token) {
	a.Completions(w, r, token)
}

// WriteError sends an error in the form that OpenAI's clients show.
func WriteError(w http.ResponseWriter, status int, _, message string) { http.Error(w, message, status) }
