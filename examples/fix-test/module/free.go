// Package calendar finds free time between meetings.
package calendar

// A Span is the time from the hour Start up to the hour End.
type Span struct{ Start, End int }

// Free returns the parts of the day that no meeting covers, in order.
// The meetings must lie within the day.
func Free(day Span, meetings []Span) []Span {
	var free []Span
	from := day.Start
	for _, busy := range merge(meetings) {
		if from < busy.Start {
			free = append(free, Span{from, busy.Start})
		}
		from = busy.End
	}
	if from < day.End {
		free = append(free, Span{from, day.End})
	}
	return free
}
