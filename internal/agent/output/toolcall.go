package output

import (
	"regexp"
	"slices"
	"strings"
)

const (
	toolName = `([\w.-]*\w)`
	// jsonString also matches one that was cut off, so that no text is read twice.
	jsonString = `"(?:[^"\\]|\\(?s:.))*"?`
	// labelEnd follows a ReAct label, which may be numbered or in bold.
	labelEnd = `[ \d*_]*:[\s*_"']*`
)

var (
	// callMarker matches what a server passes on when a call is malformed, or no tools were offered.
	callMarker = regexp.MustCompile(`(?m)^\s*(?:<tool_call>|<function=|<\|python_tag\|>|\[TOOL_CALLS\]|<(?:\w+:)?(?:function_calls>|invoke name=))`)
	playedOut  = regexp.MustCompile(`(?is)action` + labelEnd + `.*action[ _]input` + labelEnd + `.*observation` + labelEnd)
	callLine   = regexp.MustCompile(`(?m)^ {0,3}\[?` + toolName + `\((?:"(?:[^"\\\n]|\\.)*"|[^()"]|\([^()]*\))*\)[\];]?[ \t\r]*$`)
	// namedCalls capture a name. They are calls only if it is that of a tool.
	namedCalls = []*regexp.Regexp{
		callLine,
		regexp.MustCompile(`<(?:\w+:)?(?:invoke|function|tool|tool_call|tool_use)(?: name)?=["']?` + toolName),
		regexp.MustCompile(`(?im)(?:^|[.!?] )[^\pL\n]*action` + labelEnd + `([\w.-]*[a-z\d])(?:[(\[]|[*_"'. \r]*(?:\{|$))`),
		regexp.MustCompile(`(?i)action` + labelEnd + `([\w.-]*[a-z\d])[^\pL]+(?:action[ _]input|observation)` + labelEnd),
	}

	// quotedCode matches a JSON value, in which backticks mean nothing, or captures the code of a
	// fence, of a span that has a line to itself, or of a span that is one word; or it matches another span.
	quotedCode = regexp.MustCompile(`":\s*` + jsonString + "|(?s:```(?:[\\w+-]*[ \r]*\n|json)?(.*?)(?:```|$))|(?m:^`([^`\n]+)`$)|`([\\w.-]+)`|`[^`\n]*`")
	notSource  = regexp.MustCompile(`(?i)^(?:\[?\s*\{|<(?:\w+:)?(?:tool|function|invoke)|(?:thought|action)` + labelEnd + `|[\w.-]+$)`)

	objectStart = regexp.MustCompile(`\{\s*["'][\w.-]+["']\s*:`)
	// objectToken matches a brace, a string, or a key and how its value starts.
	objectToken = regexp.MustCompile(`[{}]|["']([\w.-]+)["']\s*:\s*(?:["']` + toolName + `["']|(\{|"\{(?:[^"\\]|\\(?s:.))*"?))?|` + jsonString)

	// The keys of a call as JSON. Data seldom has the first kind, so those need no arguments beside them.
	toolKeys     = []string{"tool", "tool_name", "function", "function_name", "recipient_name"}
	nameKeys     = append([]string{"name", "action"}, toolKeys...)
	argumentKeys = []string{"arguments", "parameters", "params", "args", "input", "action_input", "tool_input", "tool_args"}
	callKeys     = slices.Concat(nameKeys, argumentKeys, []string{"type", "id", "index", "thought", "tool_call", "tool_calls", "function_call"})
)

// WrittenCall reports whether a final reply, with its reasoning stripped, is a tool call
// written as text, or one that the model played out with a made-up result. Tools are the
// names that the role may call. It does not look inside the "entries" of a structured reply.
func WrittenCall(reply string, tools []string) bool {
	isTool := func(name string) bool { return slices.Contains(tools, strings.TrimPrefix(name, "functions.")) }
	text, called := scanObjects(dropQuotedCode(reply, isTool), isTool)
	for _, form := range namedCalls {
		for _, match := range form.FindAllStringSubmatch(text, -1) {
			called = called || isTool(match[1])
		}
	}
	return called || playedOut.MatchString(text) || callMarker.MatchString(CodeSpan.ReplaceAllString(reply, ""))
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

// A jsonObject is what the keys of one object have shown so far.
type jsonObject struct {
	keys          int
	name          string // under one of nameKeys
	needsNoArgs   bool
	hasArgs       bool
	argsAreObject bool
	toolIsKey     bool // as in {"price": {...}}
	hasOtherKeys  bool
	wrapsCall     bool
	inEntries     bool
}

// scanObjects reports whether text holds a call as JSON, and returns it with each object
// emptied. It reads keys and braces only, since such a call is often malformed or cut off.
func scanObjects(text string, isTool func(string) bool) (rest string, called bool) {
	var outside strings.Builder
	reply := &jsonObject{}
	for at := objectStart.FindStringIndex(text); at != nil; at = objectStart.FindStringIndex(text) {
		outside.WriteString(text[:at[0]] + "{}")
		text = text[at[0]+1:]
		for open := []*jsonObject{reply, {}}; len(open) > 1; {
			o, token := open[len(open)-1], []string{"}", "", "", ""} // the end of the text closes everything
			if next := objectToken.FindStringIndex(text); next != nil {
				token, text = objectToken.FindStringSubmatch(text[next[0]:next[1]]), text[next[1]:]
			} else {
				text = ""
			}
			if token[1] != "" {
				o.add(token[1], token[2], token[3], isTool)
			}
			if token[0] == "{" || token[3] == "{" {
				open = append(open, &jsonObject{inEntries: o.inEntries})
			} else if token[0] == "}" {
				open = open[:len(open)-1]
				parent := open[len(open)-1]
				called = called || !o.inEntries && (isTool(o.name) && (o.hasArgs || o.needsNoArgs) || o.toolIsKey && o.keys == 1 && parent == reply)
				parent.wrapsCall = parent.wrapsCall || !o.hasOtherKeys && (o.wrapsCall || o.name != "" && o.argsAreObject)
			}
		}
	}
	rest = outside.String() + text
	return rest, called || reply.wrapsCall && strings.Trim(rest, "{}[], \t\r\n") == ""
}

// add takes one member. Its value is a word, the start of an object, or neither.
func (o *jsonObject) add(key, word, object string, isTool func(string) bool) {
	o.keys++
	if word != "" && slices.Contains(nameKeys, key) && !isTool(o.name) {
		o.name = word
	}
	if slices.Contains(argumentKeys, key) {
		o.hasArgs, o.argsAreObject = true, object != "" || key == "action_input"
	}
	o.needsNoArgs = o.needsNoArgs || slices.Contains(toolKeys, key) && isTool(word) || key == "type" && word == "tool_use"
	o.toolIsKey = isTool(key) && object == "{"
	o.hasOtherKeys = o.hasOtherKeys || !slices.Contains(callKeys, key)
	o.inEntries = o.inEntries || key == "entries"
}
