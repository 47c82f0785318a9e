package gate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"net/http"
	"reflect"
	"slices"
	"sync"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// keepWindowFor is how long an agent believes in a small window. Trying again costs
// one refused call, and finds out if the server has been given a larger one.
const keepWindowFor = time.Hour

// An Endpoint is a model, and what the agent has learned of it. Roles with the
// same settings share one.
type Endpoint struct {
	team.Model
	Client *llm.Client

	mu        sync.Mutex
	ratio     float64 // of the server's token counts to ours; at least 1
	last      [2]int  // our count and the server's, of the last prompt
	maxTokens int     // tokens that the server has proved to take; zero if it has refused none
	lowered   time.Time
	resume    time.Time // when a rate limit ends
}

// Endpoints are those of one agent.
type Endpoints []*Endpoint

func (all Endpoints) find(m team.Model) *Endpoint {
	for _, e := range all {
		if reflect.DeepEqual(e.Model, m) {
			return e
		}
	}
	return nil
}

// Open adds the endpoint of a model, unless it is there. It makes no request.
func (all *Endpoints) Open(m team.Model) error {
	if all.find(m) != nil {
		return nil
	}
	client, err := m.NewClient()
	if err == nil {
		*all = append(*all, &Endpoint{Model: m, Client: client, ratio: 1})
	}
	return err
}

func (e *Endpoint) usage(prompt, completion int) bb.Usage {
	cost := (float64(prompt)*e.Price.Input + float64(completion)*e.Price.Output) / 1e6
	return bb.Usage{Calls: 1, PromptTokens: prompt, CompletionTokens: completion, Cost: cost}
}

// learned returns the limits as they are known now. The scale moves in steps, so
// that noise does not change every view.
func (e *Endpoint) learned() Limits {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.lowered) > keepWindowFor {
		e.maxTokens = 0
	}
	return Limits{math.Ceil(e.ratio*20-0.01) / 20, e.maxTokens}
}

// observe learns from the server's count of a prompt. The ratio rises at once
// and falls slowly, since counting too low is the costly mistake.
func (e *Endpoint) observe(ours, theirs int) {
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

// lowerWindow learns from a request of that size which the server found too large. If
// it named no window, or one that the request was already within, a quarter comes off.
func (e *Endpoint) lowerWindow(size, named int) {
	if named <= 0 || named >= size {
		named = size * 3 / 4
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.maxTokens, e.lowered = min(cmp.Or(e.maxTokens, named), named), time.Now()
}

// delay makes all of the agent's calls to this endpoint wait at least d.
func (e *Endpoint) delay(d time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if until := time.Now().Add(d); until.After(e.resume) {
		e.resume = until
	}
}

func (e *Endpoint) pause() time.Duration {
	e.mu.Lock()
	defer e.mu.Unlock()
	return time.Until(e.resume)
}

// A Probe is the outcome of one minimal request to one of a team's models.
type Probe struct {
	Model   string   `json:"model"`
	Roles   []string `json:"roles,omitempty"`   // those that call it; none for the embeddings
	Problem string   `json:"problem,omitempty"` // empty if it answered
	Setting string   `json:"setting,omitempty"` // the key to look at
}

// ProbeTeam tests each of the team's endpoints and keys with one request of a few
// tokens. It belongs to no run, so it leaves no receipt.
func ProbeTeam(ctx context.Context, t *team.Team) []Probe {
	var (
		models []team.Model
		probes []Probe
	)
	for _, r := range t.Declared.Roles {
		for _, m := range t.Roles[r.Name].Models() {
			i := slices.IndexFunc(models, func(other team.Model) bool { return sameEndpoint(m, other) })
			if i < 0 {
				i, models, probes = len(models), append(models, m), append(probes, probeModel(ctx, m, "model", greet))
			}
			probes[i].Roles = slices.Compact(append(probes[i].Roles, r.Name))
		}
	}
	if t.Embeddings != nil {
		probes = append(probes, probeModel(ctx, t.Embeddings.Model, "embeddings", func(ctx context.Context, c *llm.Client) error {
			_, err := c.Embed(ctx, []string{"OK"})
			return err
		}))
	}
	return probes
}

// sameEndpoint overlooks the settings that a server does not refuse a request for.
func sameEndpoint(m, other team.Model) bool {
	m.Price, m.Timeout, m.Tokenizer = other.Price, other.Timeout, other.Tokenizer
	return reflect.DeepEqual(m, other)
}

func greet(ctx context.Context, c *llm.Client) error {
	const leastCap = 16 // that every provider takes
	_, err := c.Send(ctx, llm.Request{Messages: []llm.Message{{Role: "user", Content: "Say OK."}}, MaxTokens: leastCap})
	// A model that thinks first runs into the cap, and has answered all the same.
	if failure, ok := errors.AsType[*llm.Error](err); ok && slices.Contains([]llm.Class{llm.CutOff, llm.Empty, llm.Refused}, failure.Class) {
		return nil
	}
	return err
}

// probeModel names the setting at fault within a section of the team file.
func probeModel(ctx context.Context, m team.Model, section string, request func(context.Context, *llm.Client) error) Probe {
	client, err := m.NewClient()
	if err != nil {
		return Probe{Model: m.Name, Problem: err.Error(), Setting: section}
	}
	if err = request(ctx, client); err == nil {
		return Probe{Model: m.Name}
	}
	key := "base_url"
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		switch {
		case failure.Status == http.StatusUnauthorized, failure.Status == http.StatusForbidden, failure.Status == http.StatusTooManyRequests:
			key = "api_key_env"
		case failure.Class == llm.TimedOut:
			key = "timeout"
		case failure.Class == llm.Fatal:
			key = "name"
		}
	}
	return Probe{Model: m.Name, Problem: err.Error(), Setting: section + "." + key}
}
