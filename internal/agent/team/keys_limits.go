package team

import (
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

func asLimits(l *bb.Limits) form {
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

// checkPrices refuses a cap on cost that some calls would not count towards. A
// price of zero is a price.
func (f *teamFile) checkPrices(root *node) error {
	limit := root.find("limits", "cost")
	if limit == nil {
		return nil
	}
	for _, n := range root.find("roles").children {
		r := f.Roles[n.key]
		switch i := slices.IndexFunc(r.Models(), func(m Model) bool { return !m.Price.known }); {
		case i == 0:
			return limit.keyAt.errorf("%s needs a price for the model of %s; set model.price", limit, n)
		case i > 0:
			return limit.keyAt.errorf("%s needs a price for %s, a fallback of %s; write it as {name: ..., price: ...}", limit, r.Models()[i].Name, n)
		}
	}
	return nil
}
