package llm

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pkoukk/tiktoken-go"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// overflowPattern matches how servers say that a request is too long. A group
// captures the limit, where they give it.
var overflowPattern = lazyregexp.New(`(?i)` + strings.Join([]string{
	`maximum context length(?: is (\d+) tokens)?`,                   // OpenAI, Azure, vLLM, OpenRouter
	`tokens exceed the configured limit(?: of (\d+))?`,              // OpenAI
	`exceeds the context window`,                                    // OpenAI
	`exceeds the available context size(?: \((\d+))?`,               // llama.cpp
	`tokens\) is too large to process`,                              // llama.cpp, embeddings
	`max_tokens must be at least 1, got -`,                          // vLLM
	`longer than the maximum model length(?: of (\d+))?`,            // vLLM
	`longer than the context length`,                                // Ollama
	`no user query found in messages`,                               // Ollama, having dropped it
	`prompt is too long(?:: \d+ tokens > (\d+))?`,                   // Anthropic
	`exceed context limit(?:: \d+ \+ \d+ > (\d+))?`,                 // Anthropic
	`exceeds the maximum number of tokens(?: allowed \(?(\d+)\)?)?`, // Gemini
}, "|"))

func (e apiError) isOverflow(status int) bool {
	return status == http.StatusRequestEntityTooLarge || overflowPattern.MatchString(e.text()) ||
		e.is("context_length_exceeded") || e.is("exceed_context_size_error") || e.is("max_tokens_per_request")
}

// window returns the limit that an overflow names, or zero.
func (e apiError) window() int {
	for _, group := range overflowPattern.FindStringSubmatch(e.text()) {
		if limit, err := strconv.Atoi(group); err == nil {
			return limit
		}
	}
	return max(e.Window, 0)
}

func (c *Client) overflowAdvice(window int) string {
	size := ""
	if window > 0 {
		size = fmt.Sprintf(", whose window is %d tokens", window)
	}
	return fmt.Sprintf("the request is too long for %s%s; lower the role's budget, or %s", c.config.Model, size, c.provider.window)
}

// minChecked is the smallest prompt checked for truncation, in tokens.
const minChecked = 1000

// couldBeWindow reports whether a prompt count could be a context window (a large
// one, or about 512), and not a gateway's made-up figure.
func couldBeWindow(read int) bool { return read > minChecked || 500 < read && read <= 520 }

// checkTruncation returns an Overflow if the server's count shows that it read only
// part of the messages. A false alarm would shrink every later view, so the
// count must be lower than any tokenizer explains. Tools, schema and framing
// are left out of ours, as some servers leave them out of theirs.
func (c *Client) checkTruncation(messages []Message, u usage, status int) error {
	read := u.prompt()
	if read == 0 || (!couldBeWindow(read) && !c.provider.dropsTurns) {
		return nil
	}
	var all strings.Builder
	turns := 0
	for _, m := range messages {
		all.WriteString(m.Content + "\n")
		if m.Role != "system" {
			turns++
		}
	}
	text := all.String()
	if read >= len(text)/4 { // Most calls end here, without being counted again.
		return nil
	}
	size := measureText(text)
	// Some servers count only the tokens that were not cached.
	farBelow := int(u.Prompt)+u.cached()+u.cacheWritten() < size.minTokens()
	atWindow := nearPowerOfTwo(read) && read < size.lowTokens()
	if size.tokens < minChecked || (!farBelow && !atWindow) {
		return nil
	}
	err := c.fail(Overflow, status, "%s silently truncated the prompt: it read %d tokens of about %d; lower the role's budget, or %s",
		c.Endpoint(), read, size.tokens, c.provider.window)
	// What is left after whole turns were dropped says little about the window.
	if couldBeWindow(read) && (turns == 1 || atWindow) {
		err.Window = read
	}
	return err
}

// nearPowerOfTwo reports whether n looks like a window, or half of one.
func nearPowerOfTwo(n int) bool {
	const slack = 4 // tokens that a server keeps or holds back
	return math.Abs(float64(n)-math.Exp2(math.Round(math.Log2(float64(n))))) <= slack
}

type textSize struct {
	tokens, bytes, runes, words int
	ascii                       float64 // share of the bytes
}

// measureText uses o200k_base whatever the configured tokenizer, since
// cl100k_base counts some scripts three times as high.
func measureText(text string) textSize {
	counter := Counter{encoding: encodings[tiktoken.MODEL_O200K_BASE]}
	size := textSize{tokens: counter.Count(text), bytes: len(text), runes: utf8.RuneCountInString(text), words: len(strings.Fields(text))}
	for _, r := range text {
		if r < utf8.RuneSelf {
			size.ascii += 1 / float64(len(text))
		}
	}
	return size
}

// minTokens is a lower bound on any real count: by a tokenizer made for the
// language, which still needs a token a word, or a gateway's guess from length.
func (s textSize) minTokens() int {
	return min(max(s.words*9/10, s.scaled(0.5, 0.33)), s.runes/5)
}

// lowTokens is a less certain bound, for use with other evidence.
func (s textSize) lowTokens() int { return min(s.scaled(0.85, 0.7), s.bytes*2/9) }

// scaled weights the tokens by one factor for ASCII text and another for the rest.
func (s textSize) scaled(ascii, other float64) int {
	return int(float64(s.tokens) * (s.ascii*ascii + (1-s.ascii)*other))
}
