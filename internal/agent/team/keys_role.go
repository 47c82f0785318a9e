package team

import (
	"cmp"
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/contextview"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/where"
)

// asRole reads what an agent needs into r, and what the coordinator needs into trigger.
func asRole(r *Role, trigger *bb.Role) form {
	return asMapping(
		requiredKey("when", asWhen(trigger), "What wakes the role."),
		optionalKey("self", asBool(&trigger.Self), "The same as when.self."),
		optionalKey("attempts", asCount(&trigger.Attempts, 1), "Tries of one task. Default 3."),
		optionalKey("deadline", asDuration(&trigger.Deadline), "How long a person has to answer, after which the task escalates. Default: for ever."),

		optionalKey("engine", asChoice(&r.Engine, EngineModel, EngineQuote, EnginePerson, EngineExternal), "What works the role, unless a command does. Default model."),
		optionalKey("model", asModel(&r.Model), "Overrides the team's model, field by field."),
		optionalKey("command", asCommand(r), "A program that works the role, and its arguments. No shell reads them."),
		optionalKey("env", asList(&r.Env, asVariableName), "Names of environment variables that the command also gets."),
		optionalKey("timeout", asDuration(&r.Timeout), "How long one run of the command may take. Default 5m."),

		optionalKey("is", asText(&r.Is), `Who the model is, such as "a careful researcher".`),
		optionalKey("does_not", asList(&r.DoesNot, asText), "What the role leaves to others."),
		optionalKey("constraints", asList(&r.Constraints, asText), "What must always hold. They stand first, and again beside the task."),
		optionalKey("rules", asList(&r.Rules, asRule), "What to do in particular cases."),
		optionalKey("task", asText(&r.Task), "What to do with the entry that woke the role. A model role needs it."),

		optionalKey("sees", asSees(r), "What search may bring into the view."),
		optionalKey("budget", asCount(&r.Budget, 1), "Tokens of one whole request and its reply, apart from reasoning. Default 8000."),
		optionalKey("split", asSplit(&r.Split), "How the budget is shared, in percent. Overrides the team's split."),
		requiredKey("writes", asWrites(&r.Writes), "What the role puts on the board."),

		optionalKey("tools", asList(&r.Tools, asName), "The team's tools that the model may call, and board and query, which are built in."),
		optionalKey("turns", asCount(&r.Turns, 1), "How many replies may call tools. Then the model must answer. Default 8."),
		optionalKey("remind_every", asCount(&r.RemindEvery, 1), "After how many tool turns the constraints are repeated. Default 4."),

		optionalKey("condense", asHelper(&r.Condense, r), "What summarises history and inputs that do not fit."),
		optionalKey("check", asCheck(r), "A second, narrow call that judges each output."),
	).and(r.checkKeys).and(r.checkPerson).and(r.settleTools).and(r.lookUpModel).and(func(n *node) error {
		return r.settleEvidence(n, len(trigger.Gather) > 0)
	})
}

// settleEvidence decides whether the goal counts as a source. A role that neither searches nor gathers has no other.
func (r *Role) settleEvidence(n *node, gathers bool) error {
	w := &r.Writes
	if w.CiteGoal && !w.Cite {
		return n.find("writes", "cite_goal").keyAt.errorf(`%s has "cite_goal" but does not cite; add cite: true`, n)
	}
	w.Evidence = w.Cite && !w.CiteGoal && (!r.NoSearch || gathers)
	return nil
}

// checkKeys refuses keys that contradict each other or would do nothing.
func (r *Role) checkKeys(n *node) error {
	switch {
	case n.has("self") && n.has("when", "self"):
		return n.find("self").keyAt.errorf(`%s has "self" both here and inside "when"; keep one`, n)
	case n.has("command") && n.has("engine"):
		return n.find("engine").keyAt.errorf(`%s has both "command" and "engine"; keep one`, n)
	case n.has("deadline") && r.Engine != EnginePerson:
		return n.find("deadline").keyAt.errorf(`%s has "deadline", which only a role that a person works can have; for an approval, give it to the tool`, n)
	case n.has("env") && !n.has("command"):
		return n.find("env").keyAt.errorf(`%s has "env" but no "command" to pass it to`, n)
	case n.has("timeout") && !n.has("command"):
		return n.find("timeout").keyAt.errorf(`%s has "timeout" but no "command"; for a model, set model.timeout`, n)
	case r.Engine != EngineModel && (n.has("check") || n.has("condense")):
		key := cmp.Or(n.find("check"), n.find("condense"))
		return key.keyAt.errorf(`%s has %q, which only a role that a model works can have`, n, key.key)
	case r.Engine == EngineModel && r.Task == "":
		return n.keyAt.errorf(`%s needs the key "task", to tell its model what to do`, n)
	}
	return nil
}

