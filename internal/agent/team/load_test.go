package team

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/configs"
	"github.com/chilpan/chilpan/internal/board/contract"
)

const leastTeam = `name: t
roles:
  writer:
    when: {kind: goal}
    task: Answer.
    writes: {kind: answer}
`

// teamWith and writerWith add line 7 to leastTeam.
func teamWith(line string) string   { return leastTeam + line + "\n" }
func writerWith(line string) string { return teamWith("    " + line) }

// writerWhen and writerWrites replace the mappings on lines 4 and 6.
func writerWhen(value string) string { return strings.Replace(leastTeam, "{kind: goal}", value, 1) }
func writerWrites(keys string) string {
	return strings.Replace(leastTeam, "{kind: answer}", "{kind: answer, "+keys+"}", 1)
}

const everyKey = `roles:
  연구원:
    when: {kind: [question, doubt], where: '!pinned', self: true}
    attempts: 2
    model: {name: big, temperature: 0, api_key_env: ""}
    is: a researcher
    does_not: [guess]
    constraints: ["Keep ${HOME} as it is."]
    rules: [{if: sources disagree, then: say so}]
    task: |
      Answer.
      Briefly.
    sees: {kinds: [passage]}
    budget: 4_000
    split: {instructions: 20, context: 70}
    writes:
      kind: finding
      many: 3
      schema: {type: object, properties: {z: {description: a < b}, a: {maximum: 0.5}}}
      words: [5, 120]
      headings: [Summary]
      cite: true
      confidence: true
      visible_to: [counter]
  counter:
    when: {kind: goal, gather: finding}
    self: true
    command: [sh, -c, 'echo ${HOME}', "", 1.0]
    env: [TOKEN]
    timeout: 10s
    sees: {kinds: []}
    writes: {kind: answer}
name: all
description: Uses every key.
model:
  name: small
  base_url: http://localhost:8080/v1
  api_key_env: MY_KEY
  tokenizer: cl100k_base
  timeout: ${NOT_SET_BY_ANYONE:-30s}
  temperature: 0.7
  price: {input: 0.4, output: 1.6}
split: {output: 10, instructions: 40, context: 50}
reads: [handbook]
result: answer
limits: {tasks: 10, depth: 4, tokens: 5e5, time: 1h, cost: 0.5}
`

func clearModelEnv(t testing.TB) {
	for _, name := range []string{"CHILPAN_MODEL", "CHILPAN_TIMEOUT", "OPENAI_BASE_URL"} {
		t.Setenv(name, "")
	}
}

