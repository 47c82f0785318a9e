package eval

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm"
)

func TestARequestsOwnFaultIsNoOutage(t *testing.T) {
	for _, c := range []struct {
		class  llm.Class
		reason string
		want   bool
	}{
		{llm.Fatal, "rejected the request (HTTP 400)", false},
		{llm.NoTools, "takes no tools (HTTP 400)", false},
		{llm.Overflow, "too long (HTTP 400)", false},
		{llm.Unsupported, "refused a parameter", false},
		{llm.CutOff, "cut off", false},
		{llm.Fatal, "needs a key (HTTP 401)", true},
		{llm.Transient, "failed (HTTP 503)", true},
		{llm.Unreachable, "no connection", true},
	} {
		var r bb.Receipt
		r.Failure, r.Reason = string(c.class), c.reason
		if got := outage(bb.Run{State: bb.RunFailed}, []bb.Receipt{r}); (got != "") != c.want {
			t.Errorf("%s, %s: the outage is %q", c.class, c.reason, got)
		}
	}
}
