package gate

import (
	"cmp"
	"context"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/chilpan/chilpan/internal/lib/llm"
)

// Each step is "SECONDS send CALL", which must be let through, "SECONDS hold CALL", which
// must not be, or "SECONDS ENDING CALL". A call named probe is one. After "->" stands what
// the model then is: up, paused, down, or down and in need of a probe.
var healthScenarios = map[string]string{
	"one fault holds nobody up": `
		0 send a; 1 500 a -> up; 1 send b; 2 ok b -> up`,
	"nor does one from long ago count towards an outage": `
		0 send a; 1 503 a; 700 send b; 701 503 b -> up; 702 send b; 703 503 b -> probe`,
	"but two hangs in a row do, however long each took": `
		0 send a; 120 500 a; 121 send a; 241 500 a -> probe`,
	"two in a row let one request through at a time": `
		0 send a; 0 send b; 1 500 a; 1 500 b -> probe; 1 hold c; 2 send probe; 2 hold c; 3 500 probe -> probe
		3 hold c; 4 send probe; 5 ok probe -> up; 5 send a; 5 send b`,
	"a reply that was in flight does not end an outage": `
		0 send a; 0 send b; 0 send c; 1 500 a; 1 500 b; 2 ok c -> probe`,
	"nor does a failure that was in flight start one": `
		0 send a; 0 send b; 1 send c; 2 ok c; 3 500 a; 3 500 b -> up`,
	"a server that turns several calls away is tried with a real one": `
		0 send c; 0 ok c; 0 send a; 0 send b; 1 503 a; 1 503 b -> down; 2 send a; 2 hold b; 2 begins a -> up; 2 send b`,
	"one call that is turned away may be at fault": `
		0 send c; 0 ok c; 0 send a; 1 503 a; 2 send a; 3 503 a -> probe`,
	"a reply that begins does not end an outage of replies that break off": `
		0 send a; 0 send b; 1 aborted a; 1 aborted b; 2 send probe; 2 begins probe -> probe`,
	"after a rate limit all go at once, and one at a time if that gets nowhere": `
		0 send a; 0 send b; 0 429 a; 0 429 b -> paused; 4 hold a; 5 send a; 5 send b; 5 429 a; 5 429 b -> down; 10 send a; 10 hold b`,
	"a limit that lets some through keeps its pause, and is no outage": `
		0 send a; 0 429 a; 5 send a; 5 send b; 5 429 a; 6 ok b -> paused; 10 send a; 10 send b`,
	"a day's pause is cut short": `
		0 send a; 0 day a -> down; 29 hold a; 30 send a; 30 hold b`,
	"a stopped task gives its turn back": `
		0 send a; 0 day a; 30 send a; 31 stopped a -> down; 31 send b`,
	"an outage that nobody has looked at is forgotten": `
		0 send a; 0 day a; 100 send a -> up; 100 send b`,
}

var endings = map[string]error{
	"ok":      nil,
	"stopped": context.Canceled,
	"500":     &llm.Error{Class: llm.Transient, Status: 500},
	"503":     &llm.Error{Class: llm.Transient, Status: 503},
	"aborted": &llm.Error{Class: llm.Transient, Status: 200},
	"429":     &llm.Error{Class: llm.RateLimited, Status: 429, RetryAfter: 5 * time.Second},
	"day":     &llm.Error{Class: llm.RateLimited, Status: 429, RetryAfter: 24 * time.Hour},
}

func TestHealth(t *testing.T) {
	for name, scenario := range healthScenarios {
		t.Run(name, func(t *testing.T) {
			h, calls, tickets := new(health), map[string]*delivery{}, map[string]*ticket{}
			for step := range strings.FieldsFuncSeq(scenario, func(r rune) bool { return r == ';' || r == '\n' }) {
				words := strings.Fields(step)
				seconds, _ := strconv.Atoi(words[0])
				now, verb, call := time.Unix(int64(seconds), 0), words[1], words[2]
				h.at(now)
				switch verb {
				case "send", "hold":
					calls[call] = cmp.Or(calls[call], new(delivery))
					tickets[call] = &ticket{call: calls[call], sent: now, probe: call == "probe"}
					if h.begin(tickets[call]) != (verb == "send") {
						t.Fatalf("%s: it was otherwise", step)
					}
				case "begins":
					h.accepted(tickets[call])
				default:
					h.end(tickets[call], endings[verb], now, 10*time.Minute)
				}
				if got := stateOf(h.at(now), now); len(words) > 3 && got != words[4] {
					t.Fatalf("%s: it is %s", step, got)
				}
			}
		})
	}
}

func stateOf(s status, now time.Time) string {
	switch {
	case s.needsProbe():
		return "probe"
	case s.down():
		return "down"
	case !s.open(now):
		return "paused"
	}
	return "up"
}
