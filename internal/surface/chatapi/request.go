package chatapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/service/runs"
)

const (
	maxBody     = 8 << 20 // room for the largest entry, and a history
	maxMessages = 1000    // of a request with no scope, whose messages are all stored in one write
)

// A request is a chat completion that has been read and checked.
type request struct {
	turn                runs.Turn
	stream, streamUsage bool
	ignored             []string // the fields that have no effect
}

// parameters are the fields of a request that are used, or that can make it one which a team cannot answer.
type parameters struct {
	Model         string    `json:"model"`
	User          string    `json:"user"`
	Messages      []message `json:"messages"`
	Stream        bool      `json:"stream"`
	StreamOptions struct {
		IncludeUsage bool `json:"include_usage"`
	} `json:"stream_options"`

	N              *int     `json:"n"`
	Logprobs       bool     `json:"logprobs"`
	Modalities     []string `json:"modalities"`
	ToolChoice     any      `json:"tool_choice"`
	FunctionCall   any      `json:"function_call"`
	ResponseFormat struct {
		Type string `json:"type"`
	} `json:"response_format"`
}

// honoured are the fields that the reply keeps to, once [parameters.check] has passed them.
var honoured = []string{
	"model", "user", "messages", "stream", "stream_options", "n", "logprobs", "modalities", "tool_choice", "function_call", "response_format",
}

func readRequest(w http.ResponseWriter, r *http.Request, token bb.Token) (request, error) {
	p, ignored, err := decode(http.MaxBytesReader(w, r.Body, maxBody))
	if err := cmp.Or(err, p.check(token)); err != nil {
		return request{}, err
	}
	// OpenAI's SDKs count their tries. They send no key of their own, yet try again after a timeout or a lost connection.
	tries, _ := strconv.Atoi(r.Header.Get("X-Stainless-Retry-Count"))
	in := request{stream: p.Stream, streamUsage: p.StreamOptions.IncludeUsage, ignored: ignored, turn: runs.Turn{
		Board: p.Model, Scope: cmp.Or(token.Scope, p.User), Sender: token.Name, Key: r.Header.Get("Idempotency-Key"), Resent: tries > 0,
	}}
	err = in.addMessages(p.Messages)
	return in, err
}

func decode(body io.Reader) (p parameters, ignored []string, _ error) {
	data, err := io.ReadAll(body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		text := fmt.Sprintf("the request is over %d MiB; send less", maxBody>>20)
		return p, nil, &apiError{status: http.StatusRequestEntityTooLarge, code: "request_too_large", text: text}
	}
	if err != nil || !utf8.Valid(data) { // the decoder would garble it quietly
		return p, nil, invalid("", "the body is cut short, or is not valid UTF-8")
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(data, &fields) != nil {
		return p, nil, invalid("", "the body must be one JSON object")
	}
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(data, &p)); ok {
		return p, nil, invalid(mismatch.Field, "%s cannot be a JSON %s", mismatch.Field, mismatch.Value)
	}
	maps.DeleteFunc(fields, func(name string, value json.RawMessage) bool {
		return slices.Contains(honoured, name) || string(value) == "null"
	})
	return p, slices.Sorted(maps.Keys(fields)), nil
}

func (p parameters) check(token bb.Token) error {
	const noCalls = `a team calls only its own tools, so it cannot be made to call yours; leave this out, or send "auto"`
	demands := func(choice any) bool { return choice != nil && choice != "auto" && choice != "none" }
	switch {
	case p.Model == "":
		return invalid("model", "give a model, which is a board with a team attached; GET /v1/models lists them")
	case !reaches(token, p.Model) || bb.CheckName("board", p.Model) != nil:
		return protocol.ErrNoTeam
	case token.Scope != "" && p.User != "" && p.User != token.Scope:
		return &apiError{status: http.StatusForbidden, code: "forbidden", param: "user", text: "this token is for another user; leave user out"}
	case bb.Entry{Kind: bb.KindGoal, Scope: p.User}.Validate() != nil:
		return invalid("user", "user must be one line of text, at most 1024 bytes long")
	case p.N != nil && *p.N != 1:
		return unsupported("n", "a team gives one reply to a message; leave n out, or send 1")
	case p.Logprobs:
		return unsupported("logprobs", "a team's reply has no log probabilities; leave logprobs out")
	case slices.ContainsFunc(p.Modalities, func(m string) bool { return m != "text" }):
		return unsupported("modalities", "a team replies only in text; leave modalities out")
	case demands(p.ToolChoice):
		return unsupported("tool_choice", "tool_choice: "+noCalls)
	case demands(p.FunctionCall):
		return unsupported("function_call", "function_call: "+noCalls)
	case cmp.Or(p.ResponseFormat.Type, "text") != "text":
		return unsupported("response_format", "the team file sets the form of a reply; leave response_format out, and read chilpan.data if the result has a schema")
	}
	return nil
}

