package chatapi

import (
	"cmp"
	"encoding/json"
	"net/http"
	"regexp"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// What a customer reads where the team has written no answer, or only part of one. A run's
// own reason is never sent, since it may quote a provider, a tool or text that failed validation.
const (
	sayWaiting   = "Your message has been received, and is waiting for a person."
	sayEscalated = "Your message has been passed to a person."
	sayNoResult  = "Your message has been dealt with."
	sayPartial   = "(This answer may be incomplete, because part of the work on it could not be done.)"
)

// A reply is what a turn comes to, whether it is sent whole or streamed.
type reply struct {
	text, finish string
	usage        usage
	turn         *turnInfo
}

// turnInfo is the field "chilpan", which has what OpenAI's format has no place for.
type turnInfo struct {
	Run     bb.EntryID      `json:"run"`
	Scope   string          `json:"scope"`
	State   bb.RunState     `json:"state"`
	Sources []source        `json:"sources"`
	Data    json.RawMessage `json:"data,omitempty"`
	Ignored []string        `json:"ignored,omitempty"`
}

// A source is a [bb.Source] with its place in words. It leaves out the board, which the token may not reach.
type source struct {
	bb.Source
	Board string `json:"board,omitempty"`
	Place string `json:"place,omitempty"`
}

type usage struct {
	Prompt        int `json:"prompt_tokens"`
	Completion    int `json:"completion_tokens"`
	Total         int `json:"total_tokens"`
	PromptDetails struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
	CompletionDetails struct {
		Reasoning int `json:"reasoning_tokens"`
	} `json:"completion_tokens_details"`
}

func usageOf(u bb.Usage) usage {
	sum := usage{Prompt: u.PromptTokens, Completion: u.CompletionTokens, Total: u.PromptTokens + u.CompletionTokens}
	sum.PromptDetails.Cached, sum.CompletionDetails.Reasoning = u.Cached, u.Reasoning
	return sum
}

// replyTo maps the state of a turn's run to a reply or an error.
func replyTo(a runs.Answer, ignored []string) (reply, *apiError) {
	turn := &turnInfo{Run: a.Run.ID, Scope: a.Run.Scope, State: a.Run.State, Sources: []source{}, Data: a.Data, Ignored: ignored}
	for _, s := range a.Sources {
		turn.Sources = append(turn.Sources, source{Source: s, Place: s.Place()})
	}
	r := reply{text: cmp.Or(a.Text, string(a.Data), sayNoResult), finish: "stop", usage: usageOf(a.Run.Usage), turn: turn}
	switch a.Run.State {
	case bb.RunDone:
	case bb.RunPartial:
		r.text, r.finish = r.text+"\n\n"+sayPartial, "length" // the one finish that clients know as incomplete
	case bb.RunWaiting:
		r.text = sayWaiting
	case bb.RunEscalated:
		r.text = sayEscalated
	default:
		failure := failureOf(a.Run)
		failure.turn = turn
		return reply{}, &failure
	}
	return r, nil
}

var limitName = regexp.MustCompile(`limits\.[a-z_]+`)

func failureOf(run bb.Run) apiError {
	e := apiError{status: http.StatusBadGateway, code: string(run.State), text: "the team could not answer this message"}
	switch limit := limitName.FindString(run.Reason); {
	case run.State == bb.RunRunning:
		return apiError{status: http.StatusServiceUnavailable, code: "delayed",
			text: "no agent is connected; the message is kept and will be worked on when one is, so do not send it again"}
	case run.State == bb.RunCancelled:
		e.status, e.text = http.StatusConflict, "the work on this message was cancelled"
	case run.StoppedForTheDay():
		e.status, e.code, e.text = http.StatusTooManyRequests, "daily_limit", "the limit for today has been reached ("+limit+"); try again tomorrow"
	case run.State == bb.RunLimit:
		e.status, e.text = http.StatusUnprocessableEntity, "this message took more work than one may ("+limit+"); ask for less at a time"
	case run.State == bb.RunStalled:
		e.text = "the team finished without an answer to this message"
	}
	if run.Actions > 0 {
		e.text += "; some of what was asked may have been done already"
	}
	return e
}

// A completion is a whole reply, or a chunk of a stream.
type completion struct {
	ID      string    `json:"id"`
	Object  string    `json:"object"`
	Created int64     `json:"created"`
	Model   string    `json:"model"`
	Choices []choice  `json:"choices"`
	Usage   *usage    `json:"usage,omitempty"`
	Turn    *turnInfo `json:"chilpan,omitempty"`
}

type choice struct {
	Index   int     `json:"index"`
	Message *words  `json:"message,omitempty"`
	Delta   *words  `json:"delta,omitempty"`
	Finish  *string `json:"finish_reason"`
}

type words struct {
	Role    string  `json:"role,omitempty"`
	Content *string `json:"content,omitempty"`
}

func completionOf(run bb.Run, object string, choices ...choice) completion {
	return completion{ID: "chatcmpl-" + run.ID.String(), Object: object, Created: run.Started.Unix(), Model: run.Board, Choices: append([]choice{}, choices...)}
}

func (r reply) completion(run bb.Run) completion {
	c := completionOf(run, "chat.completion", choice{Message: &words{"assistant", &r.text}, Finish: &r.finish})
	c.Usage, c.Turn = &r.usage, r.turn
	return c
}
