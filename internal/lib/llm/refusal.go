package llm

import (
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// A refusal is a server's reason for not taking a request.
type refusal struct {
	status  int
	said    string // in lower case, and without the model's name
	noModel bool   // it seems to say that there is no such model
}

// What refusals say, each with a server's words.
var (
	// To use function tools, use /v1/responses.
	useResponses = lazyregexp.New(`/responses|responses api`)
	// Invalid max_tokens value, the valid range of max_tokens is [1, 8192].
	outOfRange = lazyregexp.New(`too (large|high|big|small|low)|at (most|least)|range|maximum|exceed|than|[<>]`)
	// This response_format type is unavailable now.
	aboutFormat       = lazyregexp.New(`response.?format|json.(schema|object|mode)|\.format|structured.output|grammar|schema`)
	unsupportedFormat = lazyregexp.New(`(response_format|json_schema).*(support|unavailable)|support.*(response_format|json_schema)`)
	// Invalid schema for response_format 'reply': in context=...
	aboutThisSchema = lazyregexp.New(`invalid (json.)?schema|in context=|schema is|format\.schema|grammar`)
	// Invalid schema for function 'pay'.
	aboutToolSchema = lazyregexp.New(`schema for function|input_schema`)
	// Unrecognized request argument supplied: stream_options.
	aboutStream = lazyregexp.New(`\bstream`)
	// Encrypted content is not supported with this model.
	aboutInclude = lazyregexp.New(`^include|encrypted content is not`)
	// The block is bound to a different conversation.
	aboutBinding = lazyregexp.New(`block_binding|different conversation`)
	// The reasoning_content in the thinking mode must be passed back to the API.
	wantsReasoningBack = lazyregexp.New(`reasoning_content.*(passed back|missing|required)|missing.*reasoning_content`)
	// Property 'reasoning_content' is unsupported.
	aboutReturnedReasoning = lazyregexp.New(`reasoning_(content|details)|signature|encrypted.content`)
	// Adaptive thinking is not supported on this model.
	aboutAdaptiveThinking = lazyregexp.New(`adaptive|effort`)
	// 'reasoning_effort' does not support 'none' with this model.
	aboutReasoning = lazyregexp.New(`reasoning|thinking|effort`)

	// The model does not support tools. Tools param requires --jinja flag. No endpoints found that support tool use.
	noTools = lazyregexp.New(`(support\w*|unsupported param\w*|(unknown|unrecognized) \w+( argument supplied)?)\W+(tools\b|tool (use|call)|function call)|` +
		`(\btools|tool (use|call\w*)|function call\w*)\W+((is|are|param\w*) )*(not (supported|enabled|available)|unsupported|requires --)|enable-auto-tool-choice`)

	aboutCap   = lazyregexp.New(`max_(completion_|output_)?tokens`)
	tokenLimit = lazyregexp.New(`\b\d{4,6}\b`)
)

func (r refusal) says(words *lazyregexp.Regexp) bool { return words.MatchString(r.said) }

func (r refusal) names(word string) bool { return strings.Contains(r.said, word) }

// lacksRoute reports whether it is the API's path that the server does not have.
func (r refusal) lacksRoute() bool {
	return (r.status == http.StatusNotFound || r.status == http.StatusMethodNotAllowed) && !r.names("model") && !r.names("deployment")
}

// lacksTools reports whether the server takes no tools, and not just none on this API or beside reasoning.
func (r refusal) lacksTools() bool {
	refused := slices.Contains(refusalStatuses, r.status) || r.status == http.StatusInternalServerError
	return refused && r.says(noTools) && !r.says(useResponses) && !r.says(aboutReasoning) && !r.says(aboutStream)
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
	case mayChangeAPI && api == apiChat && c.provider.api == apiResponses && r.says(useResponses):
		return Adaptations{paramAPI: apiResponses}
	case mayChangeAPI && api != apiChat && r.lacksRoute(): // a proxy that has only chat completions
		return Adaptations{paramAPI: apiChat}
	case r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed:
		return nil

	// A cap that is only too large keeps its name: the other may be ignored, and leave no cap at all.
	case r.says(aboutCap) && r.says(outOfRange):
		return largestCap(r, p)
	case api == apiChat && c.adapted[paramCap] == "" && r.names(form[paramCap]):
		return Adaptations{paramCap: map[string]string{maxTokens: maxCompletionTokens, maxCompletionTokens: maxTokens}[form[paramCap]]}

	case c.temperature() != nil && r.names("temperature") && mayChangeEffort && c.effort() == "": // Some take one with reasoning off.
		return Adaptations{paramReasoning: effortNone}
	case c.temperature() != nil && r.names("temperature"):
		return Adaptations{paramTemperature: omitted}
	case p.format != "" && r.says(aboutFormat) && !r.says(aboutToolSchema):
		return nextFormat(r, p, api)
	case marksCache && r.names("cache"):
		return Adaptations{paramCache: omitted}
	case c.streams() && r.says(aboutStream):
		return Adaptations{paramStream: omitted}

	case api == apiResponses && form[paramInclude] == "" && r.says(aboutInclude):
		return Adaptations{paramInclude: omitted}
	case api == apiMessages && form[paramBlockBinding] == "" && r.says(aboutBinding):
		return Adaptations{paramBlockBinding: "drop_block"}
	case api == apiChat && form[paramReturnedReasoning] == "" && r.says(wantsReasoningBack):
		return Adaptations{paramReturnedReasoning: required}
	case p.hasReasoning() && r.says(aboutReturnedReasoning):
		return Adaptations{paramReturnedReasoning: omitted}
	case api == apiMessages && c.Reasons() && form[paramThinking] == "" && r.says(aboutAdaptiveThinking):
		return Adaptations{paramThinking: "budget_tokens"}
	case mayChangeEffort && r.says(aboutReasoning):
		return Adaptations{paramReasoning: nextEffort(c.effort(), r)}

	// A server of no known kind may refuse what we added by a guess, and not say which field it was.
	case r.noModel, c.provider.name != compatible, r.says(aboutReasoning):
		return nil
	case marksCache && api != apiMessages:
		return Adaptations{paramCache: omitted}
	case mayChangeEffort && c.effort() != "":
		return Adaptations{paramReasoning: omitted}
	}
	return nil
}

// largestCap finds the model's own limit in a refusal, if a smaller allowance would meet it.
func largestCap(r refusal, p prepared) Adaptations {
	for _, digits := range tokenLimit.FindAllString(r.said, -1) {
		if limit, _ := strconv.Atoi(digits); p.MaxTokens <= limit && limit < p.cap() {
			return Adaptations{paramLargestCap: digits}
		}
	}
	return nil
}

func nextFormat(r refusal, p prepared, api string) Adaptations {
	next := formatPrompt
	if p.format == formatSchema && api != apiMessages {
		next = formatJSON
	}
	if p.format == formatSchema && r.says(aboutThisSchema) {
		return Adaptations{paramSchema: next}
	}
	return Adaptations{paramFormat: next}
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
