package teamtest

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
)

const shop = `
name: shop
result: letter
reads: [policies]
model: {name: "${UNSET_MODEL}", base_url: "http://${UNSET_HOST}:${UNSET_PORT}/v1", tokenizer: server, fallback: ["${UNSET_OTHER}"]}
embeddings: {name: "${UNSET_EMBEDDER}"}
tools:
  refund: {command: [./missing], approve: true, input: {type: object, properties: {order: {type: string}}}}
  lookup: {command: [./missing], repeatable: true, input: {type: object, properties: {order: {type: integer}}}}
  crm: {mcp: {url: "${UNSET_URL}"}}
roles:
  clerk: {when: {kind: goal}, task: "Settle it, ${AS_WRITTEN}.", tools: [refund, lookup, crm], writes: {kind: letter}}
  counter: {when: {kind: count}, command: [./missing], attempts: 9, writes: {kind: letter, words: [2, 9], cite: true}}
  editor: {when: {kind: draft}, engine: person, writes: {kind: letter, words: [2, 9]}}
  reader: {when: {kind: book}, task: Read it., budget: 1000, writes: {kind: letter}}
`

// load reads one case, which is given without its indentation, of the team shop.
func load(t *testing.T, source string) (*File, error) {
	t.Helper()
	dir := t.TempDir()
	source = "team: shop.yaml\ncases:\n- " + strings.ReplaceAll(strings.TrimSpace(source), "\n", "\n  ")
	for name, text := range map[string]string{"shop.yaml": shop, "c.yaml": source, "terms.md": "A refund takes a week."} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return Load(filepath.Join(dir, "c.yaml"), nil)
}

// failures runs every case, and returns all that they say.
func failures(t *testing.T, f *File, timeout time.Duration) (said string) {
	t.Helper()
	for result, err := range f.Run(t.Context(), timeout) {
		if err != nil || result.Pass != (len(result.Failures) == 0) {
			t.Fatalf("%+v, %v", result, err)
		}
		for _, f := range result.Failures {
			said += f.Message + "\n" + f.Detail + "\n"
		}
	}
	return said
}

func TestBuiltInTeamsPassTheirCases(t *testing.T) {
	for _, name := range configs.Teams() {
		source, _ := configs.Cases(name)
		f, err := parse(name+".test.yaml", source, nil)
		if err != nil || f.team.Declared.Team != name {
			t.Fatalf("the cases of %s: %v", name, err)
		}
		if said := failures(t, f, time.Minute); said != "" {
			t.Errorf("%s:\n%s", name, said)
		}
	}
}

