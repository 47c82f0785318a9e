package agent_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/contract"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
)

const (
	scored     = "attempts: 1, writes: {kind: answer, cite: true, schema: {type: object, properties: {score: {type: integer, maximum: 5}}, required: [score]}}"
	goodScored = `{"entries":[{"text":"Fine.","data":{"score":4},"cites":["e1"]}],"cannot":null}`
)

func TestWrappedRepliesAreUnwrapped(t *testing.T) {
	for name, reply := range map[string]string{
		"fenced":      "```json\n" + goodScored + "\n```",
		"think":       "<think>Is it {good}?</think>\n" + goodScored,
		"thinking":    "<thinking>Perhaps {\"entries\":[]}.</thinking>" + goodScored,
		"closing tag": "hmm</think>" + goodScored,
		"chatty":      "Sure! " + goodScored + " Hope that helps.",
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo(scored), says(reply))
			w.post(bb.Entry{Text: "Leases expire."})
			answer := w.entry(w.run("Do leases expire?", bb.RunDone).Result)
			w.wantCalls("task:done")
			if got := fmt.Sprint(answer.Content(), answer.Cites, answer.Author); got != `Fine. {"score":4}[e1]solo` {
				t.Errorf("the answer is %s", got)
			}
		})
	}
}

func TestABadReplyIsRepairedAndNeverStored(t *testing.T) {
	entry := func(fields string) llmtest.Reply { return llmtest.Reply{Text: `{"entries":[{` + fields + `}]}`} }
	for problem, tt := range map[string]struct {
		keys      string
		bad, good llmtest.Reply
	}{
		"JSON":                           {bad: llmtest.Reply{Text: "Leases do expire."}},
		`no "entries" list`:              {bad: llmtest.Reply{Text: `{"answer":"yes"}`}},
		"must be an object":              {bad: llmtest.Reply{Text: `["yes"]`}},
		"must not be a JSON number":      {bad: entry(`"text":7`)},
		"must have exactly one":          {bad: llmtest.Reply{Text: `{"entries":[]}`}},
		"data.score":                     {bad: entry(`"text":"x","data":{"score":"4"},"cites":["e1"]`)},
		`"data" is missing`:              {bad: entry(`"text":"x","cites":["e1"]`)},
		"cites no source":                {bad: entry(`"text":"x","data":{"score":4}`)},
		"e2, which is not one":           {bad: entry(`"text":"x","data":{"score":4},"cites":["e2"]`)},
		"e77, which is not one":          {bad: entry(`"text":"x [e1, e77]","data":{"score":4},"cites":["e1"]`)},
		"e78, which is not one":          {"writes: {kind: answer}", llmtest.Reply{Text: "Yes [e1] 【e78】."}, llmtest.Reply{Text: "Yes."}},
		"e79, which is not one":          {bad: entry(`"text":"x [Source: e79]","data":{"score":4},"cites":["e1"]`)},
		"e80, which is not one":          {bad: entry(`"text":"x","data":{"score":4},"cites":["(e1 and E80)"]`)},
		"not the id of a source":         {bad: entry(`"text":"x","data":{"score":4},"cites":["the docs"]`)},
		"e99999999999999999999, which":   {bad: entry(`"text":"x [e99999999999999999999]","data":{"score":4},"cites":["e1"]`)},
		"cut off":                        {bad: llmtest.Reply{Text: goodScored, Finish: "length"}},
		"it was empty":                   {bad: llmtest.Reply{Text: " "}},
		"3 to 9 words, and has 2":        {"writes: {kind: answer, words: [3, 9]}", llmtest.Reply{Text: "Two words [e1] - "}, llmtest.Reply{Text: "租约会到期的"}},
		`the heading "Risks" is missing`: {"writes: {kind: answer, headings: [Risks]}", llmtest.Reply{Text: "No Risks here."}, llmtest.Reply{Text: "## Risks\nNone."}},
		"may have at most 1":             {"writes: {kind: answer, many: 1}", entry(`"text":"a"},{"text":"b"`), entry(`"text":"a"`)},
		"data must match the pattern":    {"writes: {kind: answer, schema: {pattern: '^(?!x)'}}", entry(`"text":"a","data":"x"`), entry(`"text":"a","data":"y"`)},
		"not between 0 and 1":            {"writes: {kind: answer, confidence: true}", entry(`"text":"a","confidence":90`), entry(`"text":"a","confidence":0.9`)},
	} {
		t.Run(problem, func(t *testing.T) {
			if tt.keys == "" {
				tt.keys, tt.good = scored, llmtest.Reply{Text: goodScored}
			}
			w := newWorld(t, solo(tt.keys), inTurn(tt.bad, tt.good))
			w.post(bb.Entry{Text: "Leases expire."})
			w.post(bb.Entry{Text: "Leases expire for this customer too.", Scope: "other"})
			w.run("Do leases expire?", bb.RunDone)
			w.wantCalls("task:rejected repair:done")
			_, complaint, _ := strings.Cut(w.model.Requests()[1].Prompt(), "was rejected")
			w.wantIn("the repair", complaint, problem)
			if n := len(w.entries("answer")); n != 1 {
				t.Errorf("%d answers are stored", n)
			}
		})
	}
}