func asWhen(trigger *bb.Role) form {
	condition := asText(&trigger.Where).and(func(n *node) error {
		if _, err := where.Compile(trigger.Where); err != nil {
			return n.errorf("%s is not a valid condition: %v", n, err)
		}
		return nil
	})
	return asMapping(
		requiredKey("kind", asOneOrMore(&trigger.When, asName), "Each entry of these kinds makes one task."),
		optionalKey("where", condition, "A condition on the entry's fields and on path, its ancestors."),
		optionalKey("gather", asOneOrMore(&trigger.Gather, asName), "Wait until no work is open beneath the entry, then collect these kinds."),
		optionalKey("self", asBool(&trigger.Self), "Whether the role's own entries wake it too. Default false."),
	)
}

func asCommand(r *Role) form {
	return asProgram(&r.Command).and(func(*node) error {
		r.Engine = EngineCommand
		return nil
	})
}

func asProgram(argv *[]string) form {
	return asList(argv, asVerbatim).notEmpty().and(func(n *node) error {
		if (*argv)[0] == "" {
			return n.children[0].mustBe("a program")
		}
		return nil
	})
}

func asRule(r *Rule) form {
	return asMapping(
		requiredKey("if", asText(&r.If), "The case."),
		requiredKey("then", asText(&r.Then), "What to do in it."),
	)
}

func asSplit(s *split) form {
	return asMapping(
		optionalKey("output", asCount(&s.Output, 1), "For the reply. Default 20."),
		optionalKey("instructions", asCount(&s.instructions, 0), "For the role, its task and the output format. Default 30."),
		optionalKey("context", asCount(&s.context, 0), "For history and sources. Default 50."),
	).and(func(n *node) error {
		if sum := s.Output + s.instructions + s.context; sum != 100 {
			return n.keyAt.errorf("%s must add up to 100, but output %d, instructions %d and context %d make %d",
				n, s.Output, s.instructions, s.context, sum)
		}
		return nil
	})
}

func asWrites(w *Writes) form {
	return asMapping(
		requiredKey("kind", asName(&w.Kind), "The kind of its entries."),
		optionalKey("many", asCount(&w.Many, 1), "At most this many entries a task, and possibly none. Default: exactly one."),
		optionalKey("schema", asDataSchema(w), "A JSON Schema that each entry's data must satisfy."),
		optionalKey("words", asRange(&w.Words), "The least and the most words of each entry's text, such as [5, 120]."),
		optionalKey("headings", asList(&w.Headings, asText), "Headings that the text must have."),
		optionalKey("cite", asBool(&w.Cite), "Whether each entry must cite sources of its view. Default false."),
		optionalKey("cite_goal", asBool(&w.CiteGoal), "Whether the goal is evidence for a role that searches or gathers, as when it holds pasted text. Default false."),
		optionalKey("confidence", asBool(&w.Confidence), "Whether the model states a confidence from 0 to 1. Default false."),
		optionalKey("keyed", asBool(&w.Keyed), "Whether the model gives each entry a key, so that it replaces the last one of that key. Default false."),
		optionalKey("visible_to", asList(&w.VisibleTo, asName).notEmpty(), "The only roles that see these entries. Default: all."),
	)
}

func asRange(into *[2]int) form {
	schema := keywords{"type": "array", "items": asCount(new(int), 0).schema, "minItems": 2, "maxItems": 2}
	return form{schema, func(n *node) error {
		if n.kind != listNode || len(n.children) != 2 {
			return n.errorf("%s must be two numbers, the least and the most, such as [5, 120]", n)
		}
		least, most := &into[0], &into[1]
		if err := asCount(least, 0).read(n.children[0]); err != nil {
			return err
		}
		if err := asCount(most, 1).read(n.children[1]); err != nil {
			return err
		}
		if *least > *most {
			return n.errorf("%s asks for at least %d but at most %d; the least comes first", n, *least, *most)
		}
		return nil
	}}
}

// checkPerson refuses what a person's reply has no way to give.
func (r *Role) checkPerson(n *node) error {
	if r.Engine == EnginePerson && (r.Writes.Keyed || r.Writes.Confidence) {
		key := n.find("writes", "confidence")
		if r.Writes.Keyed {
			key = n.find("writes", "keyed")
		}
		return key.keyAt.errorf(`%s has %q, but a person's reply is only text and data; ask for it in "schema"`, n, key.key)
	}
	return nil
}

