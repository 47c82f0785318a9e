package eval

import "math"

// z is the normal quantile of a two-sided 95% interval.
const z = 1.959964

// An Estimate is a mean with its 95% interval, in percent.
type Estimate struct {
	Value float64 `json:"value"`
	Low   float64 `json:"low"`
	High  float64 `json:"high"`
	N     int     `json:"n"` // the questions that it covers
}

// A sample sums one value for each question: a share from 0 to 1, or the difference of two.
// The figures of an empty one are nil.
type sample struct{ n, sum, squares float64 }

func (s *sample) add(value float64) {
	s.n, s.sum, s.squares = s.n+1, s.sum+value, s.squares+value*value
}

// percent is the mean.
func (s sample) percent() *float64 {
	if s.n == 0 {
		return nil
	}
	return new(percent(s.sum / s.n))
}

// percent rounds to one decimal, so that a threshold is compared with the figure shown.
func percent(share float64) float64 {
	if tenths := math.Round(1000 * share); tenths != 0 { // which may be minus zero
		return tenths / 10
	}
	return 0
}

// estimate has the interval centre ± margin, kept between floor and 1.
func (s sample) estimate(centre, margin, floor float64) *Estimate {
	if s.n == 0 {
		return nil
	}
	return &Estimate{*s.percent(), percent(max(centre-margin, floor)), percent(min(centre+margin, 1)), int(s.n)}
}

// wilson is Wilson's score interval, for values of 0 or 1.
func (s sample) wilson() *Estimate {
	n := s.n + z*z
	return s.estimate((s.sum+z*z/2)/n, z/n*math.Sqrt(s.sum*(s.n-s.sum)/s.n+z*z/4), 0)
}

// agrestiMin is Agresti and Min's interval for paired shares, for values of -1, 0 or 1. It adds
// half a question to each of the four outcomes, so it has a width even if no pair differs.
func (s sample) agrestiMin() *Estimate {
	n, differing := s.n+2, s.squares+1
	return s.estimate(s.sum/n, z/n*math.Sqrt(differing-s.sum*s.sum/n), -1)
}

// student is Student's t interval, for values between floor and 1.
func (s sample) student(floor float64) *Estimate {
	if s.n < 2 {
		return s.estimate(0, 1, floor)
	}
	variance := max(s.squares-s.sum*s.sum/s.n, 0) / (s.n - 1)
	return s.estimate(s.sum/s.n, tQuantile(s.n-1)*math.Sqrt(variance/s.n), floor)
}

// tQuantile is to Student's t as z is to the normal. Past a few degrees of freedom,
// its series is right to two decimals.
func tQuantile(df float64) float64 {
	if first := []float64{12.706, 4.303, 3.182, 2.776}; int(df) <= len(first) {
		return first[int(df)-1]
	}
	return z + (2.3723+(2.8225+2.5558/df)/df)/df
}
