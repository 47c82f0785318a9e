//go:build unix

package e2e

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/chilpan/chilpan/internal/lib/llm"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const pair = `name: pair
result: answer
tools:
  clock: {command: [echo, noon], input: {type: object}, use_when: always}
roles:
  first:  {when: {kind: goal}, task: Note., tools: [clock], writes: {kind: note}}
  second: {when: {kind: note}, task: Answer., writes: {kind: answer}}
`

func pairSite(t *testing.T) site {
	s := newSite(t).withModel(func(r llmtest.Request) llmtest.Reply {
		if len(r.Tools) > 0 && len(r.Messages) == 2 {
			return llmtest.Reply{ToolCalls: []llm.ToolCall{{ID: "call_7", Name: "clock", Arguments: "{}"}}}
		}
		return llmtest.Reply{Body: []byte(`{"choices":[{"message":{"content":"PRIVATE words."}}],"usage":{"prompt_tokens":70,"completion_tokens":3,
			"prompt_tokens_details":{"cached_tokens":40,"cache_write_tokens":20},"completion_tokens_details":{"reasoning_tokens":1}}}`)}
	})
	s.write("team.yaml", pair)
	return s
}

func scrape(url, token string) string {
	request := got(http.NewRequest(http.MethodGet, url, nil))
	request.Header.Set("Authorization", "Bearer "+token)
	response := got(http.DefaultClient.Do(request))
	defer response.Body.Close()
	return response.Status + "\n" + string(got(io.ReadAll(response.Body)))
}

func TestMetricsShowWhichRoleNeedsAgents(t *testing.T) {
	s := pairSite(t).with("CHILPAN_TOKEN=scraper")
	const where = `metrics are at (http://127\.0\.0\.1:\d+)`
	agent := s.agent("--role", "first", "--metrics", ":0").says(where)
	agentURL := match(t, agent.stderr.String(), where)
	match(t, scrape(agentURL+"/healthz", ""), "^200")
	match(t, scrape(agentURL+"/readyz", ""), "^503")

	serveURL := match(t, s.serve("--metrics", ":0").says(where).stderr.String(), where)
	run := s.start("coordinator", "run", "--team", "team.yaml", "--slots", "0", "Go.")
	eventually(t, "a ready task", func() bool {
		return strings.Contains(scrape(serveURL+"/metrics", "scraper"), `chilpan_tasks_ready{role="second",team="pair"} 1`)
	})
	metrics := scrape(serveURL+"/metrics", "scraper")
	match(t, metrics, `^chilpan_tasks_ready\{role="first",team="pair"\} 0$`)
	match(t, metrics, `^chilpan_agents\{role="second",team="pair"\} 0$`)
	match(t, scrape(serveURL+"/metrics", "wrong"), "^401")
	match(t, scrape(agentURL+"/readyz", ""), "^200")
	agent.says(`task done \{"run": "e1", "task": "t1", "role": "first"`)

	s.agent()
	run.exits(0)
	metrics = scrape(agentURL+"/metrics", "scraper")
	match(t, metrics, `^chilpan_agent_attempts_total\{outcome="done",role="first",team="pair"\} 1$`)
	match(t, metrics, `^chilpan_agent_call_seconds_count\{purpose="task",role="first",state="done",team="pair"\} 2$`)
}

func TestARunIsOneTraceAcrossProcesses(t *testing.T) {
	type span struct{ service, name, trace, id, parent, text string }
	var (
		mu    sync.Mutex
		spans []span
	)
	sink := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var batch collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(got(io.ReadAll(r.Body)), &batch); err != nil {
			t.Error(err)
		}
		mu.Lock()
		defer mu.Unlock()
		for _, resource := range batch.ResourceSpans {
			for _, s := range resource.ScopeSpans[0].Spans {
				spans = append(spans, span{resource.Resource.String(), s.Name, hex.EncodeToString(s.TraceId), string(s.SpanId), string(s.ParentSpanId), s.String()})
			}
		}
	}))
	defer sink.Close()

	s := pairSite(t).with("OTEL_EXPORTER_OTLP_ENDPOINT=" + sink.URL)
	s.with("OTEL_SDK_DISABLED=true").run("run", "--team", "team.yaml", "Not this one.")
	processes := []*process{s.agent("--role", "first"), s.agent("--role", "second"), s.serve()}
	s.run("run", "--team", "team.yaml", "--slots", "0", "PRIVATE goal.")
	for _, p := range processes {
		p.interrupt()
		p.exits(0)
	}

	mu.Lock()
	defer mu.Unlock()
	names, all := map[string]string{}, ""
	for _, s := range spans {
		names[s.id], all = s.name, all+s.service+s.text
	}
	var edges []string
	for _, s := range spans {
		edges = append(edges, names[s.parent]+" > "+strings.Replace(s.name, "gpt-5.4-mini", "MODEL", 1))
		if s.trace != spans[0].trace {
			t.Errorf("%s is in another trace", s.name)
		}
	}
	slices.Sort(edges)
	want := ` > invoke_workflow pair
invoke_agent first > chat MODEL
invoke_agent first > chat MODEL
invoke_agent first > execute_tool clock
invoke_agent second > chat MODEL
invoke_workflow pair > invoke_agent first
invoke_workflow pair > invoke_agent second`
	if tree := strings.Join(edges, "\n"); tree != want || strings.Contains(all, "PRIVATE") {
		t.Errorf("the trace holds text, or is not the run's:\n%s", tree)
	}
	match(t, all, `chilpan-coordinator`)
	for attribute, value := range map[string]string{
		"usage.input_tokens": "70", "usage.cache_read.input_tokens": "40", "usage.cache_creation.input_tokens": "20",
		"usage.reasoning.output_tokens": "1", "tool.call.id": `"call_7"`,
	} {
		match(t, all, `"gen_ai.`+attribute+`"\s+value:\s*\{\w+_value:\s*`+value+`\}`)
	}
}

func TestReplayAndPreview(t *testing.T) {
	s := pairSite(t)
	s.run("run", "--team", "team.yaml", "Go.")
	s.env = environment(t) // neither needs a model
	s.start("coordinator", "replay", "e1", "--team", "team.yaml").exits(0).says("3 calls replayed, with no difference")

	s.write("team.yaml", strings.Replace(pair, "task: Answer.", "task: Answer in verse.", 1))
	replay := s.start("coordinator", "replay", "e1", "--team", "team.yaml").exits(1).says("1 with a difference")
	match(t, replay.stdout.String(), `(?s)^c3, the task call of task t2 \(second\), differs:.*^-Answer\.\n\+Answer in verse\.$`)
	match(t, s.run("view", "--team", "team.yaml", "--role", "second", "e4"), `^Answer in verse\.\n\nENTRY: \[e4\] \| note by first`)
	s.start("coordinator", "view", "--team", "team.yaml", "--role", "third", "e4").exits(2).says(`no role "third"`)
	s.start("coordinator", "replay", "e99", "--team", "team.yaml").exits(1).says("no run e99")
}
