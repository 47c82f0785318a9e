package llm

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/sashabaranov/go-openai"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A provider is how one kind of server departs from the common protocol.
type provider struct {
	name string
	// hosts matches the host:port from which the provider is inferred.
	hosts *lazyregexp.Regexp
	// example is a base URL to show a person.
	example string
	// address sets the form of the URL and the header that carries the key.
	address func(Config, url.URL) openai.ClientConfig

	// telemetryName is what OpenTelemetry calls it, if not name.
	telemetryName string

	// api is the provider's own, if it has one beside chat completions.
	api string
	// cap names the output cap of a chat completion. OpenAI's reasoning models refuse
	// max_tokens, while Ollama silently ignores its successor.
	cap string
	// reasoning asks a chat completion for an effort, if not by reasoning_effort.
	reasoning reasoningControl
	// extra fields go into every chat request.
	extra map[string]any

	// format is how a schema is asked for, unless Config.Format says otherwise.
	format string
	// formatWithTools servers still call tools when given a response format.
	formatWithTools bool

	// counts lists the routes that may give an exact token count.
	counts []countRoute
	// window says how a person gets a larger context window.
	window string
	// dropsTurns servers make a prompt fit by leaving whole messages out, so even
	// a very small prompt_tokens is a true count.
	dropsTurns bool
}

// The forms of paramCap.
const (
	maxTokens           = "max_tokens"
	maxCompletionTokens = "max_completion_tokens"
)

// The values of Config.Format.
const (
	formatSchema = "schema"
	formatJSON   = "json"
	formatPrompt = "prompt"
)

const (
	openAIHost    = "api.openai.com"
	openAIURL     = "https://" + openAIHost + "/v1"
	compatible    = "compatible"
	azure         = "azure"
	anotherModel  = "choose a model.name with a larger window"
	azureVersion  = "2024-10-21" // the first stable one with schemas and streamed usage
	azureAPIRoot  = "/openai"
	azureV1Suffix = azureAPIRoot + "/v1"
)

var providers = []provider{
	{
		name: "openai", hosts: domain(`api\.openai\.com`), example: openAIURL,
		address: bearer, api: apiResponses, cap: maxCompletionTokens, format: formatSchema, formatWithTools: true,
		window: anotherModel,
	},
	{
		name: azure, hosts: domain(`(openai|cognitiveservices)\.azure\.(com|us|cn)`), example: "https://RESOURCE.openai.azure.com",
		telemetryName: "azure.ai.openai",
		address:       azureAddress, api: apiResponses, cap: maxCompletionTokens, format: formatSchema, formatWithTools: true,
		window: "set model.name to a deployment with a larger window",
	},
	{
		name: "anthropic", hosts: domain(`api\.anthropic\.com`), example: "https://api.anthropic.com/v1",
		address: bearer, api: apiMessages, cap: maxTokens, format: formatSchema, formatWithTools: true,
		window: anotherModel,
	},
	{
		name: "gemini", hosts: domain(`generativelanguage\.googleapis\.com`), example: "https://generativelanguage.googleapis.com/v1beta/openai",
		telemetryName: "gcp.gemini",
		address:       bearer, cap: maxTokens, format: formatSchema,
		window: anotherModel,
	},
	{
		name: "deepseek", hosts: domain(`api\.deepseek\.com`), example: "https://api.deepseek.com/v1",
		address: bearer, cap: maxTokens, reasoning: thinkingSwitch, format: formatJSON,
		window: anotherModel,
	},
	{
		name: "openrouter", hosts: domain(`openrouter\.ai`), example: "https://openrouter.ai/api/v1",
		address: bearer, cap: maxTokens, reasoning: reasoningObject, format: formatSchema,
		// Otherwise a small endpoint silently drops the middle of a long prompt.
		extra:  map[string]any{"plugins": []map[string]any{{"id": "context-compression", "enabled": false}}},
		window: anotherModel,
	},
	{
		name: "ollama", hosts: lazyregexp.New(`:11434$`), example: "http://localhost:11434/v1",
		address: bearer, cap: maxTokens, format: formatSchema,
		window: "raise OLLAMA_CONTEXT_LENGTH, or num_ctx in the Modelfile", dropsTurns: true,
	},
	{
		name: "vllm", example: "http://localhost:8000/v1",
		address: bearer, cap: maxTokens, reasoning: templateSwitch, format: formatSchema, counts: []countRoute{countOnVLLM},
		window: "raise vLLM's --max-model-len",
	},
	{
		name: "llamacpp", example: "http://localhost:8080/v1",
		address: bearer, cap: maxTokens, reasoning: templateSwitch, format: formatSchema, counts: []countRoute{countOnLlamaCpp},
		window: "raise llama-server's --ctx-size, which --parallel divides",
	},
	{
		name: compatible, example: "http://localhost:8080/v1",
		address: bearer, cap: maxTokens, format: formatSchema, counts: []countRoute{countOnLlamaCpp, countOnVLLM},
		window: "raise the server's context size (OLLAMA_CONTEXT_LENGTH for Ollama, --ctx-size for llama.cpp, --max-model-len for vLLM)",
	},
}

