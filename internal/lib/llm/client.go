// Package llm counts tokens and calls models behind OpenAI-compatible endpoints.
//
// A [Client] makes one HTTP request a call and classifies any failure once, as
// an [Error]. Retrying is left to the caller, because each try needs a receipt
// of its own.
//
// Calls go through go-openai, and exchange adds what that lacks. The differences
// between servers are in one table, in provider.go.
package llm

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	"github.com/pkoukk/tiktoken-go"
	"github.com/sashabaranov/go-openai"
)

const defaultTimeout = 2 * time.Minute

// Config names a model and says how to reach it. Only Model is required.
type Config struct {
	Model string
	// Provider is one of [Providers]. The default is inferred from a well-known
	// host, and is otherwise "compatible".
	Provider string
	// BaseURL is what precedes /chat/completions, or an Azure resource. The
	// default is OpenAI's.
	BaseURL string
	// APIVersion is sent as api-version. Azure needs one, and has a default.
	APIVersion string
	// APIKey may be empty, for a server that needs none.
	APIKey string
	// KeyEnv names the variable that APIKey came from, for messages.
	KeyEnv string
	// Tokenizer is o200k_base, the default, cl100k_base or server. With server,
	// [Client.Measure] asks the endpoint and other counts are o200k_base estimates.
	Tokenizer string
	// Timeout bounds a whole call, from connecting to the last byte, including
	// any wait in the server's queue. The default is two minutes. Once tokens
	// flow, a pause of half as long also ends the call.
	Timeout time.Duration
	// Temperature is left to the server when nil.
	Temperature *float64
	// Format is how a Request's Schema is asked for: "schema" sends it, "json"
	// asks only for an object, and "prompt" leaves it to the messages. The
	// default is the provider's.
	Format string
	// NoStream asks for each reply in one piece.
	NoStream bool
}

// A Client calls one model. It is safe for concurrent use.
type Client struct {
	config   Config
	provider provider
	base     *url.URL
	api      openai.ClientConfig
	counter  *Counter
	redactor redactor
	// countRoute caches the route that worked for Measure.
	countRoute atomic.Pointer[countRoute]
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
	case !slices.Contains([]string{"", formatSchema, formatJSON, formatPrompt}, config.Format):
		return nil, fmt.Errorf("unknown model.format %q; use schema, json or prompt", config.Format)
	case strings.ContainsFunc(config.APIKey, unicode.IsControl):
		return nil, fmt.Errorf("%s holds a line break or control character; copy it again", config.keyName())
	}

	// The URL is not quoted, because a password cannot be found in a malformed one.
	base, err := url.Parse(cmp.Or(strings.TrimSpace(config.BaseURL), openAIURL))
	if err != nil || base.Hostname() == "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("model.base_url is not an http or https URL; write it like http://localhost:11434/v1")
	}
	provider, err := findProvider(config.Provider, base)
	if err != nil {
		return nil, err
	}
	config.Format = cmp.Or(config.Format, provider.format)
	if config.Tokenizer == serverTokenizer && provider.counts == nil {
		return nil, fmt.Errorf("model.tokenizer is server, but %s cannot count tokens as llama.cpp and vLLM do; use o200k_base", provider.name)
	}
	counter, err := NewCounter(cmp.Or(config.Tokenizer, tiktoken.MODEL_O200K_BASE))
	if err != nil {
		return nil, err
	}
	return &Client{
		config:   config,
		provider: provider,
		base:     base,
		api:      provider.address(config, url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: base.Path, RawPath: base.RawPath}),
		counter:  counter,
		redactor: newRedactor(config.APIKey, base.User),
	}, nil
}

// Counter returns the local counter for the configured tokenizer.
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

// Provider names the kind of server, as given or inferred.
func (c *Client) Provider() string { return c.provider.name }

// maxChunkBytes allows for the JSON around each token of a stream.
const maxChunkBytes = 512

// Send makes exactly one HTTP request. Its error is ctx's own if ctx ended, and
// otherwise an [*Error]. The Reply holds whatever arrived, even on an error.
func (c *Client) Send(ctx context.Context, r Request) (Reply, error) {
	chat := c.chatRequest(r)
	body, err := chat.encode()
	if err != nil {
		return Reply{}, c.fail(Fatal, 0, "%v", err)
	}
	x := &exchange{request: body, stream: chat.Stream, limit: maxReplyBytes + r.MaxTokens*maxChunkBytes}
	sink := &textSink{redactor: c.redactor, onText: r.OnText}
	streamed := &stream{sink: sink}
	res, err := c.perform(ctx, x, func(ctx context.Context, api *openai.Client) error {
		if !chat.Stream {
			_, err := api.CreateChatCompletion(ctx, chat.ChatCompletionRequest)
			return err
		}
		chunks, err := api.CreateChatCompletionStream(ctx, chat.ChatCompletionRequest)
		if err == nil {
			streamed.read(chunks, x, c.maxPause())
		}
		return err
	})

	var answer chatResponse
	switch {
	case streamed.began:
		answer = streamed.response()
		if err == nil {
			err = c.checkStream(streamed, res)
		}
		if answer.redact(c.redactor) { // The raw chunks still hold it, in pieces.
			res.body, _ = json.Marshal(answer) // It was decoded, so it encodes.
		}
	case err != nil:
	case json.Unmarshal(res.body, &answer) != nil, len(answer.Choices) == 0:
		err = c.malformed(res, "a chat completion")
	default: // Some servers answer a request for a stream this way too.
		sink.write(string(answer.Choices[0].Message.Content))
	}
	sink.flush()

	reply := answer.reply(r.Messages)
	if err == nil {
		err = c.checkTruncation(r.Messages, answer.Usage, res.status)
	}
	if err == nil {
		err = c.checkChoice(answer.Choices[0], res)
	}
	if reply.Raw = res.body; err != nil {
		reply.Raw = c.redactor.failure(res.body)
	}
	return reply, err
}
