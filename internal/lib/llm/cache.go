package llm

import "maps"

// The forms of paramCache. A provider that has neither caches by itself, at no extra charge.
const (
	// cacheControl is Anthropic's: nothing is cached unless it is marked.
	cacheControl = "cache_control"
	// cacheBreakpoints is OpenAI's from gpt-5.6: the whole prompt is written unless the request says otherwise.
	cacheBreakpoints = "prompt_cache_breakpoint"
)

// ChargesForCacheWrites reports whether the server is known to charge more for a prompt that it caches.
func (c *Client) ChargesForCacheWrites() bool { return c.form[paramCache] != "" }

// cacheMark returns the field that ends a cached prefix at the i-th message, or nil.
func (c *Client) cacheMark(p prepared, i int) object {
	endsInstructions := i == 0 && p.Messages[i].Role == "system" && p.Repeats >= Instructions
	endsPrompt := i == len(p.Messages)-1 && p.Messages[i].Content != "" && p.Repeats == WholePrompt
	switch form := c.form[paramCache]; {
	case form == cacheControl && (endsInstructions || endsPrompt):
		return object{cacheControl: object{"type": "ephemeral"}}
	case form == cacheBreakpoints && endsInstructions:
		return object{cacheBreakpoints: object{"mode": "explicit"}}
	}
	return nil
}

// cacheOptions keeps OpenAI from writing more of a prompt than is marked.
func (c *Client) cacheOptions(p prepared) object {
	if c.form[paramCache] == cacheBreakpoints && p.Repeats != WholePrompt {
		return object{"mode": "explicit"}
	}
	return nil
}

// textPart is text as one part of a message's content, which is where a mark goes.
func textPart(kind, text string, mark object) object {
	part := object{"type": kind, "text": text}
	maps.Copy(part, mark)
	return part
}
