package roles

import (
	"github.com/chilpan/chilpan/contextview"
)

func asSees(r *role) form {
	kinds := asList(&r.sees, asName).and(func(*node) error {
		r.blind = len(r.sees) == 0
		return nil
	})
	format, position := (*string)(&r.layout.Format), (*string)(&r.layout.Position)
	return asMapping(
		optionalKey("kinds", kinds, "Kinds to search. An empty list searches nothing. Default: all but system entries."),
		optionalKey("history", asBool(&r.history), "Whether it sees earlier runs and far ancestors. Default true."),
		optionalKey("format", asChoice(format, string(contextview.Line), string(contextview.XML), string(contextview.JSON)), "How a source is written. Default line."),
		optionalKey("position", asChoice(position, string(contextview.First), string(contextview.Middle), string(contextview.Last)), "Where the best hits stand among the sources. Default first."),
	)
}

func asEmbeddings(into **embeddings) form {
	e := &embeddings{model: defaultModel, maxTokens: 400}
	return asMapping(
		requiredKey("name", asText(&e.name).expanded(), "The embedding model's name at its endpoint."),
		optionalKey("base_url", asBaseURL(&e.baseURL).expanded(), "An OpenAI-compatible endpoint. Default "+defaultBaseURL+"."),
		optionalKey("api_key_env", asKeyVariable(&e.apiKeyEnv).expanded(), `The name of the environment variable that holds the key, or "" to send none. Default OPENAI_API_KEY.`),
		optionalKey("timeout", asDuration(&e.timeout).expanded(), "How long one request may take. Default "+defaultTimeout+"."),
		optionalKey("max_tokens", asCount(&e.maxTokens, 8), "How much of the start of a text is embedded. Default 400."),
	).and(func(n *node) error {
		*into = e
		return e.lookUp(n)
	})
}

// asHelper reads the settings of calls made on a role's behalf. They start as the
// role's own, so its model and budget must have been read.
func asHelper(h *helper, r *role, more ...teamKey) form {
	f := asMapping(append(more,
		optionalKey("model", asModel(&h.model), "Overrides the role's model, field by field."),
		optionalKey("budget", asCount(&h.budget, 1), "Tokens of one such request and its reply. Default: the role's."),
	)...)
	return form{f.schema, func(n *node) error {
		*h = helper{r.model, r.budget}
		if err := f.read(n); err != nil {
			return err
		}
		return h.model.lookUp(n)
	}}
}

func asCheck(r *role) form {
	c := &check{compliant: true, revisions: 2}
	confidence := asAmount(&c.minConfidence).with(keywords{"maximum": 1}).and(func(n *node) error {
		if c.minConfidence > 1 {
			return n.mustBe("at most 1")
		}
		return nil
	})
	return asHelper(&c.helper, r,
		optionalKey("grounded", asBool(&c.grounded), "Whether the cited sources must support every claim. It turns writes.cite on. Default: as writes.cite."),
		optionalKey("compliant", asBool(&c.compliant), "Whether the output must be judged to keep the constraints and the format. Default true."),
		optionalKey("min_confidence", confidence, "The least confidence that an output may state, which the check must find justified. It turns writes.confidence on."),
		optionalKey("revisions", asCount(&c.revisions, 0), "How often failed work is sent back before the task escalates. Default 2."),
	).and(func(n *node) error {
		if !n.has("grounded") {
			c.grounded = r.writes.cite
		}
		r.writes.cite = r.writes.cite || c.grounded
		r.writes.confidence = r.writes.confidence || c.minConfidence > 0
		r.check = c
		return nil
	})
}
