package team

import (
	"cmp"
	"encoding/json"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/cron"
)

func (f *teamFile) asTimers() form {
	schema := keywords{"type": "object", "maxProperties": contract.MaxTimers, "additionalProperties": asTimer(new(bb.Timer)).schema}
	return form{schema, func(n *node) error {
		switch {
		case n.kind != mappingNode:
			return n.mustBe("a mapping from names to timers")
		case len(n.children) > contract.MaxTimers:
			return n.keyAt.errorf("a team has at most %d timers, not %d", contract.MaxTimers, len(n.children))
		}
		for _, child := range n.children {
			if err := bb.CheckName("timer", child.key); err != nil {
				return child.keyAt.errorf("%v", err)
			}
			t := bb.Timer{Name: child.key}
			if err := asTimer(&t).read(child); err != nil {
				return err
			}
			f.Declared.Timers = append(f.Declared.Timers, t)
		}
		return nil
	}}
}

func asTimer(t *bb.Timer) form {
	expr := asText(&t.Cron).and(func(n *node) error {
		_, err := cron.Parse(t.Cron, time.UTC)
		return locate(n, err)
	})
	zone := asText(&t.Zone).and(func(n *node) error {
		_, err := cron.Zone(t.Zone)
		return locate(n, err)
	})
	data := form{keywords{}, func(n *node) error {
		if n.kind != nullNode {
			t.Post.Data = json.RawMessage(n.appendJSON(nil))
		}
		return nil
	}}
	return asMapping(
		optionalKey("after", asDuration(&t.After), "How long the timer waits, in each scope."),
		optionalKey("since", asOneOrMore(&t.Since, asName), "The kind, or kinds, whose newest entry starts the wait."),
		optionalKey("unless", asOneOrMore(&t.Unless, asName), "The kind, or kinds, that end the wait."),
		optionalKey("cron", expr, "In place of after: minute, hour, day of the month, month and day of the week."),
		optionalKey("zone", zone, "The time zone of cron, such as Asia/Seoul. Default UTC."),
		requiredKey("post", asMapping(
			requiredKey("kind", asName(&t.Post.Kind), "The entry's kind."),
			optionalKey("text", asText(&t.Post.Text), "The entry's text."),
			optionalKey("data", data, "The entry's data."),
		), "The entry that the timer posts. It needs a text or data."),
	).and(func(n *node) error {
		switch stray := cmp.Or(n.find("since"), n.find("unless")); {
		case n.has("after") == n.has("cron"):
			return n.keyAt.errorf(`%s needs either "after" or "cron"`, n)
		case n.has("after") && !n.has("since"):
			return n.keyAt.errorf(`%s has "after" but no "since"; name the kind of entry that starts the wait`, n)
		case n.has("after") && n.has("zone"):
			return n.find("zone").keyAt.errorf(`%s has "zone" but no "cron"`, n)
		case n.has("cron") && stray != nil:
			return stray.keyAt.errorf(`%s has %q, which only a timer with "after" can have`, n, stray.key)
		}
		return nil
	})
}

// locate gives an error the place and name of the node that it is about.
func locate(n *node, err error) error {
	if err == nil {
		return nil
	}
	return n.errorf("%s: %v", n, err)
}

// checkTimers refuses an entry that could not be posted.
func (f *teamFile) checkTimers(root *node) error {
	for _, t := range f.Declared.Timers {
		if err := contract.CheckTimerPost(f.Declared, t); err != nil {
			return locate(root.find("timers", t.Name, "post"), err)
		}
	}
	return nil
}
