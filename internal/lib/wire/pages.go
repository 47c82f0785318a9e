package wire

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"
)

// An answer that is large, or slow to make, is not sent in reply to its request. The coordinator keeps it and
// replies with its name, and the client fetches it in pages. So an answer that was read at one moment can have
// any size, is made only once, and holds up no lease's renewal while it travels.
//
// The reply to a request for a page is a line with the size of the whole answer, and then the page.
const (
	// nextPage asks for the page at a [Cursor].
	nextPage Op = "page"
	// dropAnswer says that the client has all of a kept answer, or no longer wants it.
	dropAnswer Op = "drop"
	// keptPrefix starts the reply that names a kept answer. No JSON starts so.
	keptPrefix = "kept "
	// notReady and notKept stand in the place of the size.
	notReady, notKept = 0, -1

	pageBytes = 8 << 20
	// keptFor is how long a client may pause between pages.
	keptFor = time.Minute
	// pageTries is how often a client asks for one page, before it asks for the whole answer again.
	pageTries = 3
)

// replyWithin is how long a reply waits for a slow answer. A try that ends sooner is followed by a longer one: see [Op.resendAfter].
var replyWithin = 2 * time.Second

// mayBeSlow reports whether the work of a request grows with a gather, and so has no time limit. A lease may wait
// behind such a write, and if its client gave up, nobody would work the task until the lease ran out.
func (op Op) mayBeSlow() bool {
	switch op, _ = op.Limited(); op {
	case Material, MaterialAt, Inbox, AskInputs, Sources, Stale, StaleSources, Compare, Lease, Finish:
		return true
	}
	return false
}

// keptAnswers are those that clients have yet to fetch.
type keptAnswers struct {
	byName sync.Map // of *keptAnswer
}

type keptAnswer struct {
	ready chan struct{}
	body  []byte      // set once ready is closed
	idle  *time.Timer // drops the answer
}

// serve calls answer, and replies with the result or with the name under which that is kept.
func (k *keptAnswers) serve(op Op, answer func() []byte, reply func([]byte)) {
	a := &keptAnswer{ready: make(chan struct{})}
	keep := func() {
		name := rand.Text() // which only this client learns
		a.idle = time.AfterFunc(keptFor, func() { k.byName.Delete(name) })
		k.byName.Store(name, a)
		reply([]byte(keptPrefix + name))
	}
	var slow *time.Timer
	if op.mayBeSlow() {
		slow = time.AfterFunc(replyWithin, keep)
	}
	a.body = answer()
	close(a.ready)
	switch {
	case slow != nil && !slow.Stop(): // it is kept already
	case len(a.body) > pageBytes:
		keep()
	case a.body != nil:
		reply(a.body)
	}
}

// drop carries out [dropAnswer], which gets no reply. Until then even the last page may be lost, and asked for again.
func (k *keptAnswers) drop(name []byte) {
	if found, kept := k.byName.LoadAndDelete(string(name)); kept {
		found.(*keptAnswer).idle.Stop()
	}
}

// page answers [nextPage].
func (k *keptAnswers) page(request []byte) []byte {
	var at Cursor
	_ = json.Unmarshal(request, &at) // a bad request names no answer
	found, _ := k.byName.Load(at.ID)
	a, kept := found.(*keptAnswer)
	if !kept {
		return fmt.Appendln(nil, notKept)
	}
	a.idle.Reset(keptFor)
	select {
	case <-a.ready:
	case <-time.After(replyWithin):
	}
	select {
	case <-a.ready:
	default:
		return fmt.Appendln(nil, notReady)
	}
	rest := a.body[min(at.Offset, uint64(len(a.body))):]
	if len(rest) == 0 { // as when the handler gave no answer
		return fmt.Appendln(nil, notKept)
	}
	return append(fmt.Appendln(nil, len(a.body)), rest[:min(len(rest), pageBytes)]...)
}

var errNotKept = errors.New("the answer was cut off between two of its pages")

// ask sends a request once, and returns its whole answer. The timeout holds for each reply.
func (s *session) ask(ctx context.Context, op Op, id string, body []byte, timeout time.Duration) ([]byte, error) {
	reply, err := s.request(ctx, op, id, body, timeout)
	name, kept := bytes.CutPrefix(reply, []byte(keptPrefix))
	if !kept {
		return reply, err
	}
	defer func() { _ = s.conn.Publish(requestSubject(s.address.Space, dropAnswer), name) }() // or it goes after keptFor
	var answer []byte
	for {
		size, page, err := s.page(ctx, Cursor{string(name), uint64(len(answer))}, max(timeout, nextPage.resendAfter()))
		switch {
		case err != nil:
			return nil, err
		case size == notReady:
			continue
		case answer == nil:
			answer = make([]byte, 0, size)
		}
		if answer = append(answer, page...); len(answer) >= size {
			return answer, nil
		}
	}
}

// page returns the size of a kept answer, and the page of it that starts at a cursor.
func (s *session) page(ctx context.Context, at Cursor, timeout time.Duration) (size int, page []byte, _ error) {
	request, _ := json.Marshal(at) // a string and a number
	reply, err := s.request(ctx, nextPage, "", request, timeout)
	for try := 1; try < pageTries && errors.Is(err, errTimeout); try++ {
		reply, err = s.request(ctx, nextPage, "", request, timeout)
	}
	if err != nil {
		return 0, nil, err
	}
	line, page, _ := bytes.Cut(reply, []byte("\n"))
	if size, err = strconv.Atoi(string(line)); err != nil || size < 0 {
		return 0, nil, errNotKept
	}
	return size, page, nil
}