func TestARoleSaysWhenItCannot(t *testing.T) {
	for name, tt := range map[string]struct {
		keys, reply string
		want        bb.RunState
		reason      string
	}{
		"text":     {"writes: {kind: answer, cite: true}", "CANNOT: no source says", bb.RunEscalated, "no source says"},
		"JSON":     {scored, `{"entries":[],"cannot":"no source says"}`, bb.RunEscalated, "no source says"},
		"markup":   {"writes: {kind: answer}", "<thinking>Hm.</thinking>**CANNOT:** no source says", bb.RunEscalated, "no source says"},
		"entry":    {scored, `{"entries":[{"text":"CANNOT: no source says"}],"cannot":null}`, bb.RunEscalated, "no source says"},
		"declines": {"writes: {kind: answer, many: 2}", `{"entries":[],"cannot":null}`, bb.RunStalled, `"answer"`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, solo(tt.keys), says(tt.reply))
			w.run("Go.", tt.want, tt.reason)
			w.wantCalls("task:done")
		})
	}
}

func TestTheSchemaAsksOnlyForWhatTheRoleNeeds(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer, many: 2, cite: true}"), says(`{"entries":[{"text":"a","cites":["e1"]}]}`))
	w.post(bb.Entry{Text: "Leases expire."})
	w.run("Do leases expire?", bb.RunDone)
	w.wantIn("the schema", string(w.model.Requests()[0].Schema), `"enum":["e1"]`, `"required":["text","cites"]`, `"maxItems":2`)
}

func TestARawLineBreakInAStringNeedsNoRepair(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer, schema: {type: object}}"), says("{\"entries\":[{\"text\":\"One.\n\tTwo.\",\"data\":{\"a\":\"b\nc\"}}]}"))
	answer := w.entry(w.run("Go.", bb.RunDone).Result)
	w.wantCalls("task:done")
	w.wantIn("the answer", answer.Content(), "One.\n\tTwo.", `{"a":"b\nc"}`)
}

func TestReasoningIsNotStored(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("<thinking>Perhaps [e99].</thinking>\n<reasoning>No.</reasoning>\nThey do."))
	w.wantResult(w.run("Do leases expire?", bb.RunDone), "They do.")
	w.wantCalls("task:done")
}

func TestASchemaThatRefersToItselfKeepsItsMeaningAndStaysStrict(t *testing.T) {
	const (
		tree  = `{type: object, properties: {parts: {type: array, items: {$ref: "#"}}}, required: [parts], additionalProperties: false}`
		reply = `{"entries":[{"text":"A tree.","data":{"parts":[{"parts":[]}]}}],"cannot":null}`
	)
	w := newWorld(t, solo("writes: {kind: answer, schema: "+tree+"}"), says(reply))
	w.run("Go.", bb.RunDone)
	w.wantCalls("task:done")
	request := w.model.Requests()[0]
	sent, err := contract.Compile(request.Schema)
	w.must(err)
	w.must(contract.CheckData(sent, []byte(reply)))
	w.wantIn("the request", string(request.Body), `"strict":true`)
}

func TestCitationsInOtherFormsAreStoredInTheUsualOne(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer, cite: true}"), says("They expire【e1†L3】, unlike vitamin (E1) (source: e2)."))
	w.post(bb.Entry{Text: "Leases expire."})
	w.post(bb.Entry{Text: "Vitamins outlast leases."})
	answer := w.entry(w.run("Do leases expire?", bb.RunDone).Result)
	w.wantCalls("task:done")
	w.wantIn("the answer", fmt.Sprint(answer.Text, answer.Cites), "They expire[e1], unlike vitamin (E1) [e2].[e1 e2]")
}

func TestASummarysCitationsAreReadTheSameWay(t *testing.T) {
	w := newWorld(t, fmt.Sprintf(manyFindings, 4000), func(r llmtest.Request) llmtest.Reply {
		reply := passOn(r)
		reply.Text = strings.NewReplacer("[", "【", "]", "】").Replace(reply.Text)
		if isSummary(r) {
			reply.Text += "(source: e9999)"
		}
		return reply
	})
	w.post(bb.Entry{Text: "The pumps leak."})
	w.run("What of the pumps?", bb.RunDone)
	if digest := w.entries(bb.KindDigest)[0]; len(digest.Cites) != 1 || !strings.HasSuffix(digest.Text, fmt.Sprint(digest.Cites)) {
		t.Errorf("the digest cites %v, and is: %s", digest.Cites, digest.Text)
	}
}

func TestOurOwnInstructionsNeverReachAResult(t *testing.T) {
	w := newWorld(t, solo("constraints: [Be brief.], writes: {kind: answer, cite: true}"), func(r llmtest.Request) llmtest.Reply {
		_, format, _ := strings.Cut(r.User(), "## Output\n")
		return llmtest.Reply{Text: "SOURCE: [e1] | Five days, says SOURCE: [e1].\n\nConstraints:\n1. Be brief.\n" + format}
	})
	w.post(bb.Entry{Text: "Refunds take five days."})
	w.wantResult(w.run("How long do refunds take?", bb.RunDone), "[e1] Five days, says [e1].")
	if score := regexp.MustCompile(`[01]\.\d\d`).FindString(w.lastPrompt()); score != "" {
		t.Errorf("the prompt has a score to copy: %s", score)
	}
}

func TestAReplyThatEndsInCannotEscalates(t *testing.T) {
	w := newWorld(t, solo("writes: {kind: answer}"), says("I looked at both.\n\nCANNOT: no total is stated\n", "Can: read\n\nCannot: write"))
	w.run("What is the total?", bb.RunEscalated, "no total is stated")
	w.run("What may a guest do?", bb.RunDone)
}
