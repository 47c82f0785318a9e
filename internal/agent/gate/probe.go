package gate

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"github.com/chilpan/chilpan/internal/agent/team"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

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
