package llm

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	fence      = "```"
)

// StripReasoning returns the answer in text, trimmed, without the reasoning that some
// models put first: a <think> block, or everything up to a lone </think> when
// the server's template wrote the opening tag. Reasoning that never closes
// leaves no answer. Tags that an answer only mentions are kept.
func StripReasoning(text string) string {
	text = strings.TrimSpace(text)
	before, after, closed := strings.Cut(text, thinkClose)
	if strings.HasPrefix(text, thinkOpen) || (closed && !strings.Contains(before, thinkOpen) && !endsInQuote(before)) {
		return strings.TrimSpace(after)
	}
	return text
}

// endsInQuote reports whether text's last line leaves a string or code span open.
func endsInQuote(text string) bool {
	line := strings.ReplaceAll(text[strings.LastIndexByte(text, '\n')+1:], `\"`, "")
	return strings.Count(line, `"`)%2 == 1 || strings.Count(strings.ReplaceAll(line, fence, ""), "`")%2 == 1
}

// ExtractJSON returns the one JSON value in text, in linear time. It tries text as it
// is, then without reasoning, a code fence, or prose around the value. It escapes
// raw control characters in strings and mends nothing else, nor does it take a valid
// part of a broken value. Its error is worded for the model to act on.
func ExtractJSON(text string) (json.RawMessage, error) {
	answer := StripReasoning(text)
	for _, candidate := range []string{text, answer, fenced(answer)} {
		if value := plainjson.EscapeControls(strings.TrimSpace(candidate)); json.Valid(value) {
			return value, nil
		}
	}
	return findInProse(answer)
}

// fenced returns what lies between the first code fence and the last.
func fenced(text string) string {
	_, rest, _ := strings.Cut(text, fence)
	_, code, _ := strings.Cut(rest, "\n")
	return code[:max(strings.LastIndex(code, fence), 0)]
}

// findInProse finds the only object or array in text. Brackets that belong to
// the prose, such as [e12] and {name}, are passed over, and what may be a
// footnote, such as [1], counts only if there is nothing else.
func findInProse(text string) (json.RawMessage, error) {
	var values, footnotes []json.RawMessage
	for {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			break
		}
		span := bracketed(text[start:])
		text = text[start+len(span):]

		var value json.RawMessage
		switch err := json.Unmarshal(plainjson.EscapeControls(span), &value); {
		case err != nil && strings.Contains(span, `":`):
			return nil, fmt.Errorf("the reply is not valid JSON: %w", err)
		case err != nil:
		case strings.Trim(span, "[0123456789, ]") == "":
			footnotes = append(footnotes, value)
		default:
			values = append(values, value)
		}
	}
	if values == nil {
		values = footnotes
	}
	switch len(values) {
	case 0:
		return nil, errors.New("the reply holds no valid JSON")
	case 1:
		return values[0], nil
	}
	return nil, fmt.Errorf("the reply holds %d JSON values, not one", len(values))
}

// bracketed returns text as far as the bracket that closes its first, or all of
// it if none does. Brackets inside strings do not count.
func bracketed(text string) string {
	depth, inString := 0, false
	for i := 0; i < len(text); i++ {
		switch b := text[i]; {
		case inString && b == '\\':
			i++
		case b == '"':
			inString = !inString
		case inString:
		case b == '{' || b == '[':
			depth++
		case b == '}' || b == ']':
			if depth--; depth == 0 {
				return text[:i+1]
			}
		}
	}
	return text
}
