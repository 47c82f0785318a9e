package roles

import (
	"cmp"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/where"
)

// asRole reads what an agent needs into r, and what the coordinator needs into trigger.
func asRole(r *role, trigger *blackboard.Role) form {
	return asMapping(
		requiredKey("when", asWhen(trigger), "What wakes the role."),
		optionalKey("self", asBool(&trigger.Self), "The same as when.self."),
		optionalKey("attempts", asCount(&trigger.Attempts, 1), "Tries of one task. Default 3."),

		optionalKey("engine", asChoice(&r.engine, engineModel, engineQuote, enginePerson, engineExternal), "What works the role, unless a command does. Default model."),
		optionalKey("model", asModel(&r.model), "Overrides the team's model, field by field."),
		optionalKey("command", asCommand(r), "A program that works the role, and its arguments. No shell reads them."),
		optionalKey("env", asList(&r.env, asVariableName), "Names of environment variables that the command also gets."),
		optionalKey("timeout", asDuration(&r.timeout), "How long one run of the command may take. Default 5m."),

		optionalKey("is", asText(&r.is), `Who the model is, such as "a careful researcher".`),
		optionalKey("does_not", asList(&r.doesNot, asText), "What the role leaves to others."),
		optionalKey("constraints", asList(&r.constraints, asText), "What must always hold. They stand first, and again beside the task."),
		optionalKey("rules", asList(&r.rules, asRule), "What to do in particular cases."),
		optionalKey("task", asText(&r.task), "What to do with the entry that woke the role. A model role needs it."),

		optionalKey("sees", asSees(r), "What search may bring into the view."),
		optionalKey("budget", asCount(&r.budget, 1), "Tokens of one whole request and its reply. Default 8000."),
		optionalKey("split", asSplit(&r.split), "How the budget is shared, in percent. Overrides the team's split."),
		requiredKey("writes", asWrites(&r.writes), "What the role puts on the board."),

		optionalKey("tools", asList(&r.tools, asName), "The team's tools that the model may call, and board, which is built in."),
		optionalKey("turns", asCount(&r.turns, 1), "How many replies may call tools. Then the model must answer. Default 8."),
		optionalKey("remind_every", asCount(&r.remindEvery, 1), "After how many tool turns the constraints are repeated. Default 4."),

		optionalKey("condense", asHelper(&r.condense, r), "What summarises history and inputs that do not fit."),
		optionalKey("check", asCheck(r), "A second, narrow call that judges each output."),
	).and(r.checkKeys).and(r.checkPerson).and(r.settleTools).and(r.lookUpModel)
}

// checkKeys refuses keys that contradict each other or would do nothing.
func (r *role) checkKeys(n *node) error {
	switch {
	case n.has("self") && n.has("when", "self"):
		return n.find("self").keyAt.errorf(`%s has "self" both here and inside "when"; keep one`, n)
	case n.has("command") && n.has("engine"):
		return n.find("engine").keyAt.errorf(`%s has both "command" and "engine"; keep one`, n)
	case n.has("env") && !n.has("command"):
		return n.find("env").keyAt.errorf(`%s has "env" but no "command" to pass it to`, n)
	case n.has("timeout") && !n.has("command"):
		return n.find("timeout").keyAt.errorf(`%s has "timeout" but no "command"; for a model, set model.timeout`, n)
	case r.engine != engineModel && (n.has("check") || n.has("condense")):
		key := cmp.Or(n.find("check"), n.find("condense"))
		return key.keyAt.errorf(`%s has %q, which only a role that a model works can have`, n, key.key)
	case r.engine == engineModel && r.task == "":
		return n.keyAt.errorf(`%s needs the key "task", to tell its model what to do`, n)
	}
	return nil
}

func asWhen(trigger *blackboard.Role) form {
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

func asCommand(r *role) form {
	return asProgram(&r.command).and(func(*node) error {
		r.engine = engineCommand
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

func asRule(r *rule) form {
	return asMapping(
		requiredKey("if", asText(&r.If), "The case."),
		requiredKey("then", asText(&r.Then), "What to do in it."),
	)
}

func asSplit(s *split) form {
	return asMapping(
		optionalKey("output", asCount(&s.output, 1), "For the reply. Default 20."),
		optionalKey("instructions", asCount(&s.instructions, 0), "For the role, its task and the output format. Default 30."),
		optionalKey("context", asCount(&s.context, 0), "For history and sources. Default 50."),
	).and(func(n *node) error {
		if sum := s.output + s.instructions + s.context; sum != 100 {
			return n.keyAt.errorf("%s must add up to 100, but output %d, instructions %d and context %d make %d",
				n, s.output, s.instructions, s.context, sum)
		}
		return nil
	})
}

func asWrites(w *writes) form {
	return asMapping(
		requiredKey("kind", asName(&w.kind), "The kind of its entries."),
		optionalKey("many", asCount(&w.many, 1), "At most this many entries a task, and possibly none. Default: exactly one."),
		optionalKey("schema", asDataSchema(w), "A JSON Schema that each entry's data must satisfy."),
		optionalKey("words", asRange(&w.words), "The least and the most words of each entry's text, such as [5, 120]."),
		optionalKey("headings", asList(&w.headings, asText), "Headings that the text must have."),
		optionalKey("cite", asBool(&w.cite), "Whether each entry must cite sources of its view. Default false."),
		optionalKey("confidence", asBool(&w.confidence), "Whether the model states a confidence from 0 to 1. Default false."),
		optionalKey("keyed", asBool(&w.keyed), "Whether the model gives each entry a key, so that it replaces the last one of that key. Default false."),
		optionalKey("visible_to", asList(&w.visibleTo, asName).notEmpty(), "The only roles that see these entries. Default: all."),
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
func (r *role) checkPerson(n *node) error {
	if r.engine == enginePerson && (r.writes.keyed || r.writes.confidence) {
		key := n.find("writes", "confidence")
		if r.writes.keyed {
			key = n.find("writes", "keyed")
		}
		return key.keyAt.errorf(`%s has %q, but a person's reply is only text and data; ask for it in "schema"`, n, key.key)
	}
	return nil
}
