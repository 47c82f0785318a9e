package main

// The prices of gpt-5.4-mini, the default model, and OpenAI's rules for its prompt cache.
const (
	inputPrice     = 0.75 // dollars for a million tokens
	cachedPrice    = 0.075
	leastCached    = 1024 // tokens; a shorter prefix is not cached
	cacheIncrement = 128  // tokens; a hit is rounded down to a multiple
)

// A promptUsage is what a series of requests would use at a provider that caches prefixes.
type promptUsage struct {
	repeated float64 // the share of all bytes that repeat the previous request's prefix
	tokens   int
	cached   int // a part of tokens
	largest  int // tokens of one prompt
	last     string
}

func (u promptUsage) dollars() float64 {
	return (float64(u.tokens-u.cached)*inputPrice + float64(u.cached)*cachedPrice) / 1e6
}

// usageOf assumes that the cache starts empty, and keeps every prompt of the series.
func (b *bench) usageOf(requests []chatRequest) (u promptUsage) {
	var (
		prompts, hits   []string
		repeated, total int
	)
	for _, r := range requests {
		prompt, hit := r.prompt(), 0
		for _, earlier := range prompts {
			hit = max(hit, commonPrefix(prompt, earlier))
		}
		repeated, total = repeated+commonPrefix(prompt, u.last), total+len(prompt)
		prompts, hits, u.last = append(prompts, prompt), append(hits, prompt[:hit]), prompt
	}
	u.repeated = float64(repeated) / float64(total)

	counts := b.countTokens(append(prompts, hits...))
	for i, prompt := range counts[:len(prompts)] {
		u.tokens, u.largest = u.tokens+prompt.Tokens, max(u.largest, prompt.Tokens)
		if hit := counts[len(prompts)+i].Tokens; hit >= leastCached {
			u.cached += hit - hit%cacheIncrement
		}
	}
	return u
}

// commonPrefix returns how many bytes two texts share at their start.
func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
