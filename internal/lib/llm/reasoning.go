package llm

import "strconv"

// The forms of paramReasoning, beside Config.Reasoning's medium and high.
const (
	effortNone    = "none"
	effortMinimal = "minimal"
	effortLow     = "low"
)

// effort is the level of reasoning that a request asks for, or "" if it does not say.
func (c *Client) effort() string {
	if c.form[paramReasoning] == omitted {
		return ""
	}
	return c.form[paramReasoning]
}

// Reasons reports whether requests ask the model to reason, and so need an allowance for it.
func (c *Client) Reasons() bool { return c.effort() != "" && c.effort() != effortNone }

// thinksByBudget reports whether requests ask for reasoning by a number of tokens, and not by an effort.
func (c *Client) thinksByBudget() bool {
	return c.Reasons() && c.form[paramThinking] == "budget_tokens"
}

// LeastAllowance is the smallest Request.Allowance that the server takes.
func (c *Client) LeastAllowance() int {
	if c.thinksByBudget() {
		return leastThinkingBudget
	}
	return 0
}

// LargestCap is the most that the server takes for a reply and its reasoning, or zero if it has not said.
func (c *Client) LargestCap() int {
	largest, _ := strconv.Atoi(c.form[paramLargestCap])
	return largest
}

// A reasoningControl returns the fields of a chat completion that ask for an effort.
type reasoningControl func(effort string) object

func (c *Client) reasoningControl() reasoningControl {
	switch {
	case c.provider.reasoning != nil:
		return c.provider.reasoning
	case c.provider.name == compatible && deepSeekModels.MatchString(c.config.Model):
		return thinkingSwitch
	}
	return reasoningEffort
}

func reasoningEffort(effort string) object { return object{"reasoning_effort": effort} }

func reasoningObject(effort string) object { return object{"reasoning": object{"effort": effort}} }

func thinkingSwitch(effort string) object {
	if effort == effortNone {
		return object{"thinking": object{"type": "disabled"}}
	}
	return object{"thinking": object{"type": "enabled"}, "reasoning_effort": effort}
}

// templateSwitch is for local servers, where the model's chat template decides.
func templateSwitch(effort string) object {
	if effort == effortNone {
		return object{"chat_template_kwargs": object{"enable_thinking": false}}
	}
	return object{"chat_template_kwargs": object{"enable_thinking": true, "reasoning_effort": effort}}
}
