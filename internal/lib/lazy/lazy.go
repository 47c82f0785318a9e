// Package lazy puts off work that would otherwise delay the start of every command.
package lazy

import (
	"regexp"
	"sync"
)

// Regexp compiles an expression on first use, and panics then if it is not valid. It is for those that take
// a millisecond or so: long ones, and ones with Unicode classes or large repeat counts.
func Regexp(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}
