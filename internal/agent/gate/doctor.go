package gate

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/agent/view"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Probe is the outcome of one minimal request to one of a team's models.
type Probe struct {
	Model   string   `json:"model"`
	Roles   []string `json:"roles,omitempty"`   // those that call it; none for the embeddings
	Problem string   `json:"problem,omitempty"` // empty if it answered
	Setting string   `json:"setting,omitempty"` // the key to look at
}

// ProbeTeam tests each of the team's endpoints and keys with a request of a few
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
	m.Price, m.Timeout, m.Patience, m.Tokenizer, m.Fallback = other.Price, other.Timeout, other.Patience, other.Tokenizer, other.Fallback
	return reflect.DeepEqual(m, other)
}

// greet adapts to the server as an agent would.
func greet(ctx context.Context, c *llm.Client) error {
	request := llm.Request{Messages: []llm.Message{{Role: "user", Content: view.Prompt("probe", nil)}}, MaxTokens: probeReply}
	if c.Reasons() {
		request.Allowance = firstAllowance
	}
	for adapted := (llm.Adaptations{}); ; {
		_, err := c.With(adapted).Send(ctx, request)
		switch failure, failed := errors.AsType[*llm.Error](err); {
		case failed && failure.Class == llm.Unsupported:
			adapted = merged(adapted, failure.Adapt)
		case answered(err):
			return nil
		default:
			return err
		}
	}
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
		case failure.Class == llm.Fatal, failure.Class == llm.NoTools, failure.Class == llm.UnknownModel, failure.Class == llm.OverQuota:
			key = "name"
		}
	}
	return Probe{Model: m.Name, Problem: err.Error(), Setting: section + "." + key}
}
