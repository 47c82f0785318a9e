package documents

import (
	"cmp"
	"context"
	"strings"

	"github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
	"github.com/chilpan/chilpan/internal/lib/lazyregexp"
)

// retractedByPerson tells that from being retracted by an import. The first release set neither Order
// nor Removed, but what its import retracted, it no longer listed.
func retractedByPerson(p protocol.Passage) bool {
	return p.Retracted && !p.Removed && (p.Order > 0 || p.Listed)
}

// A retraction is what a person retracted, as it would be in a file of any name. It has a title
// only to tell it from the same text elsewhere in its file.
type retraction struct{ scope, text, title string }

// retractedIn counts what a person retracted from files which are gone. Another file may be
// one of those under a new name.
func (u *upload) retractedIn(ctx context.Context, gone []string) (map[retraction]int, error) {
	counts := map[retraction]int{}
	for _, source := range gone {
		for _, scope := range append(u.stateOf(source).scopes, u.options.Scope) {
			var retracted []retraction
			current := map[string]bool{}
			for p, err := range u.client.Passages(ctx, protocol.PassageQuery{Board: u.options.Board, Scope: scope, Name: source}) {
				if err != nil {
					return nil, err
				}
				if text := withoutHeader(p.Content()); retractedByPerson(p) {
					retracted = append(retracted, retraction{scope, text, p.Title})
				} else if !p.Retracted {
					current[text] = true
				}
			}
			for _, r := range retracted {
				if !current[r.text] {
					r.title = ""
				}
				counts[r]++
			}
		}
	}
	return counts, nil
}

// inheritsRetraction reports whether e is one of u.retracted, each of which serves once.
func (u *upload) inheritsRetraction(e blackboard.Entry) bool {
	if len(u.retracted) == 0 {
		return false
	}
	for _, title := range []string{e.Title, ""} {
		if r := (retraction{cmp.Or(e.Scope, u.options.Scope), withoutHeader(e.Content()), title}); u.retracted[r] > 0 {
			u.retracted[r]--
			return true
		}
	}
	return false
}

// isolateRetracted cuts the text that a person retracted out of passages, wherever the cuts have
// fallen, and returns it as passages of their own. The board then knows it again, and leaves it out.
func (c cutter) isolateRetracted(text string, passages []span) []span {
	if len(c.earlier.retracted) == 0 {
		return passages
	}
	var result []span
	add := func(s span) {
		if s.start < s.end && strings.TrimSpace(s.in(text)) != "" {
			result = append(result, s.trim(text))
		}
	}
	done := 0 // the end of the last retracted text, which may reach into later passages
	for _, p := range passages {
		if unchanged := c.earlier.texts[p.in(text)]; !unchanged {
			at := p.start
			for line := range strings.Lines(p.in(text)) {
				body := c.earlier.retracted.opening(text[at:passages[len(passages)-1].end])
				if end := at + len(body); at >= done && body != "" && endsLine(text, end) {
					add(span{max(p.start, done), at})
					add(span{at, end})
					done = end
				}
				at += len(line)
			}
		}
		add(span{max(p.start, done), p.end})
	}
	return result
}

func endsLine(text string, offset int) bool {
	rest := strings.TrimLeft(text[offset:], " \t")
	return rest == "" || rest[0] == '\n'
}

// markup is what this version writes around values and the first release did not.
var markup = lazyregexp.New(`(?m)^\|(---\|)+$|["|\s]`)

// bareText is the same for a passage or row as the first release wrote it and as this version does,
// unless the file is now read differently.
func bareText(text string) string { return markup.ReplaceAllString(text, "") }
