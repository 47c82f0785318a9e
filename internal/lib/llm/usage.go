package llm

import (
	"math"
	"strconv"
	"strings"
)

// usage is a server's count of a call, under the names of chat completions.
type usage struct {
	Prompt            tokenCount   `json:"prompt_tokens"`
	Completion        tokenCount   `json:"completion_tokens"`
	Total             tokenCount   `json:"total_tokens,omitempty"`
	PromptDetails     usageDetails `json:"prompt_tokens_details,omitzero"`
	CompletionDetails usageDetails `json:"completion_tokens_details,omitzero"`
	CacheHit          tokenCount   `json:"prompt_cache_hit_tokens,omitempty"` // DeepSeek
	anthropicCache                 // which gateways pass on
}

type usageDetails struct {
	Cached       tokenCount `json:"cached_tokens,omitempty"`
	CacheWritten tokenCount `json:"cache_write_tokens,omitempty"`
	Reasoning    tokenCount `json:"reasoning_tokens,omitempty"`
}

type anthropicCache struct {
	CacheRead    tokenCount `json:"cache_read_input_tokens,omitempty"`
	CacheWritten tokenCount `json:"cache_creation_input_tokens,omitempty"`
}

// A tokenCount may come as a fraction or a string. Anything else reads as none,
// since a good reply is not worth losing over it.
type tokenCount int

func (c *tokenCount) UnmarshalJSON(data []byte) error {
	const absurd = 1 << 28
	if n, err := strconv.ParseFloat(strings.Trim(string(data), `"`), 64); err == nil && n > 0 && n < absurd {
		*c = tokenCount(math.Ceil(n))
	}
	return nil
}

func (u usage) cached() int { return int(max(u.PromptDetails.Cached, u.CacheRead, u.CacheHit)) }

func (u usage) cacheWritten() int { return int(max(u.PromptDetails.CacheWritten, u.CacheWritten)) }

// prompt adds the tokens read from the cache and written to it, where the server plainly left them out.
func (u usage) prompt() int {
	if apart := u.cached() + u.cacheWritten(); apart > int(u.Prompt) {
		return int(u.Prompt) + apart
	}
	return int(u.Prompt)
}

// completion includes reasoning that shows only in the total.
func (u usage) completion() int {
	if u.Prompt == 0 {
		return int(u.Completion)
	}
	return max(int(u.Completion), int(u.Total)-u.prompt())
}

// reasoning is the part of the completion that the server says went on it.
func (u usage) reasoning() int {
	return max(min(int(u.CompletionDetails.Reasoning), u.completion()), u.completion()-int(u.Completion))
}
