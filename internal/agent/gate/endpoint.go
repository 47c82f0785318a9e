package gate

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash/maphash"
	"maps"
	"math"
	"reflect"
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
	client *llm.Client // with no adaptations
	digest string      // of the base URL, which each call records
	health *health
	warned sync.Map // notes that have been logged

	mu          sync.Mutex
	ratio       float64 // of the server's token counts to ours; at least 1
	last        [2]int  // our count and the server's, of the last prompt
	maxTokens   int     // tokens that the server has proved to take; zero if it has refused none
	lowered     time.Time
	allowance   int                  // for reasoning
	adaptations llm.Adaptations      // replaced, and never changed in place
	prefixes    map[uint64]prefixUse // by a hash of the instructions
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
	if err != nil {
		return err
	}
	sum := sha256.Sum256([]byte(client.Endpoint()))
	e := &Endpoint{Model: m, client: client.PadIDs(true), digest: hex.EncodeToString(sum[:4]), health: new(health), ratio: 1, prefixes: map[uint64]prefixUse{}}
	for _, other := range *all { // A model is up or down whatever the settings.
		if other.Name == m.Name && other.BaseURL == m.BaseURL && other.APIKeyEnv == m.APIKeyEnv {
			e.health = other.health
		}
	}
	*all = append(*all, e)
	return nil
}

// learned returns the limits as they are known now. The scale moves in steps, so
// that noise does not change every view.
func (e *Endpoint) learned() Limits {
	e.mu.Lock()
	defer e.mu.Unlock()
	if time.Since(e.lowered) > keepWindowFor {
		e.maxTokens = 0
	}
	return Limits{math.Ceil(e.ratio*20-0.01) / 20, e.maxTokens, e.allowance, e.adaptations}
}

// remember keeps for later calls the allowance and adaptations with which the model has answered.
func (e *Endpoint) remember(allowance int, adaptations llm.Adaptations) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.allowance, e.adaptations = max(e.allowance, allowance), merged(e.adaptations, adaptations)
}

// suggest is remember for adaptations that no request has tried, so they replace none.
func (e *Endpoint) suggest(adaptations llm.Adaptations) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.adaptations = merged(adaptations, e.adaptations)
}

// merged returns the adaptations of both, and b's where they differ.
func merged(a, b llm.Adaptations) llm.Adaptations {
	if len(b) == 0 {
		return a
	}
	both := llm.Adaptations{}
	maps.Copy(both, a)
	maps.Copy(both, b)
	return both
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

// cacheLife is the least time for which providers keep a prefix.
const cacheLife = 5 * time.Minute

// A prefixUse is the last task that sent some instructions, and when.
type prefixUse struct {
	task   bb.TaskID
	time   time.Time
	shared bool // another task had sent them before
}

var prefixSeed = maphash.MakeSeed()

// repeats guesses how much of a task's request will be sent again. The next turn of a tool loop
// starts with all of it, if there is room. One that extends the last must be marked at its end to find
// that in the cache. Instructions that two tasks have sent lately are likely to come a third time.
// Providers count a schema among them.
func (e *Endpoint) repeats(task bb.TaskID, f Fitted) llm.Prefix {
	const smallTurn = 200 // tokens
	if len(f.Request.Tools) > 0 && (f.spare >= smallTurn || f.grown) {
		return llm.WholePrompt
	}
	key := maphash.String(prefixSeed, f.View.System+string(f.Request.Schema))
	e.mu.Lock()
	defer e.mu.Unlock()
	last := e.prefixes[key]
	shared := time.Since(last.time) < cacheLife && (last.shared || last.task != task)
	if len(e.prefixes) >= 1024 { // Schemas that list ids are all different.
		clear(e.prefixes)
	}
	e.prefixes[key] = prefixUse{task, time.Now(), shared}
	if shared || len(f.Request.Tools) > 0 {
		return llm.Instructions
	}
	return llm.NoPrefix
}
