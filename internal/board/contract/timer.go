package contract

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/cron"
)

const (
	// MaxTimers bounds the timers of one team, since each entry is held against all of them.
	MaxTimers = 100
	// maxTimerPostBytes bounds what one tick writes, which may be many firings.
	maxTimerPostBytes = 16 << 10
)

// TimerEntry returns what a timer posts, short of where and when.
func TimerEntry(t bb.Timer) bb.Entry {
	return bb.Entry{Kind: t.Post.Kind, Text: t.Post.Text, Data: t.Post.Data, Author: bb.TimerPrefix + t.Name}
}

// CheckTimerPost reports why a timer's entry could not be posted to a team's board.
func CheckTimerPost(r bb.Rules, t bb.Timer) error {
	e := TimerEntry(t)
	if size := len(e.Text) + len(e.Data); size > maxTimerPostBytes {
		return fmt.Errorf("its entry holds %d bytes, and the limit is %d; put long instructions in the role that it wakes", size, maxTimerPostBytes)
	}
	if WokenBy(r, e.Kind) {
		return cmp.Or(e.Validate(), CheckStart(r, e))
	}
	return cmp.Or(e.Validate(), CheckPost(e))
}

func checkTimers(r bb.Rules) error {
	if len(r.Timers) > MaxTimers {
		return bb.ErrInvalid.With("team %s has %d timers, and the limit is %d", r.Team, len(r.Timers), MaxTimers)
	}
	for i, t := range r.Timers {
		if err := bb.CheckName("timer", t.Name); err != nil {
			return err
		}
		if slices.ContainsFunc(r.Timers[:i], func(other bb.Timer) bool { return other.Name == t.Name }) {
			return bb.ErrInvalid.With("team %s has two timers named %s", r.Team, t.Name)
		}
		if err := cmp.Or(checkTimerTrigger(t), CheckTimerPost(r, t)); err != nil {
			return bb.ErrInvalid.With("timer %s: %v", t.Name, err)
		}
	}
	return nil
}

func checkTimerTrigger(t bb.Timer) error {
	kinds := slices.Concat(t.Since, t.Unless)
	for _, kind := range kinds {
		if err := bb.CheckName("kind", kind); err != nil {
			return err
		}
	}
	switch {
	case t.After > 0 && len(t.Since) > 0 && t.Cron == "" && t.Zone == "":
		return nil
	case t.After != 0 || len(kinds) > 0 || t.Cron == "":
		return errors.New(`it needs either "after", above zero, with "since" and any "unless"; or "cron" with any "zone"`)
	}
	zone, err := cron.Zone(t.Zone)
	if err == nil {
		_, err = cron.Parse(t.Cron, zone)
	}
	return err
}
