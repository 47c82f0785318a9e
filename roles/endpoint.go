package roles

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"os"
	"reflect"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// keepWindowFor is how long an agent believes in a small window. Trying again costs
// one refused call, and finds out if the server has been given a larger one.
const keepWindowFor = time.Hour

// An endpoint is a model, and what the agent has learned of it. Roles with the
// same settings share one.
type endpoint struct {
	model
	client *llm.Client

	mu       sync.Mutex
	ratio    float64 // of the server's token counts to ours; at least 1
	last     [2]int  // our count and the server's, of the last prompt
	window   int     // tokens that the server has proved to take; zero if it has refused none
	narrowed time.Time
	resume   time.Time // when a rate limit ends
}

type endpoints []*endpoint

func (all endpoints) find(m model) *endpoint {
	for _, e := range all {
		if reflect.DeepEqual(e.model, m) {
			return e
		}
	}
	return nil
}

// unconfigured refuses the default endpoint when it has no key, before anything is sent there.
func (m model) unconfigured() error {
	if u, err := url.Parse(m.baseURL); err == nil && u.Hostname() == "api.openai.com" && os.Getenv(m.apiKeyEnv) == "" {
		return fmt.Errorf("no model is configured: set %s, or point OPENAI_BASE_URL at a server that needs no key", m.apiKeyEnv)
	}
	return nil
}

func (all *endpoints) open(m model) (*endpoint, error) {
	if e := all.find(m); e != nil {
		return e, nil
	}
	client, err := llm.New(llm.Config{
		Model: m.name, BaseURL: m.baseURL, APIKey: os.Getenv(m.apiKeyEnv), KeyEnv: m.apiKeyEnv,
		Tokenizer: m.tokenizer, Timeout: m.timeout, Temperature: m.temperature,
		Provider: m.provider, Format: m.format, APIVersion: m.apiVersion, NoStream: !m.stream,
	})
	if err != nil {
		return nil, err
	}
	e := &endpoint{model: m, client: client, ratio: 1}
	*all = append(*all, e)
	return e, nil
}

func (e *endpoint) usage(prompt, completion int) bb.Usage {
	cost := (float64(prompt)*e.price.input + float64(completion)*e.price.output) / 1e6
	return bb.Usage{Calls: 1, PromptTokens: prompt, CompletionTokens: completion, Cost: cost}
}

// learned returns the server's window, if it has proved small, and the factor by
// which it is expected to count more than we do. That moves in steps, so that
// noise does not change every view.
func (e *endpoint) learned() (scale float64, window int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.narrowed) > keepWindowFor {
		e.window = 0
	}
	return math.Ceil(e.ratio*20-0.01) / 20, e.window
}

// observe learns from the server's count of a prompt. The ratio rises at once
// and falls slowly, since counting too low is the costly mistake.
func (e *endpoint) observe(ours, theirs int) {
	const (
		shortPrompt = 200 // says more about the chat template than the tokenizer
		maxRatio    = 3
	)
	if ours < shortPrompt || theirs == 0 {
		return
	}
	seen := min(max(float64(theirs)/float64(ours), 1), maxRatio)
	e.mu.Lock()
	defer e.mu.Unlock()
	if constant := theirs == e.last[1] && max(ours-e.last[0], e.last[0]-ours) > ours/10; constant {
		e.ratio = 1 // it counts nothing
		return
	}
	e.ratio, e.last = max(seen, 0.9*e.ratio+0.1*seen), [2]int{ours, theirs}
}

// narrow learns from a request of that size which the server found too large. If
// it named no window, or one that the request was already within, a quarter comes off.
func (e *endpoint) narrow(size, named int) {
	if named <= 0 || named >= size {
		named = size * 3 / 4
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.window, e.narrowed = min(cmp.Or(e.window, named), named), time.Now()
}

// holdOff makes all of the agent's calls to this endpoint wait at least d.
func (e *endpoint) holdOff(d time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if until := time.Now().Add(d); until.After(e.resume) {
		e.resume = until
	}
}

func (e *endpoint) pause() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Until(e.resume)
}
