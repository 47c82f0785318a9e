package contextview

import (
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
		head = "SOURCE: " + head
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
	if !item.Verbatim {
		return Quote(item.Text)
	}
	text := DefuseVerbatim(item.Text)
	if text == strings.TrimSpace(text) && !strings.ContainsAny(text, lineBreaks) {
		return text
	}
	longest := 2
	for _, run := range backticks.FindAllString(text, -1) {
		longest = max(longest, len(run))
	}
	fence := strings.Repeat("`", longest+1)
	return "\n" + fence + "\n" + strings.TrimSuffix(text, "\n") + "\n" + fence
}

// defused is the text for a format that quotes it in its own way.
func (item Item) defused() string {
	if item.Verbatim {
		return DefuseVerbatim(item.Text)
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
	// A line of the view starts with a heading, or with a marker and an id.
	heading   = regexp.MustCompile(`(^|[` + lineBreaks + `])(## (?:Memory|Sources|Task|Output)\b)`)
	marker    = regexp.MustCompile(`((?:^|[` + lineBreaks + `])(?:SOURCE|EARLIER|ENTRY)):|\b(SOURCE|EARLIER|ENTRY):([ \t]*\[)`)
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
	return markers.Replace(breakControls(strings.Map(func(r rune) rune {
		if strings.ContainsRune(lineBreaks, r) {
			return '\n'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))))
}

// DefuseVerbatim is [Defuse] for text that a model must be able to copy exactly, such as code.
// It keeps all white space, and breaks a marker or heading only where it looks like the view's own.
func DefuseVerbatim(text string) string {
	return heading.ReplaceAllString(marker.ReplaceAllString(breakControls(text), `$1$2\:$3`), `$1\$2`)
}

// breakControls replaces control characters other than white space, and breaks control tokens.
func breakControls(text string) string {
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && !unicode.IsSpace(r) {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if !strings.ContainsAny(text, "<[") {
		return text
	}
	return controlToken.ReplaceAllStringFunc(text, func(token string) string { return token[:1] + `\` + token[1:] })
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
