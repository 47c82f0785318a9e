package llm

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"
	"unicode"
)

const redacted = "[redacted]"

// maxPlaceholder is the length up to which a key is no secret, but one of the
// fillers that local servers take: "x", "test", "EMPTY", "ollama".
const maxPlaceholder = 6

// A redactor removes the secrets that a server echoes.
type redactor struct {
	// distinctive secrets do not occur by chance, and are removed everywhere.
	distinctive []string
	// ambiguous secrets might be a word or number in an answer, so they are removed
	// only from failures, which is where servers echo them.
	ambiguous []string
}

func newRedactor(key string, user *url.Userinfo) redactor {
	var r redactor
	if len(key) > maxPlaceholder {
		r.add(key)
	}
	if password, _ := user.Password(); password != "" {
		r.add(base64.StdEncoding.EncodeToString([]byte(user.Username() + ":" + password)))
		r.add(password)
	}
	return r
}

func (r *redactor) add(secret string) {
	notLetter := func(r rune) bool { return !unicode.IsLetter(r) }
	mixed := strings.ContainsFunc(secret, unicode.IsLetter) && strings.ContainsFunc(secret, notLetter)
	if len(secret) >= 12 || (len(secret) >= 8 && mixed) {
		r.distinctive = append(r.distinctive, spellings(secret)...)
	} else {
		r.ambiguous = append(r.ambiguous, spellings(secret)...)
	}
}

// spellings lists secret as it may appear in text, in a URL and in JSON.
func spellings(secret string) []string {
	quoted, _ := json.Marshal(secret) // A string always marshals.
	return []string{
		secret,
		url.QueryEscape(secret),
		strings.TrimPrefix(url.UserPassword("", secret).String(), ":"),
		string(quoted[1 : len(quoted)-1]),
		strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(secret),
		strings.NewReplacer(`"`, `\"`, `\`, `\\`, `/`, `\/`).Replace(secret),
	}
}

// reply redacts a body that holds the model's answer.
func (r redactor) reply(body []byte) []byte { return remove(body, r.distinctive) }

// text redacts the model's answer.
func (r redactor) text(text string) string { return string(r.reply([]byte(text))) }

// partialLen returns how many bytes at the end of text could be the start of a secret.
func (r redactor) partialLen(text string) int {
	longest := 0
	for _, secret := range r.distinctive {
		for n := min(len(secret)-1, len(text)); n > longest; n-- {
			if strings.HasSuffix(text, secret[:n]) {
				longest = n
			}
		}
	}
	return longest
}

// failure redacts what a server said about a failure.
func (r redactor) failure(body []byte) []byte { return remove(r.reply(body), r.ambiguous) }

// remove makes one pass, so that it never redacts "[redacted]" itself.
func remove(body []byte, secrets []string) []byte {
	var pairs []string
	for _, secret := range secrets {
		if bytes.Contains(body, []byte(secret)) {
			pairs = append(pairs, secret, redacted)
		}
	}
	if pairs == nil {
		return body
	}
	return []byte(strings.NewReplacer(pairs...).Replace(string(body)))
}
