package contract

import (
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxBacktracking is how long one value may keep a schema's backtracking patterns
// busy, all together. The coordinator's other writes wait that long, and the match
// that passes the limit may take as long again, and a little more, to stop.
const maxBacktracking = 250 * time.Millisecond

// patterns compiles the patterns of one schema, and times those that backtrack.
type patterns struct {
	validating sync.Mutex
	spent      time.Duration // on the value being validated
}

// compile prefers Go's engine, which takes linear time. What that cannot read, such
// as lookaround and backreferences, is read as JavaScript would.
func (p *patterns) compile(pattern string) (jsonschema.Regexp, error) {
	if re, err := regexp.Compile(pattern); err == nil {
		return re, nil
	}
	re, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode|regexp2.RE2) // RE2 adds Python's (?P<name>)
	if err != nil {
		return nil, err
	}
	re.MatchTimeout = maxBacktracking
	return backtracking{re, p}, nil
}

// Validate does nothing. It lets p travel with its schema, as an extension.
func (*patterns) Validate(*jsonschema.ValidatorContext, any) {}

type backtracking struct {
	*regexp2.Regexp
	all *patterns
}

// A slowPattern is the panic by which a match that ran out of time leaves the
// validator. To answer "no match" would let the value pass under "not".
type slowPattern string

func (b backtracking) MatchString(text string) bool {
	// regexp2's clock stands still when idle, so its first timeout may come early.
	for b.all.spent < maxBacktracking {
		start := time.Now()
		matched, err := b.Regexp.MatchString(text)
		if b.all.spent += time.Since(start); err == nil {
			return matched
		}
	}
	panic(slowPattern(b.String()))
}

// validate is [jsonschema.Schema.Validate] in bounded time, for a schema from [Compile].
func validate(name string, value any, schema *jsonschema.Schema) (err error) {
	p := schema.Extensions[len(schema.Extensions)-1].(*patterns)
	p.validating.Lock()
	defer p.validating.Unlock()
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case slowPattern:
			err = fmt.Errorf("%s took too long to check against the pattern %.*s; shorten the value, or simplify the pattern", name, maxFlawLength, cause)
		default:
			panic(cause)
		}
	}()
	p.spent = 0
	return schema.Validate(value)
}
