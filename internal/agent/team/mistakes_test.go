package team

import (
	"fmt"
	"strings"
	"testing"
)

var teamMistakes = []struct{ source, want string }{
	// The file
	{"", `1:1: the file is empty; a team needs "name" and "roles"`},
	{"# Nothing yet.\n---\n", `1:1: the file is empty; a team needs "name" and "roles"`},
	{teamWith("---\nname: u"), `7:1: a second YAML document starts here; a team file holds one team`},
	{teamWith("description: caf\xe9"), `7:17: this is not valid UTF-8; save the file as UTF-8`},
	{"\ufeff" + teamWith("description: 칠판\xff"), `7:16: this is not valid UTF-8; save the file as UTF-8`},
	{teamWith("description: a\x00"), `7:15: this is not valid YAML: control characters are not allowed (value: 0)`},
	{"- name: t", `1:1: the team must be a mapping such as {name: ...}, not a list`},

	// YAML
	{teamWith("\tresult: answer"), `7:1: this is not valid YAML: found character that cannot start any token; indent with spaces, not tabs`},
	{"```yaml\n" + leastTeam + "```", `1:1: this is not valid YAML: found character that cannot start any token; remove the Markdown fence`},
	{"name:\u00a0t\nroles: {}", `2:6: this is not valid YAML: mapping values are not allowed in this context; line 1 has a no-break space where YAML needs a plain one`},
	{teamWith("reads: [a, b"), `8:1: this is not valid YAML: did not find expected ',' or ']' while parsing a flow sequence that starts on line 7`},
	{teamWith("description: Do this: that"), `7:21: this is not valid YAML: mapping values are not allowed in this context; try putting the value in quotes`},
	{teamWith("model: {name: ${MODEL}}"), `7:16: this is not valid YAML: did not find expected ',' or '}'; try putting the value in quotes`},
	{writerWhen("\n      kind: goal\n      where: !data.accept && true"), `6:14: when.where of role writer starts with "!", which YAML reads as a tag; put the value in quotes`},
	{writerWhen("\n      kind: goal\n      where: !pinned"), `6:14: when.where of role writer starts with "!", which YAML reads as a tag; put the value in quotes`},
	{writerWhen("\n      kind: goal\n      where: ! pinned"), `6:14: when.where of role writer starts with "!", which YAML reads as a tag; put the value in quotes`},
	{writerWith("task: Again."), `7:5: duplicate key "task" in role writer; the first is on line 5`},
	{teamWith("[a]: b"), `7:1: a key in the team must be plain text`},
	{teamWith("reads: *boards"), `7:8: this is not valid YAML: unknown anchor 'boards' referenced`},
	{writerWith("<<: text"), `7:9: "<<" in role writer must merge a mapping or a list of mappings`},
	{teamWith("reads: &a [*a]"), `7:12: this is nested more than 64 levels deep, or contains an alias of itself`},
	{writerWith("model: &a {<<: *a}"), `7:20: this is nested more than 64 levels deep, or contains an alias of itself`},
	{teamWith("reads: " + strings.Repeat("[", 100) + strings.Repeat("]", 100)), `7:72: this is nested more than 64 levels deep, or contains an alias of itself`},
	{teamWith("reads: " + strings.Repeat("[", 500_000)), `7:10008: this is not valid YAML: exceeded max depth of 10000`},
	{aliasBomb(), `18:12: the file is over 1 MiB with its aliases written out`},

	// Keys
	{writerWith("buget: 4000"), `7:5: unknown key "buget" in role writer; did you mean "budget"?`},
	{teamWith("Limits: {}"), `7:1: unknown key "Limits" in the team; did you mean "limits"?`},
	{teamWith("model: {api_key: sk-hunter2}"), `7:9: unknown key "api_key" in model; did you mean "api_key_env"?`},
	{writerWrites("language: Korean"), `6:28: unknown key "language" in "writes" of role writer; its keys are kind, many, schema, words, headings, cite, cite_goal, confidence, keyed, visible_to`},
	{"name: t", `1:1: the team needs the key "roles"`},
	{"name: t\nroles: {}", `2:1: a team has 1 to 200 roles, not 0`},
	{"name: t\nroles: [writer]", `2:8: roles must be a mapping from names to roles, not a list`},
	{"name: t\nroles:\n  writer:", `3:10: role writer must be a mapping such as {when: ...}, not empty`},
	{writerWhen("{gather: finding}"), `4:5: "when" of role writer needs the key "kind"`},
	{writerWith("rules: [{if: asked}]"), `7:13: rules[0] of role writer needs the key "then"`},
	{teamWith("model: {price: {input: 1}}"), `7:9: model.price needs the key "output"`},

	// Values
	{strings.Replace(leastTeam, "name: t", "name: my team", 1), `1:7: name must be 1 to 64 letters, digits, "-" or "_", starting with a letter or digit, not "my team"`},
	{strings.Replace(leastTeam, "writer", "a.b", 1), `3:3: role "a.b" must be 1 to 64 letters, digits, "-" or "_", starting with a letter or digit`},
	{writerWhen("goal"), `4:11: "when" of role writer must be a mapping such as {kind: ...}, not "goal"`},
	{writerWhen("{kind: []}"), `4:18: when.kind of role writer must not be an empty list`},
	{writerWhen("{kind: [goal, '*']}"), `4:25: when.kind[1] of role writer must be 1 to 64 letters, digits, "-" or "_", starting with a letter or digit, not "*"`},
	{writerWhen("{kind: goal, where: knd == 1}"), `4:31: when.where of role writer is not a valid condition: unknown name knd`},
	{writerWith("is: ' '"), `7:9: "is" of role writer must not be blank`},
	{writerWith("constraints: [Note: be brief]"), `7:19: constraints[0] of role writer must be text, not a mapping`},
	{writerWith("command: ./run.sh --fast"), `7:14: "command" of role writer must be a list, not "./run.sh --fast"`},
	{writerWith("command: ['']"), `7:15: command[0] of role writer must be a program, not ""`},
	{writerWith("engine: robot"), `7:13: "engine" of role writer must be model or quote or person or external, not "robot"`},
	{writerWith("budget: 4k"), `7:13: "budget" of role writer must be a whole number of at least 1, not "4k"`},
	{writerWith("budget: 1.5"), `7:13: "budget" of role writer must be a whole number of at least 1, not 1.5`},
	{writerWith("budget: 99999999999"), `7:13: "budget" of role writer must be at most 2147483647, not 99999999999`},
	{writerWith("attempts: 0"), `7:15: "attempts" of role writer must be a whole number of at least 1, not 0`},
	{writerWith("split: {output: 30}"), `7:5: "split" of role writer must add up to 100, but output 30, instructions 30 and context 50 make 110`},
	{writerWrites("cite: yes"), `6:34: writes.cite of role writer must be true or false, not "yes"`},
	{writerWrites("words: 120"), `6:35: writes.words of role writer must be two numbers, the least and the most, such as [5, 120]`},
	{writerWrites("words: [120, 5]"), `6:35: writes.words of role writer asks for at least 120 but at most 5; the least comes first`},
	{writerWrites("words: [0, 0]"), `6:39: writes.words[1] of role writer must be a whole number of at least 1, not 0`},
	{teamWith("limits: {tasks: -1}"), `7:17: limits.tasks must be a whole number of at least 1, not -1`},
	{teamWith("limits: {time: 15}"), `7:16: limits.time must be a duration above zero, such as 90s, 1h30m or 7d, not 15`},
	{teamWith("limits: {time: 0s}"), `7:16: limits.time must be a duration above zero, such as 90s, 1h30m or 7d, not "0s"`},
	{teamWith("limits: {cost: 0}"), `7:16: limits.cost must be above 0, not 0`},
	{teamWith("limits: {cost: .inf}"), `7:16: limits.cost must be a number of at least 0, not ".inf"`},

	// The model
	{teamWith("model: {temperature: 3}"), `7:22: model.temperature must be at most 2, not 3`},
	{teamWith("model: {base_url: 'me:hunter2@localhost/v1'}"), `7:19: model.base_url must be an http or https URL such as http://localhost:8080/v1`},
	{teamWith("model: {api_key_env: sk-hunter2}"), `7:22: model.api_key_env must be the name of an environment variable, such as MY_API_KEY, not its value`},
	{teamWith("model: {api_key_env: gsk_" + strings.Repeat("aB3", 10) + "}"), `7:22: model.api_key_env must be the name of an environment variable, such as MY_API_KEY, not its value`},
	{teamWith("model: {name: '${NOT_SET_BY_ANYONE}'}"), `7:15: model.name needs the environment variable NOT_SET_BY_ANYONE; set it, or write ${NOT_SET_BY_ANYONE:-default}`},
	{teamWith("model: {name: '${A:-${B}}'}"), `7:15: model.name has a "${" that is neither ${VAR} nor ${VAR:-default}`},

	// writes.schema
	{writerWrites("schema: schema.json"), `6:36: writes.schema of role writer must be a JSON Schema such as {type: object}, not "schema.json"`},
	{writerWrites("schema: {properties: {a: {type: text}}}"), `6:60: writes.schema.properties.a.type of role writer must be one of "array", "boolean", "integer", "null", "number", "object", "string"`},
	{writerWrites("schema: {required: true}"), `6:47: writes.schema.required of role writer must be of type array, not boolean`},
	{writerWrites("schema: {pattern: '('}"), `6:46: writes.schema.pattern of role writer must be a valid regex`},
	{writerWrites("schema: {$ref: other.json}"), `6:28: writes.schema of role writer refers to "other.json", but no file or URL is loaded; put that schema under $defs`},
	{writerWrites("schema: {$ref: '#/$defs/a'}"), `6:28: writes.schema of role writer refers to "#/$defs/a", which it does not define`},

	// Keys that go together
	{writerWith("command: [x]\n    engine: quote"), `8:5: role writer has both "command" and "engine"; keep one`},
	{writerWith("command: [x]\n    env: [TOKEN=hunter2]"), `8:11: env[0] of role writer must be the name of an environment variable, such as MY_API_KEY, not its value`},
	{writerWith("env: [TOKEN]"), `7:5: role writer has "env" but no "command" to pass it to`},
	{writerWith("timeout: 1m"), `7:5: role writer has "timeout" but no "command"; for a model, set model.timeout`},
	{writerWhen("{kind: goal, self: true}\n    self: false"), `5:5: role writer has "self" both here and inside "when"; keep one`},
	{strings.Replace(leastTeam, "task: Answer.", "", 1), `3:3: role writer needs the key "task", to tell its model what to do`},
	{teamWith("limits: {daily: {}}"), `7:17: limits.daily needs tokens, cost or both`},
	{teamWith("limits: {daily: {cost: 1}}"), `7:18: limits.daily.cost needs a price for the model of role writer; set model.price`},
	{teamWith("limits: {daily_per_scope: {cost: 1}}"), `7:28: limits.daily_per_scope.cost needs a price for the model of role writer; set model.price`},
	{teamWith("limits: {cost: 1}"), `7:10: limits.cost needs a price for the model of role writer; set model.price`},
	{writerWrites("visible_to: [writer, wirter]"), `6:49: writes.visible_to of role writer names "wirter", which is no role of this team; did you mean "writer"?`},
	{writerWrites("visible_to: []"), `6:40: writes.visible_to of role writer must not be an empty list`},
	{gatherCircle, `4:41: roles a and b gather on goal and feed each other, so none could go first`},
}

const gatherCircle = `name: t
roles:
  a: {engine: quote, when: {kind: goal, gather: z}, writes: {kind: x}}
  b: {engine: quote, when: {kind: goal, gather: x}, writes: {kind: y}}
  c: {engine: quote, when: {kind: y}, writes: {kind: z}}
  d: {engine: quote, when: {kind: goal, gather: y}, writes: {kind: answer}}
`

// aliasBomb is 30 lines that stand for a billion values.
func aliasBomb() string {
	source := "a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		source += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	return source
}

func TestParseLocatesMistakes(t *testing.T) {
	clearModelEnv(t)
	for _, mistake := range teamMistakes {
		_, err := Parse("team.yaml", []byte(mistake.source))
		wantInvalid(t, err, "team.yaml:"+mistake.want)
	}
}
