package contextview

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// render gives an item one line that starts with its marker. Further lines of its
// text are quoted or fenced, so that none can pass for the view's own.
func render(item Item, layer Layer, format Format) string {
	switch {
	case layer == Sources && format == XML:
		return renderXML(item)
	case layer == Sources && format == JSON:
		return renderJSON(item)
	}
	head := "[" + oneLine(item.ID) + "]"
	switch layer {
	case Memory:
		head = "EARLIER: " + head
	case Task:
		head = "ENTRY: " + head
	default:
		head = fmt.Sprintf("SOURCE: %s [%.2f]", head, item.Score)
	}
	if label := oneLine(item.Label); label != "" {
		head += " | " + label
	}
	return head + " | " + item.body() + "\n"
}

// String is the item as a source in the [Line] format, for a message of its own.
func (item Item) String() string { return strings.TrimSuffix(render(item, Sources, Line), "\n") }

// body is the text as it follows a marker.
func (item Item) body() string {
	if !item.Verbatim || item.Text == strings.TrimSpace(item.Text) && !strings.ContainsAny(item.Text, lineBreaks) {
		return Quote(item.Text)
	}
	text := heading.ReplaceAllString(item.defused(), `$1\$2`)
	longest := 2
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return "\n" + fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// defused is [Defuse] of the text, except that a verbatim one keeps its own line breaks.
func (item Item) defused() string {
	if item.Verbatim {
		return breakMarkers(item.Text)
	}
	return Defuse(item.Text)
}

func oneLine(text string) string { return strings.Join(strings.Fields(Defuse(text)), " ") }

// Quote makes text safe to follow a marker on one line of a prompt: it cannot
// start a line of its own, forge a marker, or end a turn of the chat.
func Quote(text string) string {
	return strings.ReplaceAll(strings.TrimSpace(Defuse(text)), "\n", "\n> ")
}

const lineBreaks = "\n\r\v\f\u0085\u2028\u2029"

var (
	heading   = regexp.MustCompile(`(?m)(^|[` + lineBreaks + `])(## (?:Memory|Sources|Task|Output)\b)`)
	backticks = regexp.MustCompile("`{3,}")
	// Local servers turn these into real control tokens wherever they stand.
	controlToken = regexp.MustCompile(`<[|｜]|<</?SYS>>|` +
		`</?(?:s|bos|eos|think|tools?|tool_call|tool_response|start_of_turn|end_of_turn)>|` +
		`\[/?(?:INST|SYSTEM_PROMPT|AVAILABLE_TOOLS|TOOL_CALLS|TOOL_RESULTS)\]`)
	markers = strings.NewReplacer("SOURCE:", `SOURCE\:`, "EARLIER:", `EARLIER\:`, "ENTRY:", `ENTRY\:`)
)

// Defuse is the part of Quote that a message of its own needs. It leaves valid
// UTF-8 with one kind of line break and no other control character, and breaks
// markers and control tokens with a backslash.
func Defuse(text string) string {
	if isHarmless(text) {
		return text
	}
	return breakMarkers(strings.Map(func(r rune) rune {
		if strings.ContainsRune(lineBreaks, r) {
			return '\n'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n")))
}

// breakMarkers is Defuse with white space left as it is.
func breakMarkers(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if strings.ContainsAny(text, "<[") {
		text = controlToken.ReplaceAllStringFunc(text, func(token string) string { return token[:1] + `\` + token[1:] })
	}
	return markers.Replace(text)
}

// isHarmless tells, in one quick pass, most of the texts that Defuse would not change.
func isHarmless(text string) bool {
	for i := range len(text) {
		if c := text[i]; c < ' ' && c != '\n' || c > '~' || c == '<' || c == '[' {
			return false
		}
	}
	return !strings.Contains(text, ":") || markers.Replace(text) == text
}