func TestCases(t *testing.T) {
	for _, c := range []struct {
		name, source string
		says         []string // nothing, if it passes
	}{
		{name: "an approved call runs", source: `
goal: Refund A-7.
replies: {clerk: [{calls: {tool: refund, arguments: {order: A-7}}}, Refunded.]}
people: {clerk: {approve: true}}
tools: {refund: {arguments: {order: A-7}, result: receipt 9}}
expect: {tools: {refund: 1}, views: {role: clerk, contains: [receipt 9, "${AS_WRITTEN}"]}}`},
		{name: "a refused call does not", source: `
goal: Refund A-7.
replies: {clerk: [{calls: refund}, Sorry.]}
people: {clerk: {approve: false, text: Ask a manager.}}
expect: {tools: [], views: {role: clerk, contains: Ask a manager.}}`},
		{name: "with no answer the run waits", source: `
goal: Refund A-7.
replies: {clerk: {calls: refund}}
expect: {state: waiting, tools: {refund: 0}}`},
		{name: "a person gives an unknown outcome", source: `
goal: Refund A-7.
replies: {clerk: [{calls: refund}, Refunded.]}
tools: {refund: {unknown: it timed out}}
people: {clerk: [{approve: true}, The bank has it.]}
expect: {views: {role: clerk, contains: The bank has it.}}`},
		{name: "side by side, results follow arguments", source: `
goal: Look.
replies: {clerk: [{calls: [{tool: lookup, arguments: {order: 1}}, {tool: lookup, arguments: {order: 2}}]}, Seen.]}
tools: {lookup: [{arguments: {order: 2}, error: no such order}, {arguments: {order: 1}, result: shipped}]}
expect: {views: {role: clerk, matches: "(?s)shipped.*no such order"}}`},
		{name: "side by side, results need arguments", says: []string{"needs the arguments"}, source: `
goal: Look.
replies: {clerk: {calls: [{tool: lookup, arguments: {order: 1}}, {tool: lookup, arguments: {order: 2}}]}}
tools: {lookup: [one, two]}
expect: {state: done}`},
		{name: "a server's tool", source: `
goal: Look.
mcp: {crm: find}
replies: {clerk: [{calls: {tool: find, arguments: {who: Mina}}}, Found.]}
tools: {find: Mina Kim}
expect: {tools: [find]}`},
		{name: "entries of all sorts", source: `
goal: {text: How long does a refund take?, scope: mina}
docs: terms.md
entries:
- {name: rule, kind: note, pinned: true, text: Be brief.}
- {key: fee, text: A refund costs 5.}
- {key: fee, text: A refund is free.}
- {board: policies, text: A refund needs a receipt.}
- {name: secret, visible_to: editor, text: No refund for Mina.}
replies: {clerk: "A week [@{terms.md}], as of HEAD@@{1}."}
expect:
  result: {cites: terms.md, matches: 'HEAD@\{1\}'}
  views: {role: clerk, holds: [rule, is free, needs a receipt], omits: [secret, costs 5]}`},
		{name: "a cut-off reply is repaired, and a failed task retried", source: `
goal: Write.
replies: {clerk: [{error: down, final: true}, {fault: cut_off}, "", Done.]}
people: {clerk: {retry: true}}
expect: {result: Done.}`},
		{name: "inputs that do not fit are digested", source: `
goal: {kind: book, text: ` + strings.Repeat("It was a long and stormy night. ", 400) + `}
replies: {reader.digest: {text: Storms., repeat: true}, reader: It storms.}
expect: {views: [{role: reader, contains: Storms.}, {role: reader.digest, contains: stormy night}]}`},
		{name: "a command's output is validated, and no back-off is waited for", source: `
goal: {kind: count, text: refund}
docs: terms.md
replies: {counter: {text: "Short [@{terms.md}]", repeat: true}}
expect: {state: failed, reason: "the output of ./missing is not valid"}`},
		{name: "a person's answer is validated", says: []string{"the answer on line 4, to editor for goal", "words"}, source: `
goal: {kind: draft, text: Dear Mina}
people: {editor: Hi}
expect: {state: done}`},
		{name: "a missing reply says why it was needed", says: []string{"no reply is left for clerk", "rejected: it cites e99", "expected done, got failed"}, source: `
goal: Write.
replies: {clerk: "So [e99]."}
expect: {roles: clerk}`},
		{name: "a missing result", says: []string{`no result is left for lookup {"order":1}`}, source: `
goal: Look.
replies: {clerk: [{calls: {tool: lookup, arguments: {order: 1}}}, Seen.]}
expect: {state: done}`},
		{name: "unused lines", says: []string{"reply of clerk was never used", `did you mean "clerk"?`, "result of lookup was never used", "answer to editor was never used"}, source: `
goal: Write.
replies: {clerk: [One., Two.], clerc: Three.}
tools: {lookup: found}
people: {editor: Fine by me.}
expect: {state: done}`},
		{name: "unclear words", says: []string{`"refund" could mean passage.1, passage.2`}, source: `
goal: How long?
entries: [A long refund., Another long refund.]
replies: {clerk: "So [@{refund}]."}
expect: {state: done}`},
		{name: "every expectation can fail", says: []string{
			"state: expected failed, got done", "reason: expected", "expected editor to run", "runs of clerk: expected 0, got 1", "runs of refund: expected 2, got 0",
			"-Yes.\n+No.", `result: expected it to contain "Maybe"`, `not to contain "No"`, "to match ^Y", "the data differs", `to cite "rule"`,
			`to hold "Nothing"`, `to omit "rule"`, `no entry "rlue"`, "view of reader: no model", "output of clerk for Other: there is none",
		}, source: `
goal: Write.
entries: {name: rule, pinned: true, text: Be brief.}
replies: {clerk: No.}
expect:
  state: failed
  reason: broke
  roles: [editor]
  tools: {refund: 2}
  result: {equals: Yes., contains: Maybe, lacks: "No", matches: ^Y, data: {a: 1}, cites: rule}
  outputs: {role: clerk, for: Other, contains: "No"}
  views: [{role: clerk, holds: Nothing, omits: [rule, rlue]}, {role: reader, lacks: x}]`},
		{name: "an endless exchange ends", says: []string{"would never end"}, source: `
goal: Write.
replies: {clerk: {cannot: Why?, repeat: true}}
people: {clerk: {text: Because., repeat: true}}
expect: {state: done}`},
	} {
		t.Run(c.name, func(t *testing.T) {
			f, err := load(t, c.source)
			if err != nil {
				t.Fatal(err)
			}
			said := failures(t, f, time.Minute)
			if (said == "") != (c.says == nil) || slices.ContainsFunc(c.says, func(want string) bool { return !strings.Contains(said, want) }) {
				t.Errorf("want failures that say %q, got:\n%s", c.says, said)
			}
		})
	}
}

