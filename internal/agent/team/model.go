package team

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"time"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// A Model is a name at an endpoint, and how to call it.
type Model struct {
	Name        string
	BaseURL     string
	APIKeyEnv   string
	Tokenizer   string
	Timeout     time.Duration
	temperature *float64
	Price       price

	ReasoningTokens *int          // the allowance for reasoning; nil leaves it to the agent to find
	Patience        time.Duration // how long a provider that is down is waited for
	Fallback        []Model       // which have none of their own

	provider, api, format, apiVersion, reasoning string
	stream                                       bool
}

// A price is per million tokens.
type price struct {
	Input, Output      float64
	Cached, CacheWrite *float64 // nil if not set
	known              bool
}

// WithFallback returns the model and then those that stand in for it.
func (m Model) WithFallback() []Model { return append([]Model{m}, m.Fallback...) }

// Settings has those that bear on what the model replies, other than its address.
func (m Model) Settings() string {
	settings, _ := json.Marshal([]any{m.Name, m.temperature, m.reasoning, m.ReasoningTokens, m.provider, m.api, m.format, m.apiVersion}) // plain values
	return string(settings)
}

// origin is the scheme, host and port of the base URL, or "" if that is not set.
func (m Model) origin() string {
	u, err := url.Parse(m.BaseURL)
	if err != nil || u.Host == "" {
		return ""
	}
	return u.Scheme + "://" + u.Host
}

func (m Model) atOpenAI() bool {
	u, err := url.Parse(m.BaseURL)
	return err == nil && u.Hostname() == "api.openai.com"
}

// CheckKey refuses the default endpoint when it has no key, before anything is sent there.
func (m Model) CheckKey() error {
	if m.atOpenAI() && os.Getenv(m.APIKeyEnv) == "" {
		return fmt.Errorf("no model is configured: set %s, or point OPENAI_BASE_URL at a server that needs no key", m.APIKeyEnv)
	}
	return nil
}

// NewClient returns a client of the model's endpoint. It makes no request.
func (m Model) NewClient() (*llm.Client, error) {
	return llm.New(llm.Config{
		Model: m.Name, BaseURL: m.BaseURL, APIKey: os.Getenv(m.APIKeyEnv), KeyEnv: m.APIKeyEnv,
		Tokenizer: m.Tokenizer, Timeout: m.Timeout, Temperature: m.temperature,
		Provider: m.provider, Format: m.format, APIVersion: m.apiVersion, NoStream: !m.stream,
		API: m.api, Reasoning: m.reasoning,
	})
}
