//go:build unix

package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

func TestDoctorTestsEachEndpointOnce(t *testing.T) {
	model := llmtest.New(t, func(r llmtest.Request) llmtest.Reply {
		switch {
		case r.Header.Get("Authorization") != "Bearer right-key-0123456789":
			return llmtest.Reply{Status: http.StatusUnauthorized, Text: "bad key " + r.Header.Get("Authorization")}
		case r.Model == "missing":
			return llmtest.Reply{Status: http.StatusNotFound, Text: "The model `missing` does not exist"}
		}
		return llmtest.Reply{Text: "O", Finish: "length", NoUsage: true}
	})
	model.Embed = func(string) ([]float32, error) { return []float32{1, 0}, nil }
	s := newSite(t).with("OPENAI_BASE_URL="+model.URL, "OPENAI_API_KEY=right-key-0123456789", "OLD_KEY=wrong-key-0123456789")
	s.write("team.yaml", `
name: clinic
model: {name: good}
embeddings: {name: vectors, base_url: "${OPENAI_BASE_URL}"}
roles:
  a: {when: {kind: goal}, task: Go., writes: {kind: x}}
  b: {when: {kind: goal}, task: Go., writes: {kind: x}, model: {timeout: 1m}}
  c: {when: {kind: goal}, task: Go., writes: {kind: x}, model: {api_key_env: OLD_KEY}}
  d: {when: {kind: goal}, task: Go., writes: {kind: x}, model: {name: missing}}
`)
	p := s.start("coordinator", "doctor", "--team", "team.yaml").exits(1).
		prints(`^answers +model good \(a, b\)$`).prints(`^answers +model vectors \(embeddings\)$`).
		prints(`^fails +model good \(c\): .*OLD_KEY.*\n +look at: model.api_key_env$`).
		prints(`^fails +model missing \(d\): .*\n +look at: model.name$`)
	if strings.Contains(p.stdout.String(), "key-0123456789") {
		t.Error("a key was printed")
	}
	if n := len(model.Requests()); n != 3 {
		t.Errorf("three endpoints got %d requests", n)
	}
}