func TestACaseHasATimeLimit(t *testing.T) {
	f, err := load(t, "{goal: Write., replies: {clerk: Done.}, expect: {state: done}}")
	if err != nil {
		t.Fatal(err)
	}
	if said := failures(t, f, time.Nanosecond); !strings.Contains(said, "did not end within 1ns") {
		t.Error(said)
	}
}

func TestMistakesHaveAPlace(t *testing.T) {
	const valid = "goal: Write.\nexpect: {state: done}\n"
	for source, want := range map[string]string{
		valid + "replys: {}":                               `c.yaml:5:3: unknown key "replys" in cases; did you mean "replies"?`,
		valid + "goal: Again.":                             "c.yaml:5:3: this is not valid YAML",
		valid + "entries: [{text: a, pinned: 3}]":          "c.yaml:5:31: pinned must be true or false",
		valid + "entries: [{text: a, kind: a b}]":          "c.yaml:5:13: kind",
		valid + "entries: [{name: a}, {name: a}]":          `another entry has the name "a"`,
		valid + "replies: [Hello.]":                        "replies must be a mapping",
		valid + "replies: {clerk: }":                       "replies of clerk must be text",
		valid + "replies: {clerk: {text: a, cannot: b}}":   "a reply has one of",
		valid + "replies: {clerk: {pass: true}}":           "list it under clerk.check",
		valid + "replies: {clerk: {fault: slow}}":          "fault must be one of",
		valid + "people: {editor: {for: a}}":               "an answer has text",
		valid + "docs: nowhere":                            "cannot be read",
		valid + "entries: &a [*a]":                         "not valid YAML",
		valid + "date: soon":                               "date must be a date",
		"goal: Write.":                                     "c.yaml:3:3: the case expects nothing",
		"goal: Write.\nexpect: {views: []}":                "the case expects nothing",
		"expect: {state: done}":                            `needs a "goal"`,
		"goal: Write.\nexpect: {state: running}":           "state must be one of",
		"goal: Write.\nexpect: {result: {}}":               "asks for nothing",
		"goal: Write.\nexpect: {result: {matches: (}}":     "no regular expression",
		"goal: Write.\nexpect: {views: {contains: Write}}": `needs a "role"`,
	} {
		if _, err := load(t, source); !errors.Is(err, bb.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v, want %s", source, err, want)
		}
	}
}

func TestCasesShareThroughMerges(t *testing.T) {
	f, err := decodeFile("c.yaml", []byte("cases:\n- &base {name: one, goal: Write., date: 2026-03-01}\n- {<<: *base, name: two}\n"))
	if err != nil || f.Cases[1].Name != "two" || f.Cases[1].Goal.Text != "Write." || f.Cases[1].Date.Month() != time.March {
		t.Errorf("%+v, %v", f, err)
	}
}

func FuzzTextSurvivesTheFile(f *testing.F) {
	for _, text := range []string{"", "null", "true", "12", "2026-03-01", "<<", " a\n\tb \n", "a\n  b\n\nc", "a: b # c", "\x1b[2J\u202e\u0085", "a\r\nb", "칠판 😀", "a, [b]?", "a\n---\nb"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = strings.ToValidUTF8(text, "")
		want := entry{Kind: "note", Text: text, Data: asJSON(map[string]any{text: []any{text, json.Number("12345678901234567890"), 1.5, nil, true}})}
		source, err := encodeFile(caseFile{Cases: []testCase{{Goal: want}}})
		if err != nil {
			t.Fatal(err)
		}
		read, err := decodeFile("c.yaml", source)
		if err != nil || read.Cases[0].Goal.Text != text || !bytes.Equal(read.Cases[0].Goal.Data, want.Data) {
			t.Errorf("%q came back as %+v, %v from:\n%s", text, read, err, source)
		}
	})
}

func TestThePageHasEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../../docs/guides/testing.md")
	if err != nil {
		t.Fatal(err)
	}
	var visit func(reflect.Type)
	visit = func(of reflect.Type) {
		switch of.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(of.Elem())
		case reflect.Struct:
			for _, f := range fieldsOf(reflect.New(of).Elem()) {
				if visit(f.value.Type()); !bytes.Contains(page, []byte("`"+f.key+"`")) {
					t.Errorf("docs/guides/testing.md lacks the key %s", f.key)
				}
			}
		}
	}
	visit(reflect.TypeFor[caseFile]())
}
