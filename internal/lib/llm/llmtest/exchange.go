package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// An api is one wire format.
type api struct {
	name string
	// read fills in the Request and refuses what breaks a rule. It fails only if
	// the body does not decode.
	read      func(*exchange) error
	body      func(*exchange, output) object
	stream    func(x *exchange, out output, send func(event string, data any))
	errorBody func(*exchange, apiError) any
	// The refusals of a result without its call, and of a call without its result.
	// {id} stands for the call, and {at} for the place in the history.
	orphaned, unanswered string
}

type apiError struct {
	status               int
	message, param, code string
}

// An exchange is one request on its way through the server.
type exchange struct {
	Request
	server  *Server
	api     *api
	refusal apiError

	// transcript is the tools and messages as one text, without cache marks. The
	// cache matches prefixes of it, and Claude binds thinking to it.
	transcript strings.Builder
	marks      []int    // the cache marks, as lengths of transcript
	lastStart  int      // the length of transcript before the last message
	at         int      // the index of the message being read
	waiting    []string // the calls that have no result yet

	streamUsage  bool // chat: the client asked for usage in the stream
	hourCache    bool // Messages: a mark asked for an hour
	hideThinking bool // Messages: thinking blocks have a signature and no text
}

// refuse answers 400. Only the first refusal counts, so that reading can go on
// and the Request is recorded whole.
func (x *exchange) refuse(param, code, format string, args ...any) {
	x.refuseWith(apiError{http.StatusBadRequest, fmt.Sprintf(format, args...), param, code})
}

func (x *exchange) refuseWith(e apiError) {
	if x.Refused == "" && (x.server.simulated || x.API != "chat") {
		x.Refused, x.refusal = e.message, e
	}
}

// unknownField returns a top-level field that is not among the words of known, or "".
func (x *exchange) unknownField(known string) string {
	var fields map[string]json.RawMessage
	_ = json.Unmarshal(x.Body, &fields) // The caller has decoded the body.
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if !slices.Contains(strings.Fields(known), name) {
			return name
		}
	}
	return ""
}

// content is a message's content on any API. A string becomes one part.
type content []part

type part struct {
	Type, Text string
	plain      bool // it came as a string, so has no Type

	Breakpoint *struct{ Mode string } `json:"prompt_cache_breakpoint"`

	// The rest are for Messages.
	CacheControl        *cacheControl `json:"cache_control"`
	ID, Name, Signature string
	Input               json.RawMessage
	Thinking            *string
	ToolUseID           string `json:"tool_use_id"`
	Content             content
}

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]part)(c))
	}
	*c = content{{plain: true}}
	return json.Unmarshal(data, &(*c)[0].Text)
}

func (x *exchange) addTool(tool llm.Tool) {
	x.Tools = append(x.Tools, tool)
	fmt.Fprintln(&x.transcript, tool.Name, tool.Description, canonical(tool.Schema))
}

// addMessage starts a message, which addText and addCall extend.
func (x *exchange) addMessage(role string) {
	if role != "tool" {
		x.checkAnswered()
	}
	x.Messages = append(x.Messages, llm.Message{Role: role})
	x.lastStart = x.transcript.Len()
	x.transcript.WriteString("\n" + role + "\n")
}

// extend starts a message unless the last has the same role.
func (x *exchange) extend(role string) {
	if len(x.Messages) == 0 || x.last().Role != role {
		x.addMessage(role)
	}
}

func (x *exchange) last() *llm.Message { return &x.Messages[len(x.Messages)-1] }

func (x *exchange) addText(p part) {
	x.last().Content += p.Text
	x.transcript.WriteString(p.Text)
}

func (x *exchange) addCall(call llm.ToolCall) {
	x.last().ToolCalls = append(x.last().ToolCalls, call)
	x.waiting = append(x.waiting, call.ID)
	fmt.Fprintln(&x.transcript, call.ID, call.Name, canonical([]byte(call.Arguments)))
}

// addResult starts the message that answers a call.
func (x *exchange) addResult(id string) {
	if i := slices.Index(x.waiting, id); i >= 0 {
		x.waiting = slices.Delete(x.waiting, i, i+1)
	} else {
		x.refuseHistory(x.api.orphaned, id)
	}
	x.addMessage("tool")
	x.last().ToolCallID = id
	fmt.Fprintln(&x.transcript, id)
}

func (x *exchange) checkAnswered() {
	if len(x.waiting) > 0 {
		x.refuseHistory(x.api.unanswered, x.waiting[0])
	}
}

func (x *exchange) refuseHistory(message, id string) {
	x.refuse("", "", "%s", strings.NewReplacer("{id}", id, "{at}", strconv.Itoa(x.at)).Replace(message))
}

// mark asks for the prompt up to here to be cached.
func (x *exchange) mark() { x.marks = append(x.marks, x.transcript.Len()) }

// canonical lays out JSON so that spacing and key order make no difference.
func canonical(data []byte) string {
	var value any
	if json.Unmarshal(data, &value) == nil {
		data, _ = json.Marshal(value) // What was decoded encodes.
	}
	return string(data)
}

// schemaFault returns the first complaint that check makes of schema or of a subschema, or "".
func schemaFault(schema json.RawMessage, check func(node object) string) string {
	var node object
	var inner struct {
		Properties map[string]json.RawMessage
		Defs       map[string]json.RawMessage `json:"$defs"`
		AnyOf      []json.RawMessage
		Items      json.RawMessage
	}
	if json.Unmarshal(schema, &node) != nil || json.Unmarshal(schema, &inner) != nil {
		return ""
	}
	fault := check(node)
	for _, sub := range slices.Concat(slices.Collect(maps.Values(inner.Properties)), slices.Collect(maps.Values(inner.Defs)), append(inner.AnyOf, inner.Items)) {
		fault = cmp.Or(fault, schemaFault(sub, check))
	}
	return fault
}

// with returns a copy of o with fields set.
func with(o, fields object) object {
	o = maps.Clone(o)
	maps.Copy(o, fields)
	return o
}

func halves(text string) []string {
	runes := []rune(text)
	return []string{string(runes[:len(runes)/2]), string(runes[len(runes)/2:])}
}
