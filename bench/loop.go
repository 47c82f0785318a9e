package main

import (
	_ "embed"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"

	bb "github.com/chilpan/chilpan/blackboard"
)

// The loop keeps its size with -small: a shorter one would never fill its budget.
const (
	loopTurns  = 40
	pageTokens = 700
	loopBudget = 16_000

	loopSystem = "Read the report with the tool, a page at a time, then answer."
	loopTask   = "What does the report conclude?"
)

// loopTeam has turns to spare, so that its last request still offers the tool, as LangGraph's does.
const loopTeam = `
name: loop
result: answer
tools:
  read:
    command: [sh, -c, 'cat "$0/page-$(tr -dc 0-9)"', %q]
    use_when: you need a page of the report
    input: {type: object, properties: {page: {type: string}}, required: [page]}
    repeatable: true
roles:
  reader: {when: {kind: goal}, task: %q, tools: [read], turns: %d, budget: %d, writes: {kind: answer}}`

//go:embed loop.py
var peerLoopSource []byte

func (b *bench) loop() {
	dir := must(filepath.Abs(must(os.MkdirTemp(b.dir, "pages"))))
	pages := b.writePages(dir)

	requests := recordLoop(pages, func(url string) {
		s := b.deploy()
		defer s.stop()
		teamFile := modelLine(url) + fmt.Sprintf(loopTeam, dir, loopSystem, 2*loopTurns, loopBudget)
		s.run(s.addAgents(1, 1, teamFile), bb.Entry{Kind: bb.KindGoal, Text: loopTask})
	})
	peer := func(room, keep int) promptUsage {
		return b.usageOf(recordLoop(pages, func(url string) {
			b.runPython(peerLoopSource, url, dir, loopSystem, loopTask, strconv.Itoa(room), strconv.Itoa(keep))
		}))
	}
	const unlimited = 1_000_000
	room := loopBudget - requests[0].replyCap()
	ours, trimmed, inBlocks, whole := b.usageOf(requests), peer(room, room), peer(room, room/4), peer(unlimited, unlimited)
	expectAtLeast("tokens of room", room, max(ours.largest, trimmed.largest, inBlocks.largest))

	compare := func(work, target string, figure func(promptUsage) string) {
		b.table.add(work, figure(ours), "LangGraph, trimming each turn: "+figure(trimmed), target)
		b.table.add("", "", "trimming in blocks: "+figure(inBlocks), "")
		b.table.add("", "", "never trimming, over the budget: "+figure(whole), "")
	}
	compare(fmt.Sprintf("Prompt bytes that repeat the previous request's prefix, in a loop of %d tool turns", loopTurns),
		verdict(ours.repeated >= 0.8, "at least 80%"),
		func(u promptUsage) string { return fmt.Sprintf("%.1f%%", 100*u.repeated) })
	compare("Its last request names the first call", verdict(namesFirstCall(ours), "it does"), func(u promptUsage) string {
		if namesFirstCall(u) {
			return "yes"
		}
		return "no"
	})
	compare(fmt.Sprintf("Its prompts' cost at cached prices, with room for %d tokens in each", room), "", func(u promptUsage) string {
		return fmt.Sprintf("$%.3f (%d tokens, %d cached; largest prompt %d)", u.dollars(), u.tokens, u.cached, u.largest)
	})
}

func pageName(i int) string { return fmt.Sprintf("page-%02d", i+1) }

// namesFirstCall looks for the first call's argument, which is in no page's text.
func namesFirstCall(u promptUsage) bool { return strings.Contains(u.last, pageName(0)) }

// writePages writes a file for each turn's result, and returns their texts.
func (b *bench) writePages(dir string) []string {
	pages, w := make([]string, loopTurns), newGenerator(0)
	for i := range pages {
		pages[i] = "The"
		for range pageTokens - 1 {
			pages[i] += " " + w.word()
		}
		check(os.WriteFile(filepath.Join(dir, pageName(i)), []byte(pages[i]), 0o600))
	}
	for _, page := range b.countTokens(pages) {
		expect("tokens in a page", page.Tokens, pageTokens)
	}
	return pages
}

// recordLoop serves a model that asks for each page in turn and then answers. It returns the
// requests that run sent to it, and checks that each page arrived whole.
func recordLoop(pages []string, run func(url string)) (requests []chatRequest) {
	var mu sync.Mutex
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var request chatRequest
		if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		turn := len(requests)
		requests = append(requests, request)
		if turn >= len(pages) {
			request.reply(w, `{"role":"assistant","content":"It concludes nothing."}`, "stop")
			return
		}
		call := fmt.Sprintf(`{"index":0,"id":"call_%d","type":"function","function":{"name":"read","arguments":%q}}`,
			turn, fmt.Sprintf(`{"page":%q}`, pageName(turn)))
		request.reply(w, `{"role":"assistant","tool_calls":[`+call+`]}`, "tool_calls")
	}))
	func() {
		defer model.Close()
		run(model.URL + "/v1")
	}()
	expect("requests", len(requests), len(pages)+1)
	for i, page := range pages {
		expect("copies of the page just read", strings.Count(requests[i+1].prompt(), page), 1)
	}
	return requests
}
