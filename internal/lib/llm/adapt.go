package llm

import (
	"cmp"
	"maps"
	"net/http"
	"regexp"
	"slices"
)

// Adaptations are what a server has shown that it needs: for each parameter, the form
// to use in place of the first guess.
type Adaptations map[string]string

// The parameters that have more than one form.
const (
	paramAPI               = "api"
	paramCap               = "cap"
	paramTemperature       = "temperature"
	paramFormat            = "format"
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
	refusesMaxTokens = regexp.MustCompile(`^(o[134]|gpt-[5-9])`)
	hasBreakpoints   = modelNames(`gpt-(5\.[6-9]|[6-9])`)
	claudeModels     = modelNames(`claude`)
	deepSeekModels   = modelNames(`deepseek-(v[4-9]|flash|chat|reasoner)`)
)

// modelNames matches the start of a name, after any prefix that a gateway adds.
func modelNames(pattern string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)(^|[/.])(` + pattern + `)`)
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
	config, is := c.config, func(names *regexp.Regexp) bool { return names.MatchString(c.config.Model) }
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

// A refusal is a server's reason for not taking a request.
type refusal struct {
	status  int
	said    string // in lower case, and without the model's name
	noModel bool   // it seems to say that there is no such model
}

func (r refusal) names(pattern string) bool {
	found, _ := regexp.MatchString(pattern, r.said) // the patterns are constants
	return found
}

// adaptTo returns the change that may get a refused request accepted, or nil. Each parameter's
// forms are tried in one direction only, so changes come to an end. Words that name a
// parameter by chance cost one more refusal, which is free.
func (c *Client) adaptTo(r refusal, p prepared) Adaptations {
	form, api := c.form, c.form[paramAPI]
	mayChangeAPI := c.config.API == "" && c.provider.api != "" && c.adapted[paramAPI] == ""
	mayChangeEffort := c.config.Reasoning == "" && form[paramReasoning] != omitted
	marksCache := form[paramCache] != "" && form[paramCache] != omitted
	switch {
	case mayChangeAPI && api == apiChat && c.provider.api == apiResponses && r.names(`/responses|responses api`):
		return Adaptations{paramAPI: apiResponses}
	case r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed:
		if mayChangeAPI && api != apiChat && !r.names(`model`) { // a proxy that has only chat completions
			return Adaptations{paramAPI: apiChat}
		}
		return nil
	// A cap that is only too large keeps its name: the other may be ignored, and leave no cap at all.
	case api == apiChat && c.adapted[paramCap] == "" && r.names(form[paramCap]) && !r.names(`too (large|high|big|small|low)|at (most|least)|range|maximum|exceed|than|[<>]`):
		return Adaptations{paramCap: map[string]string{maxTokens: maxCompletionTokens, maxCompletionTokens: maxTokens}[form[paramCap]]}
	case c.temperature() != nil && r.names(`temperature`):
		if mayChangeEffort && c.effort() == "" { // Some models take one with their reasoning off.
			return Adaptations{paramReasoning: effortNone}
		}
		return Adaptations{paramTemperature: omitted}
	case p.format != "" && r.names(`response.?format|json.(schema|object|mode)|\.format|structured.output|grammar|schema`) && !r.names(`schema for function|input_schema`):
		if p.format == formatSchema && api != apiMessages {
			return Adaptations{paramFormat: formatJSON}
		}
		return Adaptations{paramFormat: formatPrompt}
	case marksCache && r.names(`cache`):
		return Adaptations{paramCache: omitted}
	case c.streams() && r.names(`\bstream`):
		return Adaptations{paramStream: omitted}
	case api == apiResponses && form[paramInclude] == "" && r.names(`^include|encrypted content is not`):
		return Adaptations{paramInclude: omitted}
	case api == apiMessages && form[paramBlockBinding] == "" && r.names(`block_binding|different conversation`):
		return Adaptations{paramBlockBinding: "drop_block"}
	case api == apiChat && form[paramReturnedReasoning] == "" && r.names(`reasoning_content.*(passed back|missing|required)|missing.*reasoning_content`):
		return Adaptations{paramReturnedReasoning: required}
	case p.hasReasoning() && r.names(`reasoning_(content|details)|signature|encrypted.content`):
		return Adaptations{paramReturnedReasoning: omitted}
	case api == apiMessages && c.Reasons() && form[paramThinking] == "" && r.names(`adaptive|effort`):
		return Adaptations{paramThinking: "budget_tokens"}
	case mayChangeEffort && r.names(`reasoning|thinking|effort`):
		return Adaptations{paramReasoning: nextEffort(c.effort(), r)}

	case r.noModel:
		return nil
	// A server of no known kind may refuse what we added by a guess, and not say which field it was.
	case c.provider.name == compatible && marksCache && api != apiMessages && !r.names(`reasoning|thinking|effort`):
		return Adaptations{paramCache: omitted}
	case c.provider.name == compatible && mayChangeEffort && c.effort() != "":
		return Adaptations{paramReasoning: omitted}
	}
	return nil
}

// nextEffort is the least that has not been refused yet.
func nextEffort(refused string, r refusal) string {
	switch {
	case refused == "":
		return effortNone
	case refused == effortNone && r.names(effortMinimal):
		return effortMinimal
	case refused != effortLow:
		return effortLow
	}
	return omitted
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
		if all = append(all, note); name == paramTemperature || name == paramStream || name == paramFormat && c.config.Format != "" {
			overrides = append(overrides, note)
		}
	}
	return all, overrides
}