// Providers lists the values of Config.Provider.
func Providers() []string {
	names := make([]string, len(providers))
	for i, p := range providers {
		names[i] = p.name
	}
	return names
}

// findProvider returns the named provider or, given no name, the one at base.
func findProvider(name string, base *url.URL) (provider, error) {
	inferred := compatible
	for _, p := range providers {
		if p.hosts != nil && p.hosts.MatchString(base.Host) {
			inferred = p.name
			break
		}
	}
	i := slices.Index(Providers(), cmp.Or(name, inferred))
	if i < 0 {
		return provider{}, fmt.Errorf("unknown model.provider %q; use one of %s", name, strings.Join(Providers(), ", "))
	}
	p := providers[i]
	// OpenAI's URL is the default, and another provider's key must not go there.
	if strings.EqualFold(base.Hostname(), openAIHost) && p.name != inferred && p.name != compatible {
		return provider{}, fmt.Errorf("model.provider is %s, but model.base_url is OpenAI's; set it, like %s", p.name, p.example)
	}
	return p, nil
}

// domain matches a domain and those beneath it, on any port.
func domain(pattern string) *lazyregexp.Regexp {
	return lazyregexp.New(`(?i)(^|\.)` + pattern + `(:\d+)?$`)
}

// bearer serves Anthropic too, for which go-openai's own preset sends no key.
func bearer(config Config, base url.URL) openai.ClientConfig {
	api := openai.DefaultConfig(config.APIKey)
	api.BaseURL, api.APIVersion = base.String(), config.APIVersion
	return api
}

// azureAddress takes a base that is the resource, one deployment in it, or the v1 API,
// which is addressed as OpenAI is.
func azureAddress(config Config, base url.URL) openai.ClientConfig {
	if strings.HasSuffix(strings.TrimRight(base.Path, "/"), azureV1Suffix) {
		return bearer(config, base)
	}
	root, name := splitAzurePath(base)
	api := openai.DefaultAzureConfig(config.APIKey, root.String())
	api.APIVersion = cmp.Or(config.APIVersion, azureVersion)
	api.AzureModelMapperFunc = func(model string) string { return url.PathEscape(cmp.Or(name, model)) }
	return api
}

// splitAzurePath returns the address of a base's resource, and the deployment that it names, if any.
func splitAzurePath(base url.URL) (resource *url.URL, deployment string) {
	root, deployment, _ := strings.Cut(strings.TrimRight(base.Path, "/"), azureAPIRoot+"/deployments/")
	base.Path = strings.TrimSuffix(strings.TrimSuffix(root, azureV1Suffix), azureAPIRoot)
	return &base, deployment
}

// deployment is the model's name, unless the base URL names a deployment on Azure.
func (c *Client) deployment() string {
	_, name := splitAzurePath(*c.base)
	return cmp.Or(name, c.config.Model)
}
