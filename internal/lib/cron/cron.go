// Package cron finds the times of a cron expression in a time zone.
//
// The library parses, and finds the next reading of a clock that never changes. In a zone it would
// skip or repeat a time when the clocks change, so this package turns readings into moments itself.
package cron

import (
	"errors"
	"fmt"
	"strings"
	"time"
	_ "time/tzdata" // for machines and containers with no zone files

	"github.com/robfig/cron/v3"
)

// A Schedule is a cron expression in a zone.
type Schedule struct {
	spec *cron.SpecSchedule
	zone *time.Location
}

// Zone returns the zone of that name, or UTC for none.
func Zone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil || name == "Local" { // that would differ between the machines of a cluster
		return nil, fmt.Errorf("%.60q is not a time zone; give a name such as Asia/Seoul, America/New_York or UTC", name)
	}
	return zone, nil
}

// Parse reads five fields, or a word such as @daily. It refuses an expression that never fires.
func Parse(expr string, zone *time.Location) (Schedule, error) {
	if strings.Contains(expr, "TZ=") {
		return Schedule{}, errors.New(`give the time zone as "zone", and not in the expression`)
	}
	parsed, err := cron.ParseStandard(expr)
	spec, isSpec := parsed.(*cron.SpecSchedule)
	if err == nil && !isSpec {
		err = errors.New("@every names no time of day")
	}
	if err != nil {
		return Schedule{}, fmt.Errorf(`%.200w; write minute, hour, day of the month, month and day of the week (Sunday is 0), as in "0 9 * * 1-5"`, err)
	}
	if spec.Next(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC)).IsZero() {
		return Schedule{}, fmt.Errorf("%.60q never fires, since no date matches it", expr)
	}
	return Schedule{spec, zone}, nil
}

// Next returns the first firing after a moment, in UTC. A time that the clocks skip fires when they
// jump. One that they repeat fires the first time, unless the expression matches every hour.
func (s Schedule) Next(after time.Time) time.Time {
	reading, next := s.reading(after), after
	for !next.After(after) {
		reading = s.nextReading(reading)
		next = s.moment(reading)
	}
	if allHours := uint64(1<<24 - 1); s.spec.Hour&allHours == allHours {
		for t := after.Truncate(time.Minute).Add(time.Minute); t.Before(next) && t.Sub(after) <= 2*time.Hour; t = t.Add(time.Minute) {
			if r := s.reading(t); s.spec.Next(r.Add(-time.Second)).Equal(r) {
				return t.UTC()
			}
		}
	}
	return next
}

// reading is what the zone's clocks show at t, as a time in UTC.
func (s Schedule) reading(t time.Time) time.Time { return t.UTC().Add(s.offset(t)) }

func (s Schedule) offset(t time.Time) time.Duration {
	_, seconds := t.In(s.zone).Zone()
	return time.Duration(seconds) * time.Second
}

func (s Schedule) nextReading(after time.Time) time.Time {
	if next := s.spec.Next(after); !next.IsZero() {
		return next
	}
	return s.spec.Next(after.AddDate(4, 0, 0)) // the library looks five years ahead, and leap days can be eight apart
}

// moment is when the zone's clocks first show a reading or a later one.
func (s Schedule) moment(reading time.Time) time.Time {
	const day = 24 * time.Hour
	t := reading.Add(-max(s.offset(reading.Add(-day)), s.offset(reading.Add(day))))
	for s.reading(t).Before(reading) {
		t = t.Add(time.Minute)
	}
	return t
}
