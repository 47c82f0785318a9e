package timing

import (
	"errors"
	"math"
	"strings"
	"time"
)

// ParseDuration is [time.ParseDuration] that also takes a number of days, such as 30d. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	days, ok := strings.CutSuffix(text, "d")
	if !ok || strings.Trim(days, "0123456789.") != "" {
		return time.ParseDuration(text)
	}
	hours, err := time.ParseDuration(days + "h")
	if err != nil || hours > math.MaxInt64/24 {
		return 0, errors.New("it is no number of days, or too many")
	}
	return 24 * hours, nil
}
