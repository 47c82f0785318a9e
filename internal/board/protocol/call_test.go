package protocol_test

import (
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

func TestATotalHasEveryTokenThatWasCharged(t *testing.T) {
	var total bb.Usage
	for range 2 {
		protocol.AddUsage(&total, bb.Usage{Calls: 1, PromptTokens: 2, CompletionTokens: 3, Unreported: 400, Cost: 0.5})
	}
	if total.Tokens() != 810 || total.Calls != 2 || total.Cost != 1 {
		t.Errorf("got %+v", total)
	}
}
