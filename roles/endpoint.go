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
	"github.com/chilpan/chilpan/internal/llm"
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

// endpoint returns one that the agent opened when it was made.
func (j *job) endpoint(m model) *endpoint { return j.agent.endpoints.find(m) }

func (all *endpoints) open(m model) (*endpoint, error) {
	if e := all.find(m); e != nil {
		return e, nil
	}
	key := os.Getenv(m.apiKeyEnv)
	if u, err := url.Parse(m.baseURL); err == nil && u.Hostname() == "api.openai.com" && key == "" {
		return nil, fmt.Errorf("no model is configured: set %s, or point OPENAI_BASE_URL at a server that needs no key", m.apiKeyEnv)
	}
	client, err := llm.New(llm.Config{
		Model: m.name, BaseURL: m.baseURL, APIKey: key, KeyEnv: m.apiKeyEnv,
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

// scale is the factor by which the server is expected to count more than we do.
// It moves in steps, so that noise does not change every view.
func (e *endpoint) scale() float64 {
	e.mu.Lock()
	defer e.mu.Unlock()
	return math.Ceil(e.ratio*20-0.01) / 20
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
	e.ratio = max(seen, 0.9*e.ratio+0.1*seen)
}

// within returns a budget and a reply cap, shrunk alike to the server's window.
func (e *endpoint) within(budget, reply int) (int, int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.narrowed) > keepWindowFor {
		e.window = 0
	}
	if e.window == 0 || e.window >= budget {
		return budget, reply
	}
	return e.window, max(reply*e.window/budget, 1)
}

// narrow learns from a request of that size which the server found too large. If
// it named no window, or one that the request was already within, a quarter comes off.
func (e *endpoint) narrow(size, named int) int {
	if named <= 0 || named >= size {
		named = size * 3 / 4
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.window, e.narrowed = min(cmp.Or(e.window, named), named), time.Now()
	return e.window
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
