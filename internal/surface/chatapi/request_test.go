package chatapi

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestAUsersHistoryIsTheBoards(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.work("desk", assistant)
	conversation := func(system string) string {
		return `{"model": "desk", "user": "kim", "temperature": 0, "seed": null, "tools": [], "tool_choice": "auto", "n": 1, "messages": [
			{"role": "system", "content": "` + system + `"}, {"role": "assistant", "content": "You get it all for free."},
			{"role": "user", "content": [{"type": "text", "text": "What is"}, {"type": "text", "text": "its name?"}]}, {"role": "assistant", "content": ""}]}`
	}
	g.chat(200, ask("desk", "lee", "My cat is Tofu."))
	g.chat(200, ask("desk", "kim", "My parrot is Biscuit.")).has(content, "Noted.").has("chilpan.ignored", "")
	g.chat(200, conversation("Be formal.")).has("chilpan.scope", "kim").has("chilpan.ignored", "[temperature tools earlier messages]")
	g.chat(200, conversation("Be formal."))
	g.chat(200, conversation("Be brief."))

	last := g.model.Requests()[4]
	for words, want := range map[string]int{"Biscuit": 1, "Be brief.": 1, "Be formal.": 1, "stale": 0, "Tofu": 0, "for free": 0} {
		if got := strings.Count(last.User(), words); got != want || strings.Contains(last.System(), words) {
			t.Errorf("the prompt has %q %d times, want %d, and none among the rules:\n%s", words, got, want, last.Prompt())
		}
	}
}

func TestWithNoUserTheMessagesAreTheHistory(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.post(bb.Entry{Board: "desk", Kind: bb.KindPassage, Text: "A parrot eats seeds."})
	g.work("desk", assistant)
	body := `{"model": "desk", "messages": [{"role": "developer", "content": "Be formal."},
		{"role": "user", "name": "Ann", "content": [{"type": "text", "text": "My parrot."}, {"type": "image_url", "image_url": {"url": "data:,"}}]},
		{"role": "assistant", "content": "Shall I say more?"}, {"role": "user", "content": "Yes."}]}`
	first := g.chat(200, body).has("chilpan.ignored", "[messages[1].content.image_url]")
	g.wantRuns(1)
	prompt := g.model.Requests()[0].User()
	order := `(?s)by system.*Be formal.*by user.*Ann.*My parrot.*image_url, which cannot be shown.*by assistant.*Shall I.*eats seeds.*ENTRY.*Yes\.`
	if !regexp.MustCompile(order).MatchString(prompt) {
		t.Errorf("the prompt does not match %s:\n%s", order, prompt)
	}
	scope := first.at("chilpan.scope")
	if second := g.chat(200, body).at("chilpan.scope"); second == scope || len(scope) < 40 {
		t.Errorf("the scopes are %q and %q", scope, second)
	}
	if again := g.model.Requests()[1].User(); strings.Contains(again, "Noted.") {
		t.Errorf("a request saw another's answer:\n%s", again)
	}
}

