package llmtest

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Model is the rules that Simulate holds a client to. To vary one below, copy
// it and replace a field; the copies share their map.
type Model struct {
	// Service decides the APIs, the controls, the cache and the words of refusals:
	// "openai", "anthropic", "deepseek" or "google". Empty is a local chat server
	// that needs no key, caches nothing and ignores what it does not know.
	Service string
	// Reasoning lists the efforts that the model accepts, with the tokens that it
	// spends at each before it replies.
	Reasoning map[string]int
	// DefaultEffort applies to a request that names none. Empty means "none".
	DefaultEffort string
	// ThinkingBudget marks a Claude that takes budget_tokens and a temperature, and
	// neither adaptive thinking nor an effort. Its budget stands for an effort: low
	// below 4,096, medium below 16,384, and otherwise high.
	ThinkingBudget bool
	// RefusesSchema refuses a response_format of json_schema. json_object still works.
	RefusesSchema bool
}

var (
	// GPT56 refuses max_tokens and, unless its effort is none, a temperature and
	// tools on chat completions. It bills for cache writes unless told not to make them.
	GPT56 = Model{Service: "openai", DefaultEffort: "medium",
		Reasoning: map[string]int{"none": 0, "low": 600, "medium": 1500, "high": 3000, "xhigh": 6000}}
	// Astra is GPT56 without effort none, so its tools work only on Responses.
	Astra = Model{Service: "openai", DefaultEffort: "medium",
		Reasoning: map[string]int{"low": 600, "medium": 1500, "high": 3000, "xhigh": 6000}}
	// Claude always thinks, refuses a temperature, and binds each thinking block to
	// what came before it. On chat completions it ignores effort and caches nothing.
	Claude = Model{Service: "anthropic", DefaultEffort: "high",
		Reasoning: map[string]int{"low": 600, "medium": 1000, "high": 1500, "xhigh": 3000, "max": 6000}}
	// OldClaude thinks only when given a budget.
	OldClaude = Model{Service: "anthropic", ThinkingBudget: true,
		Reasoning: map[string]int{"low": 600, "medium": 1500, "high": 3000}}
	// DeepSeek thinks unless thinking is disabled, and wants reasoning_content back.
	DeepSeek = Model{Service: "deepseek", DefaultEffort: "high", RefusesSchema: true,
		Reasoning: map[string]int{"low": 600, "medium": 1500, "high": 1500, "xhigh": 1500, "max": 6000}}
	// Gemini always thinks, shows it only in total_tokens, and wants its thought signatures back.
	Gemini = Model{Service: "google", DefaultEffort: "high",
		Reasoning: map[string]int{"low": 600, "medium": 1000, "high": 1500}}
	// AlwaysThinks ignores every control, and sends reasoning_content but no count of it.
	AlwaysThinks = Model{DefaultEffort: "medium", Reasoning: map[string]int{"medium": 1500}}
	// NoSchema does not reason, and refuses json_schema.
	NoSchema = Model{RefusesSchema: true}
)

func (m Model) serves(api string) bool {
	return api == "chat" || api == "responses" && m.Service == "openai" || api == "messages" && m.Service == "anthropic"
}

// setEffort puts asked in force, or the default if that is empty, and reports
// whether the model accepts it.
func (x *exchange) setEffort(asked string) bool {
	x.Effort = cmp.Or(asked, x.server.model.DefaultEffort, "none")
	_, known := x.server.model.Reasoning[asked]
	return known || asked == "" || !x.server.simulated
}

// efforts lists the model's efforts for a refusal, least first: 'low', 'medium', and 'high'.
func (m Model) efforts(conjunction string) string {
	names := slices.SortedFunc(maps.Keys(m.Reasoning), func(a, b string) int {
		return cmp.Or(m.Reasoning[a]-m.Reasoning[b], cmp.Compare(a, b))
	})
	if n := len(names) - 1; n > 0 {
		return "'" + strings.Join(names[:n], "', '") + "'" + conjunction + "'" + names[n] + "'"
	}
	return "'" + strings.Join(names, "") + "'"
}

// stateOf names the reasoning behind calls. Each API seals it in its own way. It
// leaves out the arguments, which a client may have to mend.
func stateOf(calls []llm.ToolCall) string {
	if len(calls) == 0 {
		return digest()
	}
	return digest(calls[0].ID, calls[0].Name)
}

func digest(values ...string) string {
	return fmt.Sprintf("%.12x", sha256.Sum256(fmt.Appendf(nil, "%q", values)))
}

// lacksState reports whether the last message has calls that this server issued
// with reasoning, and got is not that reasoning. Calls from elsewhere need none.
func (x *exchange) lacksState(got string) bool {
	if len(x.Messages) == 0 || x.Effort == "none" {
		return false
	}
	calls := x.last().ToolCalls
	x.server.mu.Lock()
	defer x.server.mu.Unlock()
	return len(calls) > 0 && x.server.issued[x.issueKey(calls, x.lastStart)] && got != stateOf(calls)
}

// issueKey identifies calls that follow the first n bytes of the transcript.
// Claude tells a client whose conversation changed to remove its thinking, so
// there the same calls in another conversation are other calls.
func (x *exchange) issueKey(calls []llm.ToolCall, n int) string {
	if x.currentClaude() {
		return digest(stateOf(calls), x.transcript.String()[:n])
	}
	return stateOf(calls)
}

// leastPrefix is the fewest tokens that a cache holds.
const leastPrefix = 1024

// useCache returns how many of the prompt's tokens are read from the cache, and
// how many are billed as written to it. OpenAI and Anthropic keep the prefix at
// each mark, and match only a whole one. The others keep every prompt for free,
// and match as far as they can. Nothing expires. The caller holds the lock.
func (x *exchange) useCache(prompt int) (cached, written int) {
	s, text, marks := x.server, x.transcript.String(), x.marks
	automatic := s.model.Service == "deepseek" || s.model.Service == "google"
	if automatic {
		marks = []int{len(text)}
	}
	if len(marks) == 0 || s.model.Service == "" || s.model.Service == "anthropic" && x.API == "chat" {
		return 0, 0
	}
	tokens := func(end int) int {
		if n := min(prompt, s.counter.Counter().Count(text[:end])); n >= leastPrefix {
			return n
		}
		return 0
	}
	key, end, matched := x.Model+canonical(x.Schema), slices.Max(marks), 0
	for _, prefix := range s.cache[key] {
		n := 0
		for n < min(end, len(prefix)) && prefix[n] == text[n] {
			n++
		}
		if automatic || n == len(prefix) {
			matched = max(matched, n)
		}
	}
	for _, mark := range marks {
		if tokens(mark) > 0 && !slices.Contains(s.cache[key], text[:mark]) {
			s.cache[key] = append(s.cache[key], text[:mark])
		}
	}
	if cached = tokens(matched); automatic {
		return cached, 0
	}
	return cached, max(0, tokens(end)-cached)
}
