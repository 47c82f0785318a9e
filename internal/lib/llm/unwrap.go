package llm

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
)

const fence = "```"

// The tags that models put around their reasoning. In the harmony format it is the
// analysis channel, and the answer is the final one.
const (
	reasoningName = `(?:\w+:)?(?:think|thinking|thoughts?|reasoning|scratchpad|inner_monologue)`
	harmonyHeader = `(?:<\|start\|>assistant\s*)?<\|channel\|>`
	openingTag    = `(?i:<` + reasoningName + `(?: \w+="[^"<>\n]*")*>|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>)|\[THINK(?:ING)?\]|` +
		`<\|channel>thought|` + harmonyHeader + `analysis`
	closingTag = `(?i:</` + reasoningName + `>|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>)|\[/THINK(?:ING)?\]|` +
		`<channel\|>|` + harmonyHeader + `final[^\n]{0,40}?<\|message\|>|assistantfinal`
	// A string or code span that is left open ends with its line, except for a JSON value.
	quotedText = "(?s:\n```.*?\n```)|```|`[^`\n]*`?|" + `: ?"(?:[^"\\]|\\.)*"\s*[,}]|"(?:[^"\\\n]|\\.)*"?`
)

var (
	tagOrQuote   = lazyregexp.New(`(` + openingTag + `)|(` + closingTag + `)|` + quotedText)
	reasoningEnd = lazyregexp.New(closingTag + `|<\|end\|>`)
	// Special tokens that some formats put around the answer itself.
	answerTokens = []string{"<|begin_of_solution|>", "<|end_of_solution|>", "<|START_RESPONSE|>", "<|END_RESPONSE|>", "<|return|>", "<|end|>"}

	// These tell a tag that a sentence speaks of from one that is in use.
	namesTag       = lazyregexp.New(`^ (?:(?:tags?|blocks?|elements?|tokens?|is (?:an?|the|used))\b|and [<\[◁])`)
	sentenceGoesOn = lazyregexp.New(`^(?:[.,;:)]| [\p{Ll}\p{Pd}(])`)
)

// StripReasoning returns the answer in text, trimmed, in linear time. It drops each
// block of reasoning that stands before, between or after the answer's sentences, and
// everything up to a lone closing tag, since a server's template may have written the
// opening one. Reasoning that never closes takes the rest of the text with it. Tags
// that an answer only mentions are kept: in code, in quotes or within a sentence.
func StripReasoning(text string) string {
	if !strings.Contains(text, "<") && !strings.Contains(text, "◁") && !strings.Contains(text, "THINK") && !strings.Contains(text, "assistantfinal") {
		return strings.TrimSpace(text) // Most replies end here, without the slow search.
	}
	var (
		answer      []byte // never starts with a space
		beforeBlock int    // how much of the answer came before the last block
		mentioned   bool   // an opening tag was kept, so the next closing one is too
	)
	keep := func(part string) {
		if len(answer) == 0 {
			part = strings.TrimLeftFunc(part, unicode.IsSpace)
		}
		answer = append(answer, part...)
	}
	rest := "\n" + text // so that a fence on the first line follows a line break too
	for at := tagOrQuote.FindStringSubmatchIndex(rest); at != nil; at = tagOrQuote.FindStringSubmatchIndex(rest) {
		keep(rest[:at[0]])
		found, opens, closes := rest[at[0]:at[1]], at[2] >= 0, at[4] >= 0
		switch rest = rest[at[1]:]; {
		case opens && opensBlock(answer, rest):
			beforeBlock, rest = len(answer), afterBlock(rest)
		case closes && !mentioned && !withinSentence(answer, rest):
			answer = answer[:beforeBlock]
		default:
			keep(found)
			mentioned = opens || mentioned && !closes
		}
	}
	text = strings.TrimSpace(string(answer) + rest)
	for _, token := range answerTokens {
		text = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(text, token), token))
	}
	return text
}

// opensBlock reports whether an opening tag between these texts starts reasoning.
// After a colon, or within an answer that is markup or JSON, it is part of that answer.
func opensBlock(before []byte, after string) bool {
	if namesTag.MatchString(after) || bytes.HasSuffix(bytes.TrimRightFunc(before, unicode.IsSpace), []byte(":")) {
		return false
	}
	return len(before) == 0 || endsSentence(before) && !sentenceGoesOn.MatchString(after) && before[0] != '<' && before[0] != '{'
}

// afterBlock returns what follows the reasoning that text starts in. Any closing
// tag ends it, since models do not always match them.
func afterBlock(text string) string {
	if end := reasoningEnd.FindStringIndex(text); end != nil {
		return text[end[1]:]
	}
	return ""
}

// withinSentence reports whether a tag between these texts is one of a sentence's words.
func withinSentence(before []byte, after string) bool {
	return bytes.HasSuffix(before, []byte(" ")) && !endsSentence(before) && sentenceGoesOn.MatchString(after)
}

func endsSentence(text []byte) bool {
	last, _ := utf8.DecodeLastRune(bytes.TrimSuffix(text, []byte(" ")))
	return strings.ContainsRune("\n.!?。！？]】", last)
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
