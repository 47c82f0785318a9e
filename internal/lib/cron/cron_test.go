package cron

import (
	"strings"
	"testing"
	"time"
)

func TestNext(t *testing.T) {
	for _, c := range []struct{ name, expr, zone, from, want string }{
		{"weekdays", "0 9 * * 1-5", "Asia/Seoul", "2030-01-03T09:00:00+09:00", "2030-01-04T09:00:00+09:00 2030-01-07T09:00:00+09:00"},
		{"a word", "@monthly", "", "2030-01-31T23:59:59.9Z", "2030-02-01T00:00:00Z 2030-03-01T00:00:00Z"},
		{"skipped", "30 2 * * *", "America/New_York", "2030-03-09T12:00:00-05:00", "2030-03-10T03:00:00-04:00 2030-03-11T02:30:00-04:00"},
		{"several skipped", "0,30 2,3 * * *", "Europe/Berlin", "2030-03-31T00:00:00+01:00", "2030-03-31T03:00:00+02:00 2030-03-31T03:30:00+02:00"},
		{"repeated", "30 1 * * *", "America/New_York", "2030-11-02T12:00:00-04:00", "2030-11-03T01:30:00-04:00 2030-11-04T01:30:00-05:00"},
		{"within the repeat", "30 2 * * *", "Europe/Berlin", "2030-10-27T02:10:00+01:00", "2030-10-28T02:30:00+01:00"},
		{"hourly through a repeat", "0 * * * *", "America/New_York", "2030-11-03T00:30:00-04:00", "2030-11-03T01:00:00-04:00 2030-11-03T01:00:00-05:00 2030-11-03T02:00:00-05:00"},
		{"midnight skipped", "0 0 * * *", "America/Sao_Paulo", "2018-11-03T12:00:00-03:00", "2018-11-04T01:00:00-02:00 2018-11-05T00:00:00-02:00"},
		{"half an hour skipped", "15 2 * * *", "Australia/Lord_Howe", "2030-10-05T12:00:00+10:30", "2030-10-06T02:30:00+11:00 2030-10-07T02:15:00+11:00"},
		{"a day skipped", "0 9 * * *", "Pacific/Apia", "2011-12-29T12:00:00-10:00", "2011-12-31T00:00:00+14:00 2011-12-31T09:00:00+14:00"},
		{"leap days", "0 0 29 2 *", "UTC", "2093-01-01T00:00:00Z", "2096-02-29T00:00:00Z 2104-02-29T00:00:00Z"},
	} {
		zone, err := Zone(c.zone)
		if err != nil {
			t.Fatal(err)
		}
		s, err := Parse(c.expr, zone)
		if err != nil {
			t.Fatal(err)
		}
		at, _ := time.Parse(time.RFC3339, c.from)
		for want := range strings.FieldsSeq(c.want) {
			if at = s.Next(at); at.In(zone).Format(time.RFC3339) != want {
				t.Errorf("%s: got %s, want %s", c.name, at.In(zone), want)
			}
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, expr := range []string{"", "* * * *", "* * * * * *", "60 * * * *", "*/0 * * * *", "0 0 30 2 *", ", * * * *", "0 , * * *", "@every 1h", "@often", "TZ=UTC", "CRON_TZ=UTC * * * * *"} {
		if _, err := Parse(expr, time.UTC); err == nil {
			t.Errorf("%q was accepted", expr)
		}
	}
}
