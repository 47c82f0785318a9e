package team

import (
	"fmt"
	"testing"
	"time"
)

func TestModelSettingsComeFromTheEnvironment(t *testing.T) {
	source := teamWith(`model: {base_url: "http://${TEST_HOST}:${TEST_PORT:-80}/v1", temperature: "${TEST_HEAT:-1}"}`)
	clearModelEnv(t)
	t.Setenv("TEST_HOST", "first")
	before := parseTeam(t, source)

	// A value is neither parsed as YAML nor expanded again.
	t.Setenv("CHILPAN_MODEL", "a: ${TEST_HOST} #b")
	t.Setenv("TEST_HOST", "second")
	t.Setenv("TEST_HEAT", "0.5")
	after := parseTeam(t, source)

	m := after.Roles["writer"].Model
	wantSame(t, []any{"a: ${TEST_HOST} #b", "http://second:80/v1", 0.5}, []any{m.Name, m.BaseURL, *m.temperature})
	wantSame(t, before.Rules(), after.Rules())
}

func TestTheTimeoutComesFromTheEnvironmentUnlessItIsSet(t *testing.T) {
	clearModelEnv(t)
	t.Setenv("CHILPAN_TIMEOUT", "30m")
	team := parseTeam(t, writerWith("check: {}")+"embeddings: {name: small}")
	writer := team.Roles["writer"]
	for _, m := range []Model{writer.Model, writer.Condense.Model, writer.Check.Model, team.Embeddings.Model} {
		wantSame(t, 30*time.Minute, m.Timeout)
	}
	wantSame(t, time.Second, parseTeam(t, teamWith("model: {timeout: 1s}")).Roles["writer"].Model.Timeout)
}

func TestAWrongVariableIsNamedButNotShown(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "hunter2")
	t.Setenv("TEST_SECRET", "sk-hunter2")
	for source, want := range map[string]string{
		leastTeam: `team.yaml:3:3: model.base_url of role writer must be an http or https URL such as http://localhost:8080/v1, not the value of ${OPENAI_BASE_URL:-https://api.openai.com/v1}`,
		teamWith(`model: {tokenizer: "${TEST_SECRET}"}`):   `team.yaml:7:20: model.tokenizer must be o200k_base or cl100k_base or server, not the value of ${TEST_SECRET}`,
		teamWith(`model: {api_key_env: "${TEST_SECRET}"}`): `team.yaml:7:22: model.api_key_env must be the name of an environment variable, such as MY_API_KEY, not its value`,
	} {
		_, err := Parse("team.yaml", []byte(source))
		wantInvalid(t, err, want)
	}
}

func TestAnUnusedVariableDoesNoHarm(t *testing.T) {
	t.Setenv("OPENAI_BASE_URL", "nonsense")
	parseTeam(t, writerWith("engine: quote"))
	parseTeam(t, writerWith("model: {base_url: http://localhost/v1}"))
}

func TestACostLimitNeedsPricesOfModelRolesOnly(t *testing.T) {
	clearModelEnv(t)
	parseTeam(t, writerWith("engine: quote")+"limits: {cost: 1}")
	parseTeam(t, writerWith("model: {price: {input: 0, output: 0}}")+"limits: {cost: 1}")
}

func TestAFallbackHasItsModelsSettingsOnlyOnTheSameServer(t *testing.T) {
	clearModelEnv(t)
	team := parseTeam(t, teamWith(`model: {name: a, base_url: "http://one/v1", api_key_env: ONE, api: messages, timeout: 9s, price: {input: 1, output: 1},
  fallback: [b, {name: c, base_url: "http://one/v2"}, {base_url: "http://two/v1"}, {name: d, base_url: "https://api.openai.com/v1"}]}`))
	var got []string
	for _, m := range team.Roles["writer"].Model.Fallback {
		got = append(got, fmt.Sprintf("%s %s %q %q %s %v", m.Name, m.BaseURL, m.APIKeyEnv, m.api, m.Timeout, m.Price.known))
	}
	wantSame(t, []string{
		`b http://one/v1 "ONE" "messages" 9s false`, `c http://one/v2 "ONE" "messages" 9s false`,
		`a http://two/v1 "" "" 9s false`, `d https://api.openai.com/v1 "OPENAI_API_KEY" "" 9s false`,
	}, got)
}

func TestARoleOnAnotherServerHasNoFallbackOfTheTeams(t *testing.T) {
	clearModelEnv(t)
	for keys, want := range map[string]int{"name: c": 1, "base_url: http://localhost/v1": 0, "fallback: []": 0, "fallback: [c, d]": 2} {
		wantSame(t, want, len(parseTeam(t, writerWith("model: {"+keys+"}")+"model: {fallback: [b]}").Roles["writer"].Model.Fallback))
	}
}

func TestACostLimitNeedsThePriceOfAFallback(t *testing.T) {
	clearModelEnv(t)
	_, err := Parse("team.yaml", []byte(teamWith("model: {price: {input: 1, output: 1}, fallback: [b]}\nlimits: {cost: 1}")))
	wantInvalid(t, err, "team.yaml:8:10: limits.cost needs a price for b, a fallback of role writer; write it as {name: ..., price: ...}")
}
