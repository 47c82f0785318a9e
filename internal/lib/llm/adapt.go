package llm

import (
	"cmp"
	"maps"
	"slices"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// Adaptations are what a server has shown that it needs: for each parameter, the form
// to use in place of the first guess.
type Adaptations map[string]string

// Lasting leaves out those that hold only for the request that met them.
func (a Adaptations) Lasting() Adaptations {
	lasting := maps.Clone(a)
	delete(lasting, paramSchema)
	return lasting
}

// The parameters that have more than one form.
const (
	paramAPI               = "api"
	paramCap               = "cap"
	paramTemperature       = "temperature"
	paramFormat            = "format"
	paramSchema            = "schema" // the format for one schema that the server refused
	paramLargestCap        = "largest_cap"
	paramReasoning         = "reasoning"
	paramThinking          = "thinking"
	paramBlockBinding      = "block_binding"
	paramReturnedReasoning = "reasoning_content"
	paramInclude           = "include"
	paramCache             = "cache"
	paramStream            = "stream"
)

// Forms that several parameters have.
const (
	omitted  = "omitted"
	required = "required"
)

// What a model's name suggests. These only save a first request that would be refused or
// wasted. A model that they miss or mistake is learned from its server's replies.
var (
	alwaysReasons    = modelNames(`o[134]\b|gpt-.*astra|gpt-6\.[1-9]-sol|gemini-(2\.5-pro|[3-9])|claude-(fable|mythos|(opus|sonnet)-5[-.]5)`)
	reasonsUnasked   = modelNames(`gpt-(5(-|$|\.[5-9])|[6-9])|claude-[a-z]+-[5-9]|gemini-2\.5|deepseek-(v[4-9]|flash|reasoner)`)
	needsResponses   = modelNames(`gpt-(5\.[5-9]|[6-9]|.*-(pro|codex))|o\d-pro`)
	refusesMaxTokens = lazyregexp.New(`^(o[134]|gpt-[5-9])`)
	hasBreakpoints   = modelNames(`gpt-(5\.[6-9]|[6-9])`)
	claudeModels     = modelNames(`claude`)
	deepSeekModels   = modelNames(`deepseek-(v[4-9]|flash|chat|reasoner)`)
)

// modelNames matches the start of a name, after any prefix that a gateway adds.
func modelNames(pattern string) *lazyregexp.Regexp {
	return lazyregexp.New(`(?i)(^|[/.])(` + pattern + `)`)
}

// With returns a client whose requests have these adaptations.
func (c *Client) With(adaptations Adaptations) *Client {
	if maps.Equal(adaptations, c.adapted) {
		return c
	}
	adapted := *c
	adapted.adapt(adaptations)
	return &adapted
}

// adapt settles the form of each parameter: as adapted, or else as configured, or else as guessed.
func (c *Client) adapt(adaptations Adaptations) {
	config, is := c.config, func(names *lazyregexp.Regexp) bool { return names.MatchString(c.config.Model) }
	form := Adaptations{paramAPI: apiChat, paramCap: c.provider.cap, paramFormat: cmp.Or(config.Format, c.provider.format)}
	// Chat completions take no tools beside reasoning.
	if c.provider.api == apiMessages || c.provider.api == apiResponses && (is(needsResponses) || cmp.Or(config.Reasoning, effortNone) != effortNone) {
		form[paramAPI] = c.provider.api
	}
	form[paramAPI] = cmp.Or(adaptations[paramAPI], config.API, form[paramAPI])
	if c.provider.name == compatible && is(refusesMaxTokens) {
		form[paramCap] = maxCompletionTokens
	}
	switch {
	case config.Reasoning != "":
		form[paramReasoning] = config.Reasoning
	case is(alwaysReasons):
		form[paramReasoning] = effortLow
	case is(reasonsUnasked):
		form[paramReasoning] = effortNone
	}
	switch {
	case form[paramAPI] == apiMessages, c.provider.name == "openrouter" && is(claudeModels):
		form[paramCache] = cacheControl
	case is(hasBreakpoints):
		form[paramCache] = cacheBreakpoints
	}
	if config.NoStream {
		form[paramStream] = omitted
	}
	maps.Copy(form, adaptations)
	c.form, c.adapted = form, adaptations
}

func (c *Client) streams() bool { return c.form[paramStream] != omitted }

func (c *Client) temperature() *float64 {
	if c.form[paramTemperature] == omitted {
		return nil
	}
	return c.config.Temperature
}

// Learn returns what a reply shows that later requests should change: a model that reasoned
// unasked is asked not to, and a server that charged for a cache write is told when to write.
func (c *Client) Learn(reply Reply) Adaptations {
	learned := Adaptations{}
	if reply.ReasoningTokens > 0 && c.form[paramReasoning] == "" {
		learned[paramReasoning] = effortNone
	}
	if reply.CacheWriteTokens > 0 && c.form[paramCache] == "" {
		learned[paramCache] = cacheBreakpoints
	}
	return learned
}

// Notes says in words how the client's requests are adapted. Those that depart from what
// was configured are in overrides too.
func (c *Client) Notes() (all, overrides []string) {
	for _, name := range slices.Sorted(maps.Keys(c.adapted)) {
		form := c.adapted[name]
		note := map[string]string{
			paramAPI:               "the request goes to the " + form + " API, since the server refused it on the other",
			paramCap:               "the cap is sent as " + form + ", since the server refused the other of max_tokens and max_completion_tokens",
			paramTemperature:       "model.temperature is not sent, since the server refused it; take it out of the team file",
			paramFormat:            "model.format is taken to be " + form + ", since the server refused the response_format; replies are still validated",
			paramSchema:            "model.format is taken to be " + form + " for this call, since the server refused its schema; the reply is still validated",
			paramLargestCap:        "the cap is at most " + form + ", the most that the server takes, whatever model.reasoning_tokens says",
			paramReasoning:         "reasoning_effort, or the provider's own control, is " + form + ": the least that the server has not refused; model.reasoning sets another",
			paramThinking:          "thinking is asked for by budget_tokens, since the server refused an effort",
			paramBlockBinding:      "the server may drop thinking blocks that were made before the view changed, since it refused them otherwise",
			paramReturnedReasoning: "the reasoning that goes back with tool calls is " + form + ", since the server refused the request otherwise",
			paramInclude:           "encrypted reasoning is not asked for, since the server refused that",
			paramCache:             "cache marks are sent as " + form + ", since the server charges for writes",
			paramStream:            "the reply is not streamed, since the server refused that; set model.stream to false",
		}[name]
		if name == paramCache && form == omitted {
			note = "cache marks are not sent, since the server refused them"
		}
		all = append(all, note)
		if slices.Contains([]string{paramTemperature, paramStream, paramLargestCap}, name) || c.config.Format != "" && (name == paramFormat || name == paramSchema) {
			overrides = append(overrides, note)
		}
	}
	return all, overrides
}
