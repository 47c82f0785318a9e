// Package llm counts tokens and calls models, by chat completions, OpenAI's Responses
// API or Anthropic's Messages API.
//
// A [Client] makes one HTTP request a call and classifies any failure once, as
// an [Error]. Retrying is left to the caller, because each try needs a receipt
// of its own.
//
// Chat completions and embeddings go through go-openai, and exchange adds what that lacks.
// The known differences between servers are in one table, in provider.go. The rest are
// learned from their replies, in adapt.go.
package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"sync"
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
	// API is chat, responses or messages. The default follows the provider and the model.
	API string
	// BaseURL is what precedes the API's own path, or an Azure resource. The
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
	// Reasoning is none, low, medium or high. The default is the least that the model allows.
	Reasoning string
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
	openAI   openai.ClientConfig
	counter  *Counter
	redactor redactor
	// countRoute caches the route that worked for Measure.
	countRoute *atomic.Pointer[countRoute]
	// served has the APIs on which the server has given a reply.
	served *sync.Map
	// form has the form of each parameter, and adapted those of them that are not the first guess.
	form, adapted Adaptations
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
	case config.Tokenizer == serverTokenizer && cmp.Or(config.API, apiChat) != apiChat:
		return nil, errors.New("model.tokenizer is server, which counts only for model.api: chat; use o200k_base")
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
	if config.Tokenizer == serverTokenizer && provider.counts == nil {
		return nil, fmt.Errorf("model.tokenizer is server, but %s cannot count tokens as llama.cpp and vLLM do; use o200k_base", provider.name)
	}
	counter, err := NewCounter(cmp.Or(config.Tokenizer, tiktoken.MODEL_O200K_BASE))
	if err != nil {
		return nil, err
	}
	c := &Client{
		config:     config,
		provider:   provider,
		base:       base,
		openAI:     provider.address(config, url.URL{Scheme: base.Scheme, User: base.User, Host: base.Host, Path: base.Path, RawPath: base.RawPath}),
		counter:    counter,
		redactor:   newRedactor(config.APIKey, base.User),
		countRoute: new(atomic.Pointer[countRoute]),
		served:     new(sync.Map),
	}
	c.adapt(nil)
	return c, nil
}

// Counter returns the local counter for the configured tokenizer.
func (c *Client) Counter() *Counter { return c.counter }

// PadIDs returns the client with the counter that [Counter.PadIDs] gives.
func (c Client) PadIDs(pad bool) *Client {
	c.counter = c.counter.PadIDs(pad)
	return &c
}

// Endpoint is the base URL for messages: without the parts that hold secrets.
func (c *Client) Endpoint() string {
	return c.base.Scheme + "://" + c.base.Host + c.base.EscapedPath()
}

func (c Config) keyName() string {
	if c.KeyEnv == "" {
		return "the API key"
	}
	return "the key in " + c.KeyEnv
}

// Provider names the kind of server, as given or inferred, in OpenTelemetry's words.
func (c *Client) Provider() string { return cmp.Or(c.provider.telemetryName, c.provider.name) }

// origin tells apart the models that cannot read each other's reasoning.
func (c *Client) origin() string {
	return c.provider.name + " " + c.form[paramAPI] + " " + c.config.Model
}

// maxChunkBytes allows for the JSON around each token of a stream.
const maxChunkBytes = 512

// Send makes exactly one HTTP request. Its error is ctx's own if ctx ended, and
// otherwise an [*Error]. The Reply holds whatever arrived, even on an error.
func (c *Client) Send(ctx context.Context, r Request) (Reply, error) {
	api, p := c.api(), c.prepare(r)
	body, err := c.encode(p)
	if err != nil {
		return Reply{Unsent: true}, c.fail(Fatal, 0, "%v", err)
	}
	x := &exchange{request: body, stream: c.streams(), limit: maxReplyBytes + r.cap()*maxChunkBytes}
	streamed := &stream{decoder: api.newDecoder(), sink: &textSink{redactor: c.redactor, onText: r.OnText}, onStart: r.OnStart}
	res, err := c.perform(ctx, x, func(ctx context.Context) error {
		next, err := api.send(ctx, c, x)
		if next != nil {
			streamed.read(next, x, c.maxPause())
		}
		return err
	})

	var a answer
	switch {
	case streamed.began:
		a = streamed.decoder.answer()
		if err == nil {
			err = c.checkStream(streamed, res)
		}
		if a.redact(c.redactor) { // The raw events still hold it, in pieces.
			res.body = []byte(encodeJSON(a))
		}
	case err != nil:
	case !streamed.decoder.whole(res.body):
		err = c.malformed(res, api.reply)
	default: // Some servers answer a request for a stream this way too.
		a = streamed.decoder.answer()
		streamed.sink.write(a.Text)
	}
	streamed.sink.flush()

	if a.FinishReason == "completed" && p.cap() > 0 && a.Usage.completion() >= p.cap() {
		a.FinishReason = "max_output_tokens" // which llama.cpp's Responses API does not say
	}
	reply := c.reply(a, r.Messages)
	if err == nil {
		err = c.checkTruncation(r.Messages, a.Usage, res.status)
	}
	if err == nil {
		err = c.checkAnswer(a, reply, p.Request, res)
	}
	reply.Raw, reply.Unsent = res.body, !res.connected
	if err != nil {
		reply.Raw = c.redactor.failure(res.body)
	}
	if a.FinishReason != "" || err == nil {
		c.served.Store(c.form[paramAPI], true)
	}
	if failure, ok := errors.AsType[*Error](err); ok {
		c.reclassify(failure, p)
	}
	return reply, err
}
