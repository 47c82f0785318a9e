package output

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

const (
	toolName = `([\w.-]*\w)`
	// jsonString also matches one that was cut off, so that no text is read twice.
	jsonString = `"(?:[^"\\]|\\(?s:.))*"?`
	// labelEnd follows a ReAct label, which may be numbered or in bold.
	labelEnd = `[ \d*_]*:[\s*_"']*`
	// action captures the name after a ReAct label.
	action = `(?:^|[^\pL])action` + labelEnd + `([\w.-]*[a-z\d])`
)

// The keys of a call as JSON: of its tool, of its arguments, and of an object around it.
var (
	nameKeys     = []string{"name", "action", "tool", "tool_name", "function", "function_name", "recipient_name"}
	argumentKeys = []string{"arguments", "parameters", "params", "args", "input", "action_input", "tool_input", "tool_args"}
	wrapperKeys  = []string{"function", "function_call", "tool_call", "tool_calls", "tool_use", "tool_uses"}
)

var (
	// callMarker matches what a server passes on when a call is malformed, or no tools were offered.
	callMarker = lazyregexp.New(`(?m)^\s*(?:<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|<(?:\w+:)?(?:function_calls>|invoke name=))`)
	// playedOut matches a whole ReAct step, or all the lines of an episode, whatever tool it names.
	playedOut = lazyregexp.New(`(?ims)` + action + `[^\pL]+action[ _]input` + labelEnd + `.*observation` + labelEnd +
		`|^[*_]*` + strings.Join([]string{"action", "observation", "final answer"}, labelEnd+`.*^[*_]*`) + labelEnd)
	// steps capture the name in a ReAct step, which models write in any case. A step in prose needs
	// words such as "call ... with", which set it apart from a report's "Action: email Bob".
	steps = []*lazyregexp.Regexp{
		lazyregexp.New(`(?i)` + action + `(?:[(\[]|[*_\s]*\{|[^\pL]+(?:action[ _]input|observation)` + labelEnd + `)`),
		lazyregexp.New(`(?im)^\W*action` + labelEnd + `(?:call|use|run|invoke)(?: the)? ` + toolName + `(?:(?: with| tool|[({]).*)?\s+\W*observation` + labelEnd),
	}
	// callLine matches a line such as price(sku="A1"), but not price(sku).
	callLine = lazyregexp.New(`(?m)^ {0,3}\[?` + toolName + `\(\s*(?:(?:\w+\s*[=:]|[{'\d]|"[^"\n]*")(?:"(?:[^"\\\n]|\\.)*"|[^()"]|\([^()]*\))*)?\)[\];]?[ \t\r]*$`)
	// namedCalls capture a name. They are calls only if it is that of a tool.
	namedCalls = []*lazyregexp.Regexp{
		callLine,
		lazyregexp.New(`<(?:\w+:)?(?:invoke|function|tool_call|tool_use)(?: name)?=["']?` + toolName),
		// the form in which prompts list calls, and that of models which name a recipient
		lazyregexp.New(`(?m)(?:^ {0,3}|\bto=)` + toolName + ` \{\}\s*\z`),
		lazyregexp.New(`(?im)^\W*(?:tool|function)[ _]call` + labelEnd + toolName + `\s*[({]`),
		// JSON that does not parse
		lazyregexp.New(`\{\s*` + keyOf(nameKeys) + `["']` + toolName + `["']\s*,\s*` + keyOf(argumentKeys)),
	}

	// quotedCode matches a JSON string value, in which backticks mean nothing, or captures the code of a
	// fence, of a span that has a line to itself, or of a span that is one word; or it matches another span.
	quotedCode = lazyregexp.New(`":\s*` + jsonString + "|(?s:```(?:[\\w+-]*[ \r]*\n|json)?(.*?)(?:```|$))|(?m:^`([^`\n]+)`$)|`([\\w.-]+)`|`[^`\n]*`")
	// notSource matches code that starts as a call does, or is one word.
	notSource = lazyregexp.New(`(?i)^(?:\[?\s*\{|<(?:\w+:)?(?:tool|function|invoke)|(?:thought|action)` + labelEnd + `|[\w.-]+$)`)

	objectStart = lazyregexp.New(`\{\s*"`)
)

func keyOf(keys []string) string { return `["'](?:` + strings.Join(keys, "|") + `)["']\s*:\s*` }

