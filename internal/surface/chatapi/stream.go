package chatapi

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/plainjson"
	"github.com/chilpan/chilpan/internal/service/runs"
)

// stream sends what await returns as server-sent events. The text comes in one piece, since a
// model's words may yet be rejected while it writes them. Until then comments keep the connection open.
func (a API) stream(w http.ResponseWriter, run bb.Run, withUsage bool, await func() (reply, *apiError)) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx holds the comments back
	// A write fails only if the client has gone, which ends await too.
	send := func(event any) {
		data, _ := plainjson.Marshal(event) // it is plain fields and stored JSON
		fmt.Fprintf(w, "data: %s\n\n", data)
	}
	chunk := func(choices ...choice) completion { return completionOf(run, "chat.completion.chunk", choices...) }
	send(chunk(choice{Delta: &words{"assistant", new("")}}))

	var (
		r       reply
		failure *apiError
		done    = make(chan struct{})
	)
	go func() {
		defer close(done)
		r, failure = await()
	}()
	keepAlive(w, cmp.Or(a.Patience, runs.DefaultPatience), done)
	if failure != nil {
		send(failure.body()) // with no [DONE], so that a client which skips it still sees that the reply broke off
		return
	}
	send(chunk(choice{Delta: &words{Content: &r.text}}))
	last := chunk(choice{Delta: &words{}, Finish: &r.finish})
	last.Turn = r.turn
	send(last)
	if withUsage {
		total := chunk()
		total.Usage = &r.usage
		send(total)
	}
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func keepAlive(w http.ResponseWriter, every time.Duration, until <-chan struct{}) {
	for ticks := time.Tick(every); ; {
		_ = http.NewResponseController(w).Flush()
		select {
		case <-until:
			return
		case <-ticks:
			fmt.Fprint(w, ": working\n\n")
		}
	}
}
