package llm

import (
	"cmp"
	"crypto/rand"
	"strings"
	"unicode"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A Reply is what came back from one call.
type Reply struct {
	// Text is as the model sent it. [StripReasoning] and [ExtractJSON] unwrap it.
	Text string
	// Reasoning is what the server set apart from Text. It is never the answer.
	Reasoning string
	// ToolCalls have ids that are unique in the reply and its request.
	ToolCalls []ToolCall
	// Finish is why the model stopped, in the server's word. It may be "stop" beside tool calls.
	Finish string
	// PromptTokens and CompletionTokens are zero when the server reports none.
	PromptTokens, CompletionTokens int
	// CachedTokens and CacheWriteTokens are parts of PromptTokens.
	CachedTokens, CacheWriteTokens int
	// ReasoningTokens are a part of CompletionTokens: the server's count, or else our estimate.
	ReasoningTokens int
	// Raw is the body as received, on errors too, less any secret echoed in it.
	// For a stream that is every event, unless the model's words held a secret:
	// then it is the assembled reply.
	Raw []byte
	// Unsent says that the request never reached the server, and so cost nothing.
	Unsent bool
}

// UsageIsFake reports whether the server's usage is made up: too far below counted,
// our own count of the prompt, for any tokenizer to explain.
func (r Reply) UsageIsFake(counted int) bool {
	return r.PromptTokens > 0 && r.PromptTokens < counted/4 && !couldBeWindow(r.PromptTokens)
}

// reply makes up an id for a tool call where the server's is empty or already in use,
// since a history with either is refused.
func (c *Client) reply(a answer, history []Message) Reply {
	u := a.Usage
	reply := Reply{
		Text: a.Text, Reasoning: a.Reasoning, ToolCalls: a.ToolCalls, Finish: a.FinishReason,
		PromptTokens: u.prompt(), CompletionTokens: u.completion(), CachedTokens: u.cached(), CacheWriteTokens: u.cacheWritten(),
	}
	if reply.ReasoningTokens = u.reasoning(); reply.ReasoningTokens == 0 {
		reply.ReasoningTokens = c.estimateReasoning(a, reply)
	}

	used := map[string]bool{"": true}
	for _, earlier := range history {
		for _, call := range earlier.ToolCalls {
			used[call.ID] = true
		}
	}
	uncounted := reply.ReasoningTokens
	for i := range reply.ToolCalls {
		call := &reply.ToolCalls[i]
		for used[call.ID] {
			call.ID = "call_" + rand.Text()[:8]
		}
		used[call.ID], call.Arguments = true, cmp.Or(call.Arguments, noArguments)
		if call.Reasoning != "" {
			call.ReasoningTokens, uncounted = uncounted, 0
		}
		if call.Reasoning != "" || call.Extra != "" {
			call.Origin = c.origin()
		}
	}
	return reply
}

// CountReply returns the size of what a reply says and calls, without its reasoning.
func (c *Client) CountReply(r Reply) int {
	n := c.counter.Count(StripReasoning(r.Text))
	for _, call := range r.ToolCalls {
		n += c.counter.Count(call.Name) + c.counter.Count(call.Arguments)
	}
	return n
}

// estimateReasoning is for servers that do not count it. Some do not even show it, and then the
// only sign is a reply that reached its cap with more tokens than it has bytes.
func (c *Client) estimateReasoning(a answer, reply Reply) int {
	thought, _ := strings.CutSuffix(strings.TrimSpace(a.Text), StripReasoning(a.Text))
	reasoned := a.reasoned || strings.ContainsFunc(emptyTags.ReplaceAllString(thought, ""), unicode.IsLetter)
	size := len(a.Text)
	for _, call := range a.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	switch {
	case reasoned && reply.CompletionTokens == 0:
		return c.counter.Count(a.Reasoning + thought)
	case reasoned, a.outcome() == CutOff && reply.CompletionTokens > size:
		return max(reply.CompletionTokens-c.CountReply(reply), 0)
	}
	return 0
}

// emptyTags are all that some models write when their reasoning is turned off.
var emptyTags = lazyregexp.New(`</?\w+>`)

// Finish reasons, of every API and of the providers whose own words gateways pass on.
var (
	wholeReason   = lazyregexp.New(`^(|stop.*|end|end_(turn|of.*)|eo[st].*|tool_(calls?|use)|function_call|complete|completed|finished|normal|done|success)$`)
	cutOffReason  = lazyregexp.New(`length|^max_(\w+_)?tokens$|context_window|token_limit`)
	refusedReason = lazyregexp.New(`refusal|filter|safety|recitation|blocklist|prohibited|spii|sensitive|guardrail`)
)

// outcome returns the class of failure that a finish reason means, or "" for a whole reply.
// One that is not known means that the reply broke off: half an answer is worse than none.
func (f finish) outcome() Class {
	reason, _, _ := strings.Cut(strings.ToLower(f.FinishReason), ":") // some have a detail after it
	switch {
	case cutOffReason.MatchString(reason):
		return CutOff
	case refusedReason.MatchString(reason):
		return Refused
	case wholeReason.MatchString(reason):
		return ""
	}
	return Transient
}

// checkAnswer returns an error if a well-formed reply must not be used.
func (c *Client) checkAnswer(a answer, reply Reply, r Request, res response) error {
	answered := len(a.ToolCalls) > 0 || StripReasoning(a.Text) != ""
	switch outcome := a.outcome(); {
	case a.Refusal != "", a.FinishReason == "refusal":
		return c.fail(Refused, res.status, "the model refused; reword the task%s", c.quote(a.Refusal))
	case outcome == Refused:
		return c.fail(Refused, res.status, "the endpoint's content filter stopped the reply%s; reword the task or its sources", a.Filters.tripped())
	case outcome == CutOff && (reply.ReasoningTokens > 0 || a.Text == "" && !answered) && c.CountReply(reply) < r.MaxTokens*9/10:
		return c.fail(CutOffByReasoning, res.status, "the reply was cut off at its cap of %d tokens, which went on reasoning", r.cap())
	case outcome == CutOff:
		return c.fail(CutOff, res.status, "the reply was cut off at its token limit; raise the role's budget or ask for less")
	case a.Error.found():
		return c.toError(res, a.Error)
	case outcome == Transient:
		return c.fail(Transient, res.status, "%s broke off part way through the reply, with the reason %.60q; try again", c.Endpoint(), a.FinishReason)
	case !answered && (a.reasoned || strings.TrimSpace(a.Text) != ""):
		return c.fail(Empty, res.status, "the model's reply holds reasoning but no answer; try again, or check the server's reasoning parser")
	case !answered:
		return c.fail(Empty, res.status, "the model's reply holds no answer; try again, or use another model")
	}
	return nil
}
