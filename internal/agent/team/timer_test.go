package team

import (
	"strings"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestTimersLoad(t *testing.T) {
	clearModelEnv(t)
	team := parseTeam(t, teamWith(`timers:
  nudge: {after: 24h, since: answer, unless: goal, post: {kind: silence, text: No word since.}}
  daily: {cron: "0 9 * * 1-5", zone: Asia/Seoul, post: {kind: goal, text: Sum up yesterday.}}
  close: {after: 3d, since: silence, unless: [goal, closed], post: {kind: closed, data: {by: timer}}}`))
	WantSame(t, []bb.Timer{
		{Name: "nudge", After: 24 * time.Hour, Since: []string{"answer"}, Unless: []string{"goal"}, Post: bb.TimerPost{Kind: "silence", Text: "No word since."}},
		{Name: "daily", Cron: "0 9 * * 1-5", Zone: "Asia/Seoul", Post: bb.TimerPost{Kind: "goal", Text: "Sum up yesterday."}},
		{Name: "close", After: 72 * time.Hour, Since: []string{"silence"}, Unless: []string{"goal", "closed"}, Post: bb.TimerPost{Kind: "closed", Data: []byte(`{"by":"timer"}`)}},
	}, team.Rules().Timers)
}

func TestTimerMistakesAreLocated(t *testing.T) {
	clearModelEnv(t)
	const post = ", post: {kind: goal, text: Go.}"
	for timer, want := range map[string]string{
		"since: answer" + post:                  `8:3: timers.t needs either "after" or "cron"`,
		"after: 1h" + post:                      `8:3: timers.t has "after" but no "since"; name the kind of entry that starts the wait`,
		"after: 1h, since: a, zone: UTC" + post: `8:28: timers.t has "zone" but no "cron"`,
		"cron: '@daily', unless: goal" + post:   `8:23: timers.t has "unless", which only a timer with "after" can have`,
		"cron: 0 0 30 2 *" + post:               `8:13: timers.t.cron: "0 0 30 2 *" never fires, since no date matches it`,
		"cron: '@daily', zone: Seoul" + post:    `8:29: timers.t.zone: "Seoul" is not a time zone; give a name such as Asia/Seoul, America/New_York or UTC`,
		"cron: '@daily', post: {kind: goal}":    `8:29: timers.t.post: the goal is empty; an entry needs a text or data`,
		"cron: 0 9 * *" + post:                  `8:13: timers.t.cron: expected exactly 5 fields, found 4: [0 9 * *]; write minute, hour, day of the month, month and day of the week (Sunday is 0), as in "0 9 * * 1-5"`,
		"cron: '@daily', post: {kind: goal, text: " + strings.Repeat("x", 20_000) + "}": `8:29: timers.t.post: its entry holds 20000 bytes, and the limit is 16384; put long instructions in the role that it wakes`,
	} {
		_, err := Parse("team.yaml", []byte(teamWith("timers:\n  t: {"+timer+"}")))
		wantInvalid(t, err, "team.yaml:"+want)
	}
}
