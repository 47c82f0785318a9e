package gate

import (
	"fmt"

	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// The allowance for reasoning grows by these steps, unless model.reasoning_tokens sets it.
// Each step that proves too small is paid for in full, so there are few.
const (
	firstAllowance  = 2000
	allowanceFactor = 4
	maxAllowance    = 16_000
)

// Limits are what is known of a model's server, and so shape each request to it.
type Limits struct {
	Scale       float64 // how many more tokens it is expected to count than we do
	Window      int     // zero unless it has refused a request as too large
	Allowance   int     // tokens that the model has needed for reasoning
	Adaptations llm.Adaptations
}

// ModelLimits is an endpoint with a snapshot of its limits. The snapshot changes only between
// the gate's own requests, so a receipt can record it, and a replay builds the same prompt.
type ModelLimits struct {
	*Endpoint
	Limits
	Client *llm.Client // with the snapshot's adaptations

	// A change is on trial until the model has answered with it. Only then do other tasks get it,
	// so one odd request cannot spoil the endpoint for them.
	trialAllowance   int
	trialAdaptations llm.Adaptations
}

// Model returns one of those that the gate's Endpoints were opened for.
func (g *Gate) Model(m team.Model) *ModelLimits {
	e := g.Endpoints.find(m)
	if g.models == nil {
		g.models = map[*Endpoint]*ModelLimits{}
	}
	if g.models[e] == nil {
		g.models[e] = &ModelLimits{Endpoint: e}
		g.refresh(g.models[e])
	}
	return g.models[e]
}

func (g *Gate) refresh(m *ModelLimits) {
	m.Limits = g.Earlier.limits(m.Endpoint, g.Answerer.Limits(m.Endpoint))
	m.Allowance, m.Adaptations = max(m.Allowance, m.trialAllowance), merged(m.Adaptations, m.trialAdaptations)
	m.Client = m.client.With(m.Adaptations)
}

func (g *Gate) refreshAll() {
	for _, m := range g.models {
		g.refresh(m)
	}
}

// endTrial hands what was on trial to the endpoint.
func (m *ModelLimits) endTrial() {
	m.remember(m.trialAllowance, m.trialAdaptations.Lasting())
	m.trialAllowance, m.trialAdaptations = 0, nil
}

func (m *ModelLimits) wantedAllowance() int {
	switch {
	case m.ReasoningTokens != nil:
		return *m.ReasoningTokens
	case m.Client.Reasons():
		return max(m.Allowance, firstAllowance)
	}
	return m.Allowance
}

// allowanceBeside returns the tokens for reasoning that go with a budget. Where a server's
// window cannot hold both, reasoning takes at most half of it.
func (m *ModelLimits) allowanceBeside(budget int) int {
	if m.Window == 0 {
		return m.wantedAllowance()
	}
	return min(m.wantedAllowance(), max(m.Window-budget, m.Window/2))
}

// Within returns a budget and a reply cap, shrunk alike to what reasoning leaves of the server's window.
func (m *ModelLimits) Within(budget, reply int) (int, int) {
	room := m.Window - m.allowanceBeside(budget)
	if m.Window == 0 || room >= budget {
		return budget, reply
	}
	return room, max(reply*room/budget, 1)
}

// squeezed reports whether the window is too small for a budget and the allowance beside it.
func (m *ModelLimits) squeezed(budget int) bool {
	return m.Window > 0 && m.Window < budget+m.wantedAllowance()
}

func (m *ModelLimits) windowAdvice(role string) string {
	return fmt.Sprintf("the server takes only about %d tokens, so views are fitted to that; enlarge its window, or lower roles.%s.budget", m.Window, role)
}

// raiseAllowance puts a larger allowance on trial, after a reply's cap went on reasoning.
// Its error says why there can be none.
func (m *ModelLimits) raiseAllowance(f Fitted) error {
	switch had, largest := f.Request.Allowance, m.Client.LargestCap(); {
	case largest > 0 && f.Request.MaxTokens+had >= largest:
		return fmt.Errorf("the server takes no cap above %d, whatever model.reasoning_tokens says; lower model.reasoning", largest)
	case had < f.wantedAllowance:
		return fmt.Errorf("the server's window of about %d tokens leaves only %d for it; enlarge the window, or lower model.reasoning", m.Window, had)
	case m.ReasoningTokens != nil:
		return fmt.Errorf("raise model.reasoning_tokens from %d, or lower model.reasoning", had)
	case had >= maxAllowance:
		return fmt.Errorf("%d is the most that it gets unasked; set model.reasoning_tokens higher, or lower model.reasoning", had)
	default:
		m.trialAllowance = min(max(had*allowanceFactor, firstAllowance), maxAllowance)
		return nil
	}
}
