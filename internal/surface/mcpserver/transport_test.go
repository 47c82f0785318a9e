package mcpserver

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"
)

func TestAStrayLineDoesNotEndTheSession(t *testing.T) {
	core, logs := observer.New(zap.WarnLevel)
	s := must(New(t.Context(), newBoard(t), Options{Board: "shared", Budget: minBudget, Hold: time.Hour, Logger: zap.New(core)}))
	defer s.Close()
	in, requests := io.Pipe()
	replies, out := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- s.serveStreams(in, out) }()

	strays := []string{"Welcome!", `{"jsonrpc":"2.0","id":`, "{}", "[]", "[1]", "null", `{"jsonrpc":"2.0","id":9,"method":"ping"} x`}
	lines := bufio.NewReader(replies)
	for id, stray := range strays {
		must(fmt.Fprintf(requests, "%s\n\n\uFEFF"+`{"jsonrpc":"2.0","id":%d,"method":"ping"}`+" \r\n", stray, id))
		if reply, err := lines.ReadString('\n'); !strings.Contains(reply, fmt.Sprintf(`"id":%d,"result"`, id)) {
			t.Fatalf("after %s, the reply is %q, %v", stray, reply, err)
		}
	}
	_ = requests.Close()
	if err := <-ended; err != nil || logs.Len() != len(strays) {
		t.Errorf("it ended with %v and %d warnings, want none and %d", err, logs.Len(), len(strays))
	}
}
