package roles

import (
	"context"
	"errors"
	"net/http"
	"reflect"
	"slices"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Probe is the outcome of one minimal request to one of a team's models.
type Probe struct {
	Model   string   `json:"model"`
	Roles   []string `json:"roles,omitempty"`   // those that call it; none for the embeddings
	Problem string   `json:"problem,omitempty"` // empty if it answered
	Setting string   `json:"setting,omitempty"` // the key to look at
}

// Probe tests each of the team's endpoints and keys with one request of a few
// tokens. It belongs to no run, so it leaves no receipt.
func (t *Team) Probe(ctx context.Context) []Probe {
	var (
		models []model
		probes []Probe
	)
	for _, r := range t.rules.Roles {
		for _, m := range t.roles[r.Name].models() {
			i := slices.IndexFunc(models, m.sameEndpoint)
			if i < 0 {
				i, models, probes = len(models), append(models, m), append(probes, m.probe(ctx, "model", greet))
			}
			probes[i].Roles = slices.Compact(append(probes[i].Roles, r.Name))
		}
	}
	if t.embeddings != nil {
		probes = append(probes, t.embeddings.probe(ctx, "embeddings", func(ctx context.Context, c *llm.Client) error {
			_, err := c.Embed(ctx, []string{"OK"})
			return err
		}))
	}
	return probes
}

// sameEndpoint overlooks the settings that a server does not refuse a request for.
func (m model) sameEndpoint(other model) bool {
	m.price, m.timeout, m.tokenizer = other.price, other.timeout, other.tokenizer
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

// probe names the setting at fault within a section of the team file.
func (m model) probe(ctx context.Context, section string, request func(context.Context, *llm.Client) error) Probe {
	e, err := new(endpoints).open(m)
	if err != nil {
		return Probe{Model: m.name, Problem: err.Error(), Setting: section}
	}
	if err = request(ctx, e.client); err == nil {
		return Probe{Model: m.name}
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
	return Probe{Model: m.name, Problem: err.Error(), Setting: section + "." + key}
}