// WrittenCall reports whether a final reply, with its reasoning stripped, is a tool call
// written as text, or one that the model played out with a made-up result. Tools are the
// names that the role may call. It does not look inside the entries of a structured reply.
//
// A form that an honest answer may also take counts only if it names one of the tools
// and gives it arguments.
func WrittenCall(reply string, tools []string) bool {
	isTool := func(name string) bool { return slices.Contains(tools, strings.TrimPrefix(name, "functions.")) }
	text, objects := cutObjects(dropQuotedCode(reply, isTool))
	inAnyCase := func(name string) bool { return isTool(name) || isTool(strings.ToLower(name)) }
	return captures(steps, text, inAnyCase) || captures(namedCalls, text, isTool) || holdsCall(objects, isTool) ||
		playedOut.MatchString(text) || callMarker.MatchString(CodeSpan.ReplaceAllString(reply, ""))
}

// captures reports whether any of the forms captures a tool's name in text.
func captures(forms []*lazyregexp.Regexp, text string, isTool func(string) bool) bool {
	return slices.ContainsFunc(forms, func(form *lazyregexp.Regexp) bool {
		return slices.ContainsFunc(form.FindAllStringSubmatch(text, -1), func(match []string) bool { return isTool(match[1]) })
	})
}

// AsCalls returns the calls that a reply would be if it is nothing but one JSON object, such as
// {"price": {"sku": "A1"}} or {"action": "price", "sku": "A1"}. Data has those forms too,
// so only the tool's schema can tell.
func AsCalls(reply string) (calls []llm.ToolCall) {
	var object map[string]json.RawMessage
	if json.Unmarshal([]byte(strings.TrimPrefix(strings.Trim(reply, "` \r\n"), "json")), &object) != nil {
		return nil
	}
	for _, key := range nameKeys {
		if name := ""; json.Unmarshal(object[key], &name) == nil {
			rest := maps.Clone(object)
			delete(rest, key)
			arguments, _ := json.Marshal(rest) // it has just been read
			calls = append(calls, llm.ToolCall{Name: name, Arguments: string(arguments)})
		}
	}
	for name, arguments := range object {
		if len(object) == 1 && arguments[0] == '{' {
			calls = append(calls, llm.ToolCall{Name: name, Arguments: string(arguments)})
		}
	}
	return calls
}

// dropQuotedCode puts an ellipsis for source code and for the spans in a sentence.
// Code that may be nothing but a call loses only its backticks.
func dropQuotedCode(reply string, isTool func(string) bool) string {
	var kept strings.Builder
	end := 0
	for _, at := range quotedCode.FindAllStringSubmatchIndex(reply, -1) {
		if reply[at[0]] == '"' {
			continue
		}
		from, to := max(at[2], at[4], at[6], at[0]), max(at[3], at[5], at[7], at[0])
		code := strings.TrimSpace(reply[from:to])
		otherCode := callLine.ReplaceAllStringFunc(code, func(line string) string {
			if isTool(callLine.FindStringSubmatch(line)[1]) {
				return ""
			}
			return line
		})
		if code == "" || strings.TrimSpace(otherCode) != "" && !notSource.MatchString(code) {
			code = "…"
		}
		kept.WriteString(reply[end:at[0]] + code)
		end = at[1]
	}
	return kept.String() + reply[end:]
}

// cutObjects returns the outermost JSON objects in text, and the text with {} in their place.
func cutObjects(text string) (rest string, objects []any) {
	var kept strings.Builder
	for at := objectStart.FindStringIndex(text); at != nil; at = objectStart.FindStringIndex(text) {
		kept.WriteString(text[:at[0]])
		text = text[at[0]:]
		var object any
		decoder := json.NewDecoder(strings.NewReader(text))
		err := decoder.Decode(&object)
		if err == nil {
			kept.WriteString("{}")
			objects, text = append(objects, object), text[decoder.InputOffset():]
			continue
		}
		read := len(text) // going on from the error keeps the time linear
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			read = max(int(syntax.Offset)-1, 1)
		}
		kept.WriteString(text[:read])
		text = text[read:]
	}
	return kept.String() + text, objects
}

// holdsCall reports whether a JSON value is a call, a list with one, or a wrapper of either.
func holdsCall(value any, isTool func(string) bool) bool {
	if list, ok := value.([]any); ok {
		return slices.ContainsFunc(list, func(item any) bool { return holdsCall(item, isTool) })
	}
	object, _ := value.(map[string]any)
	var named, hasArguments bool
	for key, member := range object {
		if slices.Contains(wrapperKeys, key) && holdsCall(member, isTool) {
			return true
		}
		word, isWord := member.(string)
		named = named || slices.Contains(nameKeys, key) && isTool(word)
		// {"name": "email", "input": "text"} is data, such as a form's field.
		isData := isWord && object["name"] != nil && key != "arguments"
		hasArguments = hasArguments || slices.Contains(argumentKeys, key) && !isData
	}
	return named && hasArguments && object["description"] == nil // a tool's definition has one
}
