package eval

import (
	"math"
	"testing"
)

func TestCompare(t *testing.T) {
	for _, c := range []struct {
		reply     string
		answers   []string
		match, f1 float64
	}{
		{"The Battle of Tarawa. [e12, e3]", []string{"Midway", "battle of tarawa"}, 1, 1},
		{"It was 1842", []string{"1842"}, 1, 0.5},
		{"18420", []string{"1842"}, 0, 0},
		{"1,200", []string{"1200"}, 1, 1},
		{"days five", []string{"five days"}, 0, 1},
		{"A", []string{"a"}, 1, 1},
		{"STRASSE", []string{"Straße"}, 1, 1},
		{"首都是北京市", []string{"北京"}, 1, 0.5},
		{"서울이다", []string{"서울"}, 1, 2.0 / 3},
		{"มีสี่คน", []string{"สี่"}, 1, 0.6},
		{"", []string{"?"}, 0, 0},
	} {
		if match, f1 := scoreReply(c.reply, c.answers); match != c.match || math.Abs(f1-c.f1) > 1e-9 {
			t.Errorf("%q against %q: match %v and F1 %v, want %v and %v", c.reply, c.answers, match, f1, c.match, c.f1)
		}
	}
}

func TestReadVerdict(t *testing.T) {
	for want, replies := range map[string][]string{
		verdictCorrect:    {"correct", "**Correct.**", "The answer is correct, since"},
		verdictWrong:      {"Wrong. The correct answer is Paris", "INCORRECT", "Verdict: wrong"},
		verdictUnreadable: {"", "yes", "not correct", "correct or wrong", "Correct answer: Paris", "correctly"},
	} {
		for _, reply := range replies {
			if got := readVerdict(reply); got != want {
				t.Errorf("%q is read as %s, want %s", reply, got, want)
			}
		}
	}
}