type message struct {
	Role      string            `json:"role"`
	Name      string            `json:"name"`
	Content   json.RawMessage   `json:"content"`
	Refusal   string            `json:"refusal"`
	ToolCalls []json.RawMessage `json:"tool_calls"`
}

// authors has the author that stands for each role.
var authors = map[string]string{
	"user": protocol.DefaultAuthor, "assistant": "assistant", "tool": "tool", "function": "tool",
	"system": runs.AuthorSystem, "developer": runs.AuthorSystem,
}

// addMessages takes the last message, which must be the user's, as the new one. Instructions may follow it.
func (in *request) addMessages(messages []message) error {
	if in.turn.Scope == "" && len(messages) > maxMessages {
		return invalid("messages", "a request with no user has at most %d messages; give a user, whose history is kept here", maxMessages)
	}
	var said []runs.Message
	last, lastUnread := -1, ""
	for i, m := range messages {
		param := fmt.Sprintf("messages[%d]", i)
		text, unread, err := m.text()
		switch {
		case authors[m.Role] == "":
			return invalid(param+".role", "%s has the role %.40q; use user, assistant, system, developer or tool", param, m.Role)
		case err != nil:
			return invalid(param+".content", "the content of %s must be a string, or a list of parts that each have a type", param)
		case strings.TrimSpace(text) == "" && m.Role != "user": // some clients end with an empty one for the reply
			continue
		case authors[m.Role] != runs.AuthorSystem:
			last, lastUnread = len(said), unread
		}
		if unread != "" {
			in.ignored = append(in.ignored, param+".content."+unread)
		}
		said = append(said, runs.Message{Author: authors[m.Role], Name: m.Name, Text: text})
	}
	blank := func(m runs.Message) bool { return strings.TrimSpace(m.Text) == "" }
	switch {
	case last < 0 || said[last].Author != protocol.DefaultAuthor:
		return invalid("messages", "messages must end with one whose role is user")
	case lastUnread != "":
		return unsupported("messages", fmt.Sprintf("a team reads only text, and the message has a part of type %q; send it without", lastUnread))
	case blank(said[last]):
		return invalid("messages", "the last message is empty")
	}
	in.turn.Message = said[last]
	in.turn.Earlier = slices.DeleteFunc(slices.Delete(said, last, last+1), blank)
	if in.turn.Scope != "" && slices.ContainsFunc(in.turn.Earlier, func(m runs.Message) bool { return m.Author != runs.AuthorSystem }) {
		in.ignored = append(in.ignored, "earlier messages")
	}
	return nil
}

// text returns all that a message says. A part that is not text leaves a note in its place, and its type in unread.
func (m message) text() (text, unread string, err error) {
	var parts []struct{ Type, Text, Refusal string }
	if len(m.Content) > 0 && json.Unmarshal(m.Content, &text) != nil {
		err = json.Unmarshal(m.Content, &parts)
	}
	lines := []string{text, m.Refusal}
	for _, part := range parts {
		switch part.Type {
		case "":
			return "", "", errors.New("a part has no type")
		case "text", "input_text", "output_text", "refusal":
			lines = append(lines, part.Text, part.Refusal)
		default:
			unread = fmt.Sprintf("%.40s", part.Type)
			lines = append(lines, "(a part of type "+unread+", which cannot be shown)")
		}
	}
	for _, call := range m.ToolCalls {
		lines = append(lines, "(called a tool: "+string(call)+")")
	}
	return strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n"), unread, err
}
