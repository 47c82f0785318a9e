// Package plainjson reads and writes the JSON that Chilpan stores, sends and shows to models.
package plainjson

import (
	"bytes"
	"encoding/json"
	"fmt"
	"iter"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	fastjson "github.com/segmentio/encoding/json"
)

// Marshal is [json.Marshal] without the escaping of <, > and &, which would
// otherwise show in raw data that a model reads.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), err
}

// Unmarshal is [json.Unmarshal] at several times the speed, for what [Marshal] wrote:
// records, requests and answers. It sets no bound on nesting, so check the [Nesting] of
// a request first. It is not for reading an entry's data into an any: it is slow on
// nested values, and stops at a number that is too large.
func Unmarshal(data []byte, into any) error { return fastjson.Unmarshal(data, into) }

// Nesting returns how deep the arrays and objects of JSON go, at least as far as it is valid.
func Nesting(data []byte) (deepest int) {
	depth, quoted := 0, false
	for i := 0; i < len(data); i++ {
		switch c := data[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
			deepest = max(deepest, depth)
		case c == ']' || c == '}':
			depth--
		}
	}
	return deepest
}

// Members yields the names and values of a valid object in order, even a name that it has twice.
func Members(object json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		for rest := bytes.TrimSpace(object); len(rest) > 0 && rest[0] != '}'; {
			var (
				name  string
				value json.RawMessage
				err   error
			)
			// Each parse starts after a brace, a colon or a comma, and takes the space that follows its value.
			if rest, err = fastjson.Parse(rest[1:], &name, 0); err == nil {
				rest, err = fastjson.Parse(rest[1:], &value, fastjson.DontCopyRawMessage)
			}
			if err != nil || !yield(name, value) {
				return
			}
		}
	}
}

// Rewrite replaces each member of a valid object or array, in order, by what
// edit returns for it. Nil drops the member.
func Rewrite(value json.RawMessage, edit func(key string, member json.RawMessage) json.RawMessage) json.RawMessage {
	decoder := json.NewDecoder(bytes.NewReader(value))
	open, _ := decoder.Token()
	object := open == json.Delim('{')
	if !object && open != json.Delim('[') {
		return value
	}
	var members []string
	for decoder.More() {
		var key, label string
		if object {
			token, _ := decoder.Token()
			key, _ = token.(string)
			quoted, _ := json.Marshal(key)
			label = string(quoted) + ":"
		}
		var member json.RawMessage
		if decoder.Decode(&member) != nil {
			return value
		}
		if member = edit(key, member); member != nil {
			members = append(members, label+string(member))
		}
	}
	if object {
		return json.RawMessage("{" + strings.Join(members, ",") + "}")
	}
	return json.RawMessage("[" + strings.Join(members, ",") + "]")
}

// EscapeControls escapes the line breaks, tabs and other control characters that a
// model leaves raw inside JSON strings. It changes nothing else, so JSON that is
// valid stays as it is, and JSON that was cut off stays invalid.
func EscapeControls(text string) []byte {
	mended := make([]byte, 0, len(text))
	inString, escaped := false, false
	for _, b := range []byte(text) {
		switch {
		case escaped:
			escaped = false
		case b == '"':
			inString = !inString
		case inString && b == '\\':
			escaped = true
		case inString && b == '\n':
			mended = append(mended, `\n`...)
			continue
		case inString && b < ' ':
			mended = fmt.Appendf(mended, `\u%04x`, b)
			continue
		}
		mended = append(mended, b)
	}
	return mended
}

var escape = regexp.MustCompile(`\\(?:u[dD][89abAB]..\\u[dD][c-fC-F]..|u....|.)`)

// Readable returns valid JSON with each visible character beyond ASCII as itself. Some
// writers, such as Python's, escape them all, and then neither people nor search can read a Korean name.
func Readable(data json.RawMessage) string {
	if !bytes.Contains(data, []byte(`\u`)) {
		return string(data)
	}
	return escape.ReplaceAllStringFunc(string(data), func(escaped string) string {
		var character string
		_ = json.Unmarshal([]byte(`"`+escaped+`"`), &character) // half a pair gives utf8.RuneError
		if r, _ := utf8.DecodeRuneInString(character); r > unicode.MaxASCII && r != utf8.RuneError && unicode.IsPrint(r) {
			return character
		}
		return escaped
	})
}
