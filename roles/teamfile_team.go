package roles

import (
	"slices"
	"sort"
	"time"

	"github.com/chilpan/chilpan/blackboard"
)

// To add a key, add a line to its mapping in this file, teamfile_role.go or
// one of their like. Then run go generate, which rewrites the JSON Schema.
//go:generate go test -run TestPublishedSchemaIsCurrent -update-schema

// maxRoles bounds the search for gathers that feed each other, whose cost grows steeply.
const maxRoles = 200

// A teamFile is a team being read.
type teamFile struct {
	Team
	defaults role // what every role starts from
}

const defaultBudget = 8000

func newTeamFile() *teamFile {
	return &teamFile{
		Team: Team{roles: map[string]*role{}},
		defaults: role{
			engine:  engineModel,
			model:   defaultModel,
			timeout: 5 * time.Minute,
			budget:  defaultBudget,
			history: true,
			split:   split{output: 20, instructions: 30, context: 50},
		},
	}
}

func (f *teamFile) form() form {
	return asMapping(
		requiredKey("name", asName(&f.rules.Team), "The team's name."),
		optionalKey("description", asText(new(string)), "What the team is for. No model sees it."),
		optionalKey("model", asModel(&f.defaults.model), "The model of every role. A role may override any field."),
		optionalKey("split", asSplit(&f.defaults.split), "How every role's budget is shared, in percent."),
		optionalKey("embeddings", asEmbeddings(&f.embeddings), "A model whose vectors are fused with the search by words."),
		optionalKey("reads", asList(&f.rules.Reads, asName), "Other boards that views draw on."),
		optionalKey("posted", asList(&f.posted, asName), "Kinds that are posted or imported from outside, so that a check does not take them for slips."),
		optionalKey("result", asName(&f.rules.Result), "The kind of entry that answers a run."),
		optionalKey("limits", asLimits(&f.rules.Limits), "What stops a run that would not stop itself."),
		optionalKey("tools", f.asTools(), "Commands and MCP servers that roles may call, by name."),
		requiredKey("roles", f.asRoles(), "The roles, by name."),
	).and(f.checkPrices).and(f.checkReaders).and(f.checkTools).and(f.checkGathers)
}

func asLimits(l *blackboard.Limits) form {
	cost := asAmount(&l.Cost).with(keywords{"exclusiveMinimum": 0}).and(func(n *node) error {
		if l.Cost == 0 {
			return n.mustBe("above 0")
		}
		return nil
	})
	return asMapping(
		optionalKey("tasks", asCount(&l.Tasks, 1), "Tasks in one run. Default 200."),
		optionalKey("depth", asCount(&l.Depth, 1), "Tasks in one chain. Default 32."),
		optionalKey("tokens", asCount(&l.Tokens, 1), "Tokens of prompts and replies in one run. Default 2000000."),
		optionalKey("time", asDuration(&l.Time), "Time during which a task of the run is leased. Default 15m."),
		optionalKey("cost", cost, "Spend in one run, in the unit of model.price, which every model role then needs."),
	)
}

func (f *teamFile) asRoles() form {
	schema := keywords{
		"type": "object", "minProperties": 1, "maxProperties": maxRoles,
		"additionalProperties": asRole(new(role), new(blackboard.Role)).schema,
	}
	return form{schema, func(n *node) error {
		switch {
		case n.kind != mappingNode:
			return n.mustBe("a mapping from names to roles")
		case len(n.children) == 0 || len(n.children) > maxRoles:
			return n.keyAt.errorf("a team has 1 to %d roles, not %d", maxRoles, len(n.children))
		}
		for _, child := range n.children {
			if err := f.addRole(child); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (f *teamFile) addRole(n *node) error {
	if err := blackboard.CheckName("role", n.key); err != nil {
		return n.keyAt.errorf("%v", err)
	}
	r, trigger := f.defaults, blackboard.Role{Name: n.key}
	if err := asRole(&r, &trigger).read(n); err != nil {
		return err
	}
	r.name, trigger.Writes = n.key, r.writes.kind
	trigger.Many, trigger.VisibleTo = r.writes.many, r.writes.visibleTo
	r.publish(&trigger)
	f.roles[r.name] = &r
	f.rules.Roles = append(f.rules.Roles, trigger)
	return nil
}

// checkPrices refuses a cap on cost that some calls would not count towards. A
// price of zero is a price.
func (f *teamFile) checkPrices(root *node) error {
	limit := root.find("limits", "cost")
	if limit == nil || root.has("model", "price") {
		return nil
	}
	for _, n := range root.find("roles").children {
		if f.roles[n.key].engine == engineModel && !n.has("model", "price") {
			return limit.keyAt.errorf("%s needs a price for the model of %s; set model.price", limit, n)
		}
	}
	return nil
}

// checkReaders refuses a visible_to that names no role, which would hide entries from all.
func (f *teamFile) checkReaders(root *node) error {
	var names []string
	for _, r := range f.rules.Roles {
		names = append(names, r.Name)
	}
	for _, name := range names {
		readers := root.find("roles", name, "writes", "visible_to")
		for i, reader := range f.roles[name].writes.visibleTo {
			if f.roles[reader] == nil {
				return readers.children[i].errorf("%s names %q, which is no role of this team%s",
					readers, reader, didYouMean(reader, names))
			}
		}
	}
	return nil
}

// checkGathers points at the gather that closes a circle: the first with which
// the rules are no longer valid.
func (f *teamFile) checkGathers(root *node) error {
	err := f.rules.Validate()
	if err == nil {
		return nil
	}
	validateUpTo := func(last int) error {
		rules := f.rules
		rules.Roles = slices.Clone(rules.Roles)
		for i := last + 1; i < len(rules.Roles); i++ {
			rules.Roles[i].Gather = nil
		}
		return rules.Validate()
	}
	i := sort.Search(len(f.rules.Roles), func(i int) bool { return validateUpTo(i) != nil })
	if gather := root.find("roles").children[i].find("when", "gather"); gather != nil {
		return gather.keyAt.errorf("%v", validateUpTo(i))
	}
	return root.errorf("%v", err)
}
