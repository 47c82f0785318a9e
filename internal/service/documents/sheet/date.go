package sheet

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

// A clock is the parts of a moment that a format shows. They are written in ISO form whatever
// the format's own order, since 05-06-24 is a different day in different countries.
type clock struct {
	date, day, time, seconds bool
	duration                 bool // hours go past 24
	decimals                 int  // of a second
}

// clockOf reads the symbols of a format. The clock is zero if the format is for numbers.
func clockOf(symbols string) (c clock) {
	whole, fraction, _ := strings.Cut(strings.ReplaceAll(symbols, "s].", "s."), "s.")
	if strings.ContainsAny(whole, "0#?") {
		return c
	}
	c.duration = strings.Contains(symbols, "[")
	c.seconds = strings.Contains(symbols, "s")
	c.time = c.seconds || c.duration || strings.Contains(symbols, "h")
	c.day = strings.Contains(symbols, "d") || strings.Contains(symbols, "aaa") // a weekday in East Asia
	c.date = c.day || strings.ContainsAny(symbols, "yegb") || !c.time && strings.Contains(symbols, "m")
	c.decimals = min(3, len(fraction)-len(strings.TrimLeft(fraction, "0")))
	return c
}

const (
	secondsADay = 24 * 60 * 60
	maxSerial   = 2_958_466 // the year 10000
)

// epoch is the day from which a workbook counts.
func epoch(from1904 bool) time.Time {
	if from1904 {
		return time.Date(1904, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	return time.Date(1899, 12, 30, 0, 0, 0, 0, time.UTC)
}

// print writes a count of days, unless it is beyond the calendar.
func (c clock) print(days float64, from1904 bool) (text string, ok bool) {
	if math.Abs(days) >= maxSerial {
		return "", false
	}
	if c.duration || !c.date && days < 0 {
		return c.printDuration(days), true
	}
	if !from1904 && days >= 1 && days < 60 { // Excel counts a 29 February 1900
		days++
	}
	t := time.UnixMilli(epoch(from1904).UnixMilli() + c.milliseconds(days)).UTC()
	var layout []string
	switch {
	case !c.date || c.time && days >= 0 && days < 1:
	case !c.day && !c.time && t.Day() == 1: // as a month is stored when it is typed
		layout = append(layout, "2006-01")
	default:
		layout = append(layout, time.DateOnly)
	}
	if c.time {
		layout = append(layout, "15:04"+c.secondsLayout())
	}
	return t.Format(strings.Join(layout, " ")), t.Year() > 0 && t.Year() < 10000
}

func (c clock) printDuration(days float64) string {
	sign, ms := "", c.milliseconds(math.Abs(days))
	if days < 0 {
		sign = "-"
	}
	return fmt.Sprintf("%s%d:%s", sign, ms/time.Hour.Milliseconds(), time.UnixMilli(ms).UTC().Format("04"+c.secondsLayout()))
}

// milliseconds rounds to the smallest part of a second that is shown.
func (c clock) milliseconds(days float64) int64 {
	return int64(math.Round(days*secondsADay*math.Pow10(c.decimals)) * math.Pow10(3-c.decimals))
}

func (c clock) secondsLayout() string {
	if !c.seconds {
		return ""
	}
	return strings.TrimSuffix(":05."+strings.Repeat("0", c.decimals), ".")
}

// printISODate shows a date that is stored as text, as strict workbooks store them.
func (p *numberPrinter) printISODate(stored string, f numberFormat) string {
	for _, layout := range []string{"2006-01-02T15:04:05", time.DateOnly, time.TimeOnly} {
		t, err := time.Parse(layout, strings.TrimSuffix(stored, "Z"))
		if err != nil || len(f) == 0 || f[0].clock == (clock{}) {
			continue
		}
		start := epoch(p.from1904)
		if layout == time.TimeOnly {
			start = t.Truncate(24 * time.Hour)
		}
		days := float64(t.UnixMilli()-start.UnixMilli()) / 1000 / secondsADay
		text, _ := p.print(strconv.FormatFloat(days, 'f', -1, 64), f)
		return text
	}
	return stored
}
