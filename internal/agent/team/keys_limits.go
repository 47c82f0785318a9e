package team

import (
	"cmp"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
)

func asLimits(l *bb.Limits) form {
	return asMapping(
		optionalKey("tasks", asCount(&l.Tasks, 1), "Tasks in one run. Default 200."),
		optionalKey("depth", asCount(&l.Depth, 1), "Tasks in one chain. Default 32."),
		optionalKey("tokens", asCount(&l.Tokens, 1), "Tokens of prompts and replies in one run. Default 2000000."),
		optionalKey("time", asDuration(&l.Time), "Time during which a task of the run is leased. Default 15m."),
		optionalKey("cost", asCost(&l.Cost), "Spend in one run, in the unit of model.price, which every model role then needs."),
		optionalKey("daily", asSpend(&l.Daily), "What all runs on a board may spend in a day, from midnight UTC."),
		optionalKey("daily_per_scope", asSpend(&l.DailyPerScope), "What each scope of a board may spend in a day, from midnight UTC."),
	)
}

func asSpend(s *bb.Spend) form {
	return asMapping(
		optionalKey("tokens", asCount(&s.Tokens, 1), "Tokens of prompts and replies."),
		optionalKey("cost", asCost(&s.Cost), "Spend in the unit of model.price, which every model role then needs."),
	).with(keywords{"minProperties": 1}).and(func(n *node) error {
		if *s == (bb.Spend{}) {
			return n.errorf("%s needs tokens, cost or both", n)
		}
		return nil
	})
}

func asCost(into *float64) form {
	return asAmount(into).with(keywords{"exclusiveMinimum": 0}).and(func(n *node) error {
		if *into == 0 {
			return n.mustBe("above 0")
		}
		return nil
	})
}

// HasPrice reports whether the team file gives the model a price, which may be zero.
func (m Model) HasPrice() bool { return m.Price.known }

// checkPrices refuses a cap on cost that some calls would not count towards. A
// price of zero is a price.
func (f *teamFile) checkPrices(root *node) error {
	limit := cmp.Or(root.find("limits", "cost"), root.find("limits", "daily", "cost"), root.find("limits", "daily_per_scope", "cost"))
	if limit == nil {
		return nil
	}
	for _, n := range root.find("roles").children {
		r := f.Roles[n.key]
		switch i := slices.IndexFunc(r.Models(), func(m Model) bool { return !m.HasPrice() }); {
		case i == 0:
			return limit.keyAt.errorf("%s needs a price for the model of %s; set model.price", limit, n)
		case i > 0:
			return limit.keyAt.errorf("%s needs a price for %s, a fallback of %s; write it as {name: ..., price: ...}", limit, r.Models()[i].Name, n)
		}
	}
	return nil
}