func parseTeam(t *testing.T, source string) *Team {
	t.Helper()
	team, err := Parse("team.yaml", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return team
}

func wantSame(t *testing.T, want, got any) {
	t.Helper()
	ignore := cmp.FilterPath(func(p cmp.Path) bool { return p.Last().String() == ".Compiled" || p.Last().String() == ".tree" }, cmp.Ignore())
	if diff := cmp.Diff(want, got, ignore, cmp.Exporter(func(reflect.Type) bool { return true })); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

func wantInvalid(t *testing.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, bb.ErrInvalid) || err.Error() != want {
		t.Errorf("\n got %v\nwant %s", err, want)
	}
}

func TestParseReadsEveryKey(t *testing.T) {
	team := parseTeam(t, everyKey)
	wantSame(t, bb.Rules{
		Team: "all", File: team.Declared.File, Reads: []string{"handbook"}, Result: "answer", Serial: bb.SerialScoped,
		Limits: bb.Limits{Tasks: 10, Depth: 4, Tokens: 500_000, Time: time.Hour, Cost: 0.5},
		Roles: []bb.Role{
			{
				Name: "연구원", When: []string{"question", "doubt"}, Where: "!pinned", Self: true, Writes: "finding", Many: 3, VisibleTo: []string{"counter"}, Attempts: 2,
				Output: &bb.Contract{Schema: team.Roles["연구원"].Writes.Schema, Words: [2]int{5, 120}, Headings: []string{"Summary"}, Cite: true, Confidence: true},
			},
			{Name: "counter", When: []string{"goal"}, Gather: []string{"finding"}, Self: true, Writes: "answer", Attempts: 3, Output: &bb.Contract{}},
		},
	}, team.Rules())

	small := Model{
		Name: "small", BaseURL: "http://localhost:8080/v1", APIKeyEnv: "MY_KEY", Tokenizer: "cl100k_base",
		Timeout: 30 * time.Second, Patience: 10 * time.Minute, stream: true, temperature: new(0.7), Price: price{Input: 0.4, Output: 1.6, known: true},
	}
	big := small
	big.Name, big.temperature, big.APIKeyEnv = "big", new(0.0), ""
	wantSame(t, map[string]*Role{
		"연구원": {
			Name: "연구원", Engine: EngineModel, Model: big, Timeout: 5 * time.Minute,
			Is: "a researcher", DoesNot: []string{"guess"}, Constraints: []string{"Keep ${HOME} as it is."},
			Rules: []Rule{{"sources disagree", "say so"}}, Task: "Answer.\nBriefly.",
			history: true, Condense: HelperModel{big, 4000},
			Sees: []string{"passage"}, Budget: 4000, Split: split{10, 20, 70},
			Writes: Writes{
				Kind: "finding", Many: 3, Words: [2]int{5, 120}, Headings: []string{"Summary"},
				Cite: true, Evidence: true, Confidence: true, VisibleTo: []string{"counter"},
				Schema: json.RawMessage(`{"type":"object","properties":{"z":{"description":"a < b"},"a":{"maximum":0.5}}}`),
			},
		},
		"counter": {
			Name: "counter", Engine: EngineCommand, Model: small, Command: []string{"sh", "-c", "echo ${HOME}", "", "1.0"},
			Env: []string{"TOKEN"}, Timeout: 10 * time.Second,
			history: true, NoSearch: true, Budget: 8000, Split: split{10, 40, 50}, Writes: Writes{Kind: "answer"},
		},
	}, team.Roles)
}

func TestParseFillsInDefaults(t *testing.T) {
	clearModelEnv(t)
	usual := Model{
		Name: "gpt-5.4-mini", BaseURL: "https://api.openai.com/v1", APIKeyEnv: "OPENAI_API_KEY",
		Tokenizer: "o200k_base", Timeout: 2 * time.Minute, Patience: 10 * time.Minute, stream: true,
	}
	wantSame(t, &Role{
		Name: "writer", Engine: EngineModel, Model: usual, Timeout: 5 * time.Minute, Task: "Answer.",
		history: true, Budget: 8000, Split: split{20, 30, 50}, Writes: Writes{Kind: "answer"}, Condense: HelperModel{usual, 8000},
	}, parseTeam(t, leastTeam).Roles["writer"])
}

func TestParseIgnoresHowAFileIsSaved(t *testing.T) {
	utf16 := func(order unicode.Endianness) string {
		text, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(everyKey)
		return text
	}
	for name, source := range map[string]string{
		"BOM":       "\ufeff" + everyKey,
		"UTF-16 LE": utf16(unicode.LittleEndian),
		"UTF-16 BE": utf16(unicode.BigEndian),
		"CRLF":      strings.ReplaceAll(everyKey, "\n", "\r\n"),
		"comments":  "# A team.\n---\n" + everyKey + "\n---\n# The end.\n",
		"layout":    strings.Replace(everyKey, "reads: [handbook]", "reads:\n  - 'handbook'", 1),
	} {
		t.Run(name, func(t *testing.T) { wantSame(t, parseTeam(t, everyKey), parseTeam(t, source)) })
	}
	if parseTeam(t, everyKey).Declared.File == parseTeam(t, strings.Replace(everyKey, "Briefly", "Fully", 1)).Declared.File {
		t.Error("another task has the same digest")
	}
}

func TestParseWritesOutAliasesAndMerges(t *testing.T) {
	clearModelEnv(t)
	wantSame(t, parseTeam(t, `
name: t
roles:
  a: {when: {kind: goal}, task: One, writes: {kind: x}}
  b: {task: Two, when: {kind: goal}, writes: {kind: x}}
  c: {task: Two, when: {kind: goal}, writes: {kind: x}, budget: 9}
`), parseTeam(t, `
name: t
roles:
  a: &a {when: &goal {kind: goal}, task: One, writes: {kind: x}}
  b: &b {task: Two, when: *goal, <<: *a}
  c: {<<: [*b, *a], budget: 9}
`))
}

func TestLoadPrefersAFileToABuiltInTeam(t *testing.T) {
	clearModelEnv(t)
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(
		os.Mkdir("research", 0o755),
		os.WriteFile("quotes", []byte(leastTeam), 0o644),
		os.WriteFile("research/team.yaml", []byte(leastTeam), 0o644),
		os.WriteFile("big.yaml", make([]byte, 2*maxTeamBytes), 0o644),
	); err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string][2]string{
		"quotes":             {"t", dir},
		"research":           {"research", dir},
		"research/team.yaml": {"t", filepath.Join(dir, "research")},
	} {
		team, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		wantSame(t, want, [2]string{team.Declared.Team, team.Dir})
	}

	neither := " is neither a team file nor a built-in team (" + strings.Join(configs.Teams(), ", ") + ")"
	for name, want := range map[string]string{
		"reserch":     `"reserch"` + neither + `; did you mean "research"?`,
		"quotes.yaml": `"quotes.yaml"` + neither + `; did you mean "quotes"?`,
		".":           `"."` + neither,
		"big.yaml":    "big.yaml:1:1: the file is over 1 MiB, too large for a team file",
	} {
		_, err := Load(name)
		wantInvalid(t, err, want)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(everyKey)
	for _, mistake := range teamMistakes {
		if len(mistake.source) < 2000 {
			f.Add(mistake.source)
		}
	}
	located := regexp.MustCompile(`^team\.yaml:[1-9]\d*:[1-9]\d*: `)
	f.Fuzz(func(t *testing.T, source string) {
		team, err := Parse("team.yaml", []byte(source))
		if err == nil {
			if err := contract.CheckRules(team.Rules()); err != nil {
				t.Fatalf("a coordinator would refuse the team: %v", err)
			}
		} else if !errors.Is(err, bb.ErrInvalid) || !located.MatchString(err.Error()) || strings.Contains(err.Error(), "(PANIC=") {
			t.Fatalf("not a located error: %v", err)
		}
	})
}