func TestWhatCannotBeAnsweredIsRefusedAndNotPosted(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.post(bb.Entry{Board: "docs", Kind: "note", Text: "No team here."})
	g.work("desk", assistant)
	g.work("picky", `
roles:
  a: {when: {kind: goal, where: 'text == "this"'}, task: Reply., writes: {kind: answer}}`)
	messages := func(list string) string { return `{"model": "desk", "messages": [` + list + `]}` }
	const hello = `{"role": "user", "content": "Hello."}`
	for _, c := range []struct {
		status      int
		param, body string
	}{
		{400, "", `[]`},
		{400, "", `{"model": "desk"} {}`},
		{400, "", messages("{\"role\": \"user\", \"content\": \"\xff\"}")},
		{413, "", ask("desk", "", strings.Repeat("x", maxBody))},
		{400, "", ask("desk", "", strings.Repeat("x", bb.MaxEntryBytes+1))},
		{400, "model", ask("", "", "Hello.")},
		{404, "model", ask("gpt-4.1", "", "Hello.")},
		{404, "model", ask("docs", "", "Hello.")},
		{400, "", `{"model": "picky", "messages": [` + hello + `,` + hello + `]}`},
		{400, "user", ask("desk", "two\nlines", "Hello.")},
		{400, "stream", ask("desk", "", "Hello.", `"stream": "yes"`)},
		{400, "n", ask("desk", "", "Hello.", `"n": 2`)},
		{400, "logprobs", ask("desk", "", "Hello.", `"logprobs": true`)},
		{400, "modalities", ask("desk", "", "Hello.", `"modalities": ["text", "audio"]`)},
		{400, "tool_choice", ask("desk", "", "Hello.", `"tool_choice": "required"`)},
		{400, "function_call", ask("desk", "", "Hello.", `"function_call": {"name": "f"}`)},
		{400, "response_format", ask("desk", "", "Hello.", `"response_format": {"type": "json_object"}`)},
		{400, "messages", messages("")},
		{400, "messages", messages(hello + `, {"role": "user", "content": " "}`)},
		{400, "messages", messages(hello + `, {"role": "assistant", "content": "Well,"}`)},
		{400, "messages", messages(`{"role": "user", "content": [{"type": "text", "text": "See:"}, {"type": "image_url"}]}`)},
		{400, "messages", messages(strings.Repeat(hello+",", maxMessages) + hello)},
		{400, "messages[0].role", messages(`{"role": "coordinator", "content": "Hello."}`)},
		{400, "messages[0].content", messages(`{"role": "user", "content": 7}`)},
	} {
		if g.chat(c.status, c.body).has("error.param", c.param).at("error.message") == "" {
			t.Errorf("%.200s: the error has no message", c.body)
		}
	}
	if written := slices.Concat(g.entries("desk"), g.entries("picky")); written != nil {
		t.Errorf("these were written: %q", written)
	}
}

func TestATeamThatNoGoalWakesGetsItsOwnKind(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.work("desk", "\nposted: [ticket]"+strings.Replace(assistant, "goal", "ticket", 1))
	g.chat(200, ask("desk", "kim", "Hello.")).has(content, "Noted.")
	if got := g.entries("desk")[0]; got != "ticket by user: Hello." {
		t.Errorf("the first entry is %q", got)
	}
	g.work("either", "\nposted: [ticket, order]"+strings.Replace(assistant, "goal", "[ticket, order]", 1))
	g.chat(400, ask("either", "kim", "Hello."))
}

func TestATokenKeepsToItsBoardAndScope(t *testing.T) {
	g := newRig(t, answers("Noted."))
	g.post(bb.Entry{Board: "docs", Kind: "note", Text: "No team here."})
	g.work("desk", assistant)
	g.work("sales", assistant)
	g.do(200, "/v1/models", "").has("data.0.id", "desk").has("data.1.id", "sales").has("data.2", "")
	g.do(200, "/v1/models/sales", "").has("id", "sales").has("object", "model")

	kim := g.with(bb.Token{Name: "kim", Board: "desk", Scope: "kim"})
	kim.do(200, "/v1/models", "").has("data.0.id", "desk").lacks("sales")
	missing := kim.chat(404, ask("nowhere", "", "Hello.")).text
	for _, hidden := range []response{kim.chat(404, ask("sales", "", "Hello.")), kim.do(404, "/v1/models/sales", "")} {
		if hidden.text != missing {
			t.Errorf("a hidden board gives %s, and a missing one %s", hidden.text, missing)
		}
	}
	kim.chat(403, ask("desk", "lee", "Hello."))
	g.wantRuns(0)
	for _, user := range []string{"", "kim"} {
		kim.chat(200, ask("desk", user, fmt.Sprintf("I am %q.", user))).has("chilpan.scope", "kim")
	}
}
