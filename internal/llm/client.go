// Package llm counts tokens and calls models behind OpenAI-compatible endpoints.
//
// A [Client] makes one HTTP request a call and classifies any failure once, as
// an [Error]. Retrying is left to the caller, because each try needs a receipt
// of its own.
//
// Requests are built from go-openai's types, but posted and read here: a
// receipt needs the exact bytes in both directions, and servers send replies
// that go-openai's client loses or cannot decode.
package llm

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/pkoukk/tiktoken-go"
)

const (
	openAIHost     = "api.openai.com"
	defaultBaseURL = "https://" + openAIHost + "/v1"
	defaultTimeout = 2 * time.Minute
)

// Config names a model and says how to reach it. Only Model is required.
type Config struct {
	Model string
	// BaseURL is what precedes /chat/completions. The default is OpenAI's.
	BaseURL string
	// APIKey is sent as a bearer token, unless it is empty.
	APIKey string
	// KeyEnv names the variable that APIKey came from, for messages.
	KeyEnv string
	// Tokenizer is o200k_base, the default, or cl100k_base.
	Tokenizer string
	// Timeout bounds a whole call, from connecting to the last byte, including
	// any wait in the server's queue. The default is two minutes.
	Timeout time.Duration
	// Temperature is left to the server when nil.
	Temperature *float64
}

// A Client calls one model. It is safe for concurrent use.
type Client struct {
	config   Config
	base     *url.URL
	counter  *Counter
	redactor redactor
}

// New checks config and returns its client. It makes no request.
func New(config Config) (*Client, error) {
	config.APIKey = strings.TrimSpace(config.APIKey)
	config.Timeout = cmp.Or(config.Timeout, defaultTimeout)
	switch {
	case config.Model == "":
		return nil, errors.New("no model is named; set model.name")
	case config.Timeout < 0:
		return nil, fmt.Errorf("model.timeout is %s; make it positive, such as 2m", config.Timeout)
	case strings.ContainsFunc(config.APIKey, unicode.IsControl):
		return nil, fmt.Errorf("%s holds a line break or control character; copy it again", config.keyName())
	}

	// The URL is not quoted, because a password cannot be found in a malformed one.
	base, err := url.Parse(cmp.Or(strings.TrimSpace(config.BaseURL), defaultBaseURL))
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("model.base_url is not an http or https URL; write it like http://localhost:11434/v1")
	}
	counter, err := NewCounter(cmp.Or(config.Tokenizer, tiktoken.MODEL_O200K_BASE))
	if err != nil {
		return nil, err
	}
	return &Client{
		config:   config,
		base:     base,
		counter:  counter,
		redactor: newRedactor(config.APIKey, base.User),
	}, nil
}

// Counter returns the counter for the configured tokenizer.
func (c *Client) Counter() *Counter { return c.counter }

// endpoint is the base URL for messages: without the parts that hold secrets.
func (c *Client) endpoint() string {
	return c.base.Scheme + "://" + c.base.Host + c.base.EscapedPath()
}

func (c Config) keyName() string {
	if c.KeyEnv == "" {
		return "the API key"
	}
	return "the key in " + c.KeyEnv
}
