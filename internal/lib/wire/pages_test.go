package wire

import (
	"bytes"
	"encoding/json"
	"errors"
	"math/rand/v2"
	"strings"
	"testing"
	"time"
)

// serveWhole is serve with messages of the usual size.
func serveWhole(t *testing.T, handle Handler) *Link {
	address, _ := serveMessagesOf(t, 1<<20, handle)
	link := NewLink(func() (Address, error) { return address, nil }, time.Minute)
	t.Cleanup(link.Close)
	return link
}

func TestAnAnswerOfAnySizeArrivesWhole(t *testing.T) {
	data := make([]byte, MaxBody+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	link := serveWhole(t, func(_ Op, _ string, body []byte) []byte {
		var size int
		_ = json.Unmarshal(body, &size)
		return data[:size]
	})
	for _, size := range []int{pageBytes, pageBytes + 1, 2 * pageBytes, MaxBody + 1} {
		if answer, err := link.Request(bounded(t), Entry, size); err != nil || !bytes.Equal(answer, data[:size]) {
			t.Errorf("%d bytes came as %d: %v", size, len(answer), err)
		}
	}
}

func TestASlowAnswerIsWaitedForAndMadeOnce(t *testing.T) {
	defer func(was time.Duration) { replyWithin = was }(replyWithin)
	replyWithin = time.Millisecond
	for want, answer := range map[string][]byte{"2\n{}": []byte("{}"), "-1\n": nil} {
		var kept keptAnswers
		named, release, done := make(chan []byte), make(chan struct{}), make(chan struct{})
		go func() {
			defer close(done)
			kept.serve(Material, func() []byte { <-release; return answer }, func(reply []byte) { named <- reply })
		}()
		name := strings.TrimPrefix(string(<-named), keptPrefix)
		at, err := json.Marshal(Cursor{ID: name})
		check(t, err)
		early := string(kept.page(at))
		close(release)
		<-done // which it would not be if it replied again
		if page, again := string(kept.page(at)), string(kept.page(at)); early != "0\n" || page != want || again != want {
			t.Errorf("the page was %q, then %q, and then %q", early, page, again)
		}
		if kept.drop([]byte(name)); string(kept.page(at)) != "-1\n" {
			t.Error("the answer outlasted its client")
		}
	}
}

func TestALeaseThatOutlastsTheClientsPatienceReachesIt(t *testing.T) {
	defer func(was time.Duration) { replyWithin = was }(replyWithin)
	replyWithin = time.Millisecond
	address, _ := serveMessagesOf(t, 1<<20, func(op Op, _ string, _ []byte) []byte {
		time.Sleep(4 * op.resendAfter()) // the first try and the second
		return []byte("{}")
	})
	link := NewLink(func() (Address, error) { return address, nil }, time.Millisecond)
	defer link.Close()
	if answer, err := link.Request(bounded(t), Lease, nil); string(answer) != "{}" {
		t.Errorf("got %q: %v", answer, err)
	}
}

func TestANewCoordinatorHasNoPageOfAnOldAnswer(t *testing.T) {
	s, err := serveWhole(t, nil).connect(false)
	check(t, err)
	if _, page, err := s.page(bounded(t), Cursor{"old", pageBytes}, time.Minute); !errors.Is(err, errNotKept) {
		t.Errorf("got %q: %v", page, err)
	}
}