func asSees(r *Role) form {
	kinds := asList(&r.Sees, asName).and(func(*node) error {
		r.NoSearch = len(r.Sees) == 0
		return nil
	})
	var whole bool
	readsWhole := asBool(&whole).and(func(*node) error {
		r.noWhole = !whole
		return nil
	})
	format, position := (*string)(&r.Layout.Format), (*string)(&r.Layout.Position)
	return asMapping(
		optionalKey("kinds", kinds, "Kinds to search. An empty list searches nothing. Default: all but system entries."),
		optionalKey("history", asBool(&r.history), "Whether it sees earlier runs and far ancestors. Default true."),
		optionalKey("whole", readsWhole, "Whether an item's document is read whole, in pieces if need be. If not, it is only searched. Default true."),
		optionalKey("siblings", asBool(&r.siblings), "Whether it sees the other entries of its entry's parent and kind, such as the rest of an outline. Of items it sees only the names. Default false."),
		optionalKey("format", asChoice(format, string(contextview.Line), string(contextview.XML), string(contextview.JSON)), "How a source is written. Default line."),
		optionalKey("position", asChoice(position, string(contextview.First), string(contextview.Middle), string(contextview.Last)), "Where the best hits stand among the sources. Default first."),
	)
}

func asEmbeddings(into **Embeddings) form {
	e := &Embeddings{Model: defaultModel, MaxTokens: 400}
	return asMapping(
		requiredKey("name", asText(&e.Name).expanded(), "The embedding model's name at its endpoint."),
		optionalKey("base_url", asBaseURL(&e.BaseURL).expanded(), "An OpenAI-compatible endpoint. Default "+defaultBaseURL+"."),
		optionalKey("api_key_env", asKeyVariable(&e.APIKeyEnv).expanded(), `The name of the environment variable that holds the key, or "" to send none. Default OPENAI_API_KEY.`),
		optionalKey("timeout", asDuration(&e.Timeout).expanded(), "How long one request may take. Default "+defaultTimeout+"."),
		optionalKey("max_tokens", asCount(&e.MaxTokens, 8), "How much of the start of a text is embedded. Default 400."),
	).and(func(n *node) error {
		*into = e
		return e.lookUp(n)
	})
}

// asHelper reads the settings of calls made on a role's behalf. They start as the
// role's own, so its model and budget must have been read.
func asHelper(h *HelperModel, r *Role, more ...teamKey) form {
	f := asMapping(append(more,
		optionalKey("model", asModel(&h.Model), "Overrides the role's model, field by field."),
		optionalKey("budget", asCount(&h.Budget, 1), "Tokens of one such request and its reply. Default: the role's."),
	)...)
	return form{f.schema, func(n *node) error {
		*h = HelperModel{r.Model, r.Budget}
		if err := f.read(n); err != nil {
			return err
		}
		return h.Model.lookUp(n)
	}}
}

func asCheck(r *Role) form {
	c := &Check{Compliant: true, Revisions: 2}
	confidence := asAmount(&c.MinConfidence).with(keywords{"maximum": 1}).and(func(n *node) error {
		if c.MinConfidence > 1 {
			return n.mustBe("at most 1")
		}
		return nil
	})
	return asHelper(&c.HelperModel, r,
		optionalKey("grounded", asBool(&c.Grounded), "Whether the cited sources must support every claim. It turns writes.cite on. Default: as writes.cite."),
		optionalKey("compliant", asBool(&c.Compliant), "Whether the output must be judged to keep the constraints and the format. Default true."),
		optionalKey("min_confidence", confidence, "The least confidence that an output may state, which the check must find justified. It turns writes.confidence on."),
		optionalKey("revisions", asCount(&c.Revisions, 0), "How often failed work is sent back before the task escalates. Default 2."),
	).and(func(n *node) error {
		if !n.has("grounded") {
			c.Grounded = r.Writes.Cite
		}
		r.Writes.Cite = r.Writes.Cite || c.Grounded
		r.Writes.Confidence = r.Writes.Confidence || c.MinConfidence > 0
		r.Check = c
		return nil
	})
}

// asDataSchema reads writes.schema.
func asDataSchema(w *Writes) form {
	return form{keywords{"type": "object"}, func(n *node) error {
		if n.kind != mappingNode {
			return n.mustBe("a JSON Schema such as {type: object}")
		}
		w.Schema = n.appendJSON(nil)
		var err error
		if w.Compiled, err = contract.Compile(w.Schema); err != nil {
			return locateSchemaError(n, err)
		}
		return nil
	}}
}

func locateSchemaError(n *node, err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return n.keyAt.errorf("%s refers to %q, but no file or URL is loaded; put that schema under $defs", n, contract.Local(outside.URL))
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return n.keyAt.errorf("%s refers to %q, which it does not define", n, contract.Local(missing.URL))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if cause, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			path, flaw := contract.FirstFlaw(cause)
			at := cmp.Or(n.find(path...), n)
			return at.errorf("%s %s", at, flaw)
		}
	}
	return n.keyAt.errorf("%s is not a valid JSON Schema: %s", n, contract.Local(err.Error()))
}
