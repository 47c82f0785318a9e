package main

import (
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

const (
	customerModelLatency = time.Second
	customerMeanPause    = 10 * time.Second
	turnsEach            = 3 // in each phase; few enough that no history needs a summary
)

const deskTeam = `
name: desk
result: answer
limits: {daily: {tokens: 1000000000}, daily_per_scope: {tokens: 1000000}}
timers:
  nudge: {after: 24h, since: answer, unless: goal, post: {kind: silence, text: No word since.}}
roles:
  clerk: {when: {kind: [goal, silence]}, task: Reply to the customer., budget: 4000, writes: {kind: answer}}`

// A desk is a board whose team customers talk to over the chat API.
type desk struct {
	*deployment
	http  *http.Client
	token string
	turns atomic.Int64
}

func (b *bench) customers() {
	talking := b.size(1000)
	for _, scopes := range []int{b.size(2000), b.size(20_000)} {
		d := b.openDesk(talking)
		d.talk(talking, scopes, 1, 0) // so that every scope has a history and a timer
		start := time.Now()
		flatOut := d.talk(talking, talking, turnsEach, 0)
		rate := float64(len(flatOut)) / time.Since(start).Seconds()
		paced := d.talk(talking, talking, turnsEach, customerMeanPause*time.Duration(talking)/1000)
		d.checkTurns()
		d.stop()

		b.table.add(fmt.Sprintf("Turns a second of %d customers who never pause, at %d scopes", talking, scopes),
			fmt.Sprintf("%.0f, with %.0f ms added at p99", rate, flatOut.percentile(99)), fmt.Sprintf("the model alone: %d", talking), "")
		b.table.add("What Chilpan adds to a turn when they pause to read and type",
			fmt.Sprintf("p50 %.0f ms, p99 %.0f ms", paced.median(), paced.percentile(99)), "", "")
	}
}

func (b *bench) openDesk(talking int) *desk {
	d := &desk{deployment: b.deploy(withHTTP), http: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: talking}}}
	must(d.Attach(b.ctx, "desk", d.addAgents(1, talking, d.addModel(customerModelLatency, 40)+deskTeam)))
	_, token, err := d.CreateToken(b.ctx, bb.Token{Name: "app", Can: []bb.Right{bb.RightPost}, Board: "desk"})
	check(err)
	d.token = token
	return d
}

// talk has so many customers take their turns, no more than atOnce of them at a time. It returns the
// milliseconds that each turn took beyond the model's.
func (d *desk) talk(atOnce, customers, turns int, meanPause time.Duration) sample {
	added := make(sample, customers*turns)
	var talkers sync.WaitGroup
	for first := range atOnce {
		talkers.Go(func() {
			random, words := rand.New(rand.NewPCG(uint64(first), 0)), newGenerator(uint64(d.turns.Load())+uint64(first))
			for customer := first; customer < customers; customer += atOnce {
				for turn := range turns {
					time.Sleep(time.Duration(2 * random.Float64() * float64(meanPause)))
					added[customer*turns+turn] = (d.say(customer, words.prose(20)) - customerModelLatency).Seconds() * 1000
				}
			}
		})
	}
	talkers.Wait()
	return added
}

// say takes one turn, and returns how long that took.
func (d *desk) say(customer int, text string) time.Duration {
	body := fmt.Sprintf(`{"model":"desk","user":"customer-%d","messages":[{"role":"user","content":%s}]}`, customer, must(json.Marshal(text)))
	request := must(http.NewRequestWithContext(d.ctx, http.MethodPost, d.coordinator.readyLine+"/v1/chat/completions", strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+d.token)
	request.Header.Set("Content-Type", "application/json")
	start := time.Now()
	response := must(d.http.Do(request))
	defer response.Body.Close()
	if reply := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
		panic(fmt.Sprintf("a turn got %s: %s", response.Status, reply))
	}
	d.turns.Add(1)
	return time.Since(start)
}

// checkTurns checks that each turn is one run, which is done and made one call.
func (d *desk) checkTurns() {
	done := 0
	for run, err := range d.Runs(d.ctx, bb.Filter{Board: "desk"}) {
		if check(err); run.State == bb.RunDone && run.Usage.Calls == 1 {
			done++
		}
	}
	expect("turns of one call", done, int(d.turns.Load()))
}
