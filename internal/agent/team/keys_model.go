package team

import (
	"net/url"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

// DefaultTokenizer counts tokens where no model names another.
const DefaultTokenizer = "o200k_base"

// defaultModel has no name, base URL or timeout: lookUpModel finds those.
var defaultModel = Model{APIKeyEnv: "OPENAI_API_KEY", Tokenizer: DefaultTokenizer, Patience: 10 * time.Minute, stream: true}

const (
	defaultModelName = "${CHILPAN_MODEL:-gpt-5.4-mini}"
	defaultBaseURL   = "${OPENAI_BASE_URL:-https://api.openai.com/v1}"
	defaultTimeout   = "${CHILPAN_TIMEOUT:-2m}"
)

// asModel is the only form that expands ${VAR}. So no secret can reach a
// prompt that way, and a shell snippet in a command stays as written.
func asModel(m *Model) form {
	list := asList(&m.Fallback, func(into *Model) form { return asFallback(into, m) })
	f := asMapping(append(modelKeys(m), optionalKey("fallback", list, "Models to try in turn when this one is down, refuses or is retired: each a name, or a mapping like this one."))...)
	return form{f.schema, func(n *node) error {
		// Prompts that are meant for one server must not go to the stand-ins for another.
		if n.has("fallback") || n.has("base_url") {
			m.Fallback = nil
		}
		return f.read(n)
	}}
}

func modelKeys(m *Model) []teamKey {
	return []teamKey{
		optionalKey("name", asText(&m.Name).expanded(), "The model's name at its endpoint. Default "+defaultModelName+"."),
		optionalKey("base_url", asBaseURL(&m.BaseURL).expanded(), "The endpoint. Default "+defaultBaseURL+"."),
		optionalKey("api_key_env", asKeyVariable(&m.APIKeyEnv).expanded(), `The name of the environment variable that holds the key, or "" to send none. Default OPENAI_API_KEY.`),
		optionalKey("tokenizer", asChoice(&m.Tokenizer, "o200k_base", "cl100k_base", "server").expanded(), "What counts tokens for budgets; server needs llama.cpp or vLLM. Default o200k_base."),
		optionalKey("timeout", asDuration(&m.Timeout).expanded(), "How long one call may take. Default "+defaultTimeout+"."),
		optionalKey("patience", asDuration(&m.Patience).expanded(), "How long to wait for an endpoint that was working and is down, or that limits requests. Default 10m."),
		optionalKey("temperature", asTemperature(&m.temperature).expanded(), "From 0 to 2. Default: the endpoint's own."),
		optionalKey("reasoning", asChoice(&m.reasoning, "none", "low", "medium", "high").expanded(), "How much the model reasons before it replies. Default: the least that it allows."),
		optionalKey("reasoning_tokens", asPointer(&m.ReasoningTokens, func(n *int) form { return asCount(n, 0) }).expanded(), "Tokens for reasoning in each call, beside the role's budget. Default: as many as it proves to need, up to 16000."),
		optionalKey("provider", asChoice(&m.provider, llm.Providers()...).expanded(), "Which kind of server it is. Default: known by its host, or else compatible."),
		optionalKey("api", asChoice(&m.api, "chat", "responses", "messages").expanded(), "Chat completions, OpenAI's Responses or Anthropic's Messages. Default: by the provider and the model."),
		optionalKey("format", asChoice(&m.format, "schema", "json", "prompt").expanded(), "How structured output is asked for. Default: the first of these that the server takes."),
		optionalKey("stream", asBool(&m.stream).expanded(), "Whether replies are streamed. Default true."),
		optionalKey("api_version", asText(&m.apiVersion).expanded(), "Sent as api-version, which Azure needs."),
		optionalKey("price", asPrice(&m.Price), "What a million tokens cost, for limits.cost."),
	}
}

// asFallback reads a model that stands in for another. It has the other's settings but for
// its price, unless it is on another server: a key must not follow it there.
func asFallback(m, of *Model) form {
	name, mapping := asText(&m.Name).expanded(), asMapping(modelKeys(m)...)
	return form{keywords{"anyOf": []keywords{name.schema, mapping.schema}}, func(n *node) error {
		*m = *of
		m.Fallback, m.Price = nil, price{}
		switch {
		case n.kind != mappingNode:
			return name.read(n)
		case !n.has("name") && !n.has("base_url"):
			return n.errorf(`%s needs the key "name" or "base_url"`, n)
		}
		if err := mapping.read(n); err != nil || m.origin() == of.origin() {
			return err
		}
		elsewhere := *m
		*m = defaultModel
		if m.Name, m.Timeout, m.Patience = of.Name, of.Timeout, of.Patience; !elsewhere.atOpenAI() {
			m.APIKeyEnv = ""
		}
		return mapping.read(n)
	}}
}

// lookUpModel fills in the defaults that come from the environment. It does so
// only where they are used, so a stray variable cannot break a team that has
// no need of it.
func (r *Role) lookUpModel(n *node) error {
	if r.Engine != EngineModel {
		return nil
	}
	if err := r.Model.lookUp(n); err != nil {
		return err
	}
	if !n.has("condense") {
		r.Condense = HelperModel{r.Model, r.Budget}
	}
	return nil
}

func (m *Model) lookUp(n *node) error {
	settings := &node{kind: mappingNode, parent: n, key: "model"}
	add := func(key, text string) {
		settings.children = append(settings.children, &node{position: n.keyAt, kind: scalarNode, parent: settings, key: key, text: text})
	}
	if m.Name == "" {
		add("name", defaultModelName)
	}
	if m.BaseURL == "" {
		add("base_url", defaultBaseURL)
	}
	if m.Timeout == 0 {
		add("timeout", defaultTimeout)
	}
	if err := asMapping(modelKeys(m)...).read(settings); err != nil {
		return err
	}
	m.Fallback = slices.Clone(m.Fallback) // other roles share the list
	for i := range m.Fallback {
		if err := m.Fallback[i].lookUp(n); err != nil {
			return err
		}
	}
	return nil
}

// asPrice replaces the whole price, since a part of another model's would be wrong.
func asPrice(p *price) form {
	f := asMapping(
		requiredKey("input", asAmount(&p.Input).expanded(), "For a million tokens of prompts."),
		requiredKey("output", asAmount(&p.Output).expanded(), "For a million tokens of replies and reasoning."),
		optionalKey("cached", asPointer(&p.Cached, asAmount).expanded(), "For a million that are read from the provider's cache. Default: as input."),
		optionalKey("cache_write", asPointer(&p.CacheWrite, asAmount).expanded(), "For a million that are written to it. Default: 1.25 times input where the provider charges for writes, or else as input."),
	)
	return form{f.schema, func(n *node) error {
		*p = price{known: true}
		return f.read(n)
	}}
}

func asTemperature(into **float64) form {
	return asPointer(into, asAmount).with(keywords{"maximum": 2}).and(func(n *node) error {
		if **into > 2 {
			return n.mustBe("at most 2")
		}
		return nil
	})
}

func asBaseURL(into *string) form {
	return asText(into).with(keywords{"type": "string", "pattern": "^https?://"}).and(func(n *node) error {
		u, err := url.Parse(*into)
		if err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "" {
			return nil
		}
		const want = "an http or https URL such as http://localhost:8080/v1"
		if n.lookup != "" {
			return n.mustBe(want)
		}
		return n.errorf("%s must be %s", n, want) // not shown: it may hold a password
	})
}

const variablePattern = `[A-Za-z_][A-Za-z0-9_]*`

var (
	variableName   = lazyregexp.New(`^` + variablePattern + `$`)
	variableLookup = lazyregexp.New(`\$\{(` + variablePattern + `)(:-[^{}]*)?\}`)
	// Some keys would do as names, but no name has so long a word.
	keyLike = lazyregexp.New(`[A-Za-z0-9]{24}`)
)

// asVariableName never shows a wrong value, which is likely to be the secret itself.
func asVariableName(into *string) form {
	return form{keywords{"type": "string", "pattern": variableName.String()}, func(n *node) error {
		if !variableName.MatchString(n.text) || keyLike.MatchString(n.text) {
			return n.errorf("%s must be the name of an environment variable, such as MY_API_KEY, not its value", n)
		}
		*into = n.text
		return nil
	}}
}

// asKeyVariable also takes "", which keeps the default key from an endpoint that needs none.
func asKeyVariable(into *string) form {
	name := asVariableName(into)
	return form{keywords{"type": "string", "pattern": name.schema["pattern"].(string) + "|^$"}, func(n *node) error {
		if n.kind == scalarNode && n.text == "" {
			*into = ""
			return nil
		}
		return name.read(n)
	}}
}

// expanded reads a value after replacing ${VAR} and ${VAR:-default} in it. As
// in a shell, the default also stands in for a variable that is set but empty.
func (f form) expanded() form {
	lookup := keywords{"type": "string", "pattern": variableLookup.String()}
	return form{keywords{"anyOf": []keywords{f.schema, lookup}}, func(n *node) error {
		if !strings.Contains(n.text, "${") {
			return f.read(n)
		}
		if strings.Contains(variableLookup.ReplaceAllString(n.text, ""), "${") {
			return n.errorf(`%s has a "${" that is neither ${VAR} nor ${VAR:-default}`, n)
		}
		var err error
		text := variableLookup.ReplaceAllStringFunc(n.text, func(match string) string {
			name, fallback, hasFallback := strings.Cut(match[len("${"):len(match)-len("}")], ":-")
			value, set := os.LookupEnv(name)
			switch {
			case value == "" && hasFallback:
				return fallback
			case !set && err == nil:
				err = n.errorf("%s needs the environment variable %s; set it, or write ${%[2]s:-default}", n, name)
			}
			return value
		})
		if err != nil {
			return err
		}
		// The tree stays as written, since the team's digest is taken from it.
		value := *n
		value.lookup, value.text, value.literal = n.text, text, text
		return f.read(&value)
	}}
}
