package wire

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve answers with handle on a NATS server of its own.
func serve(t *testing.T, handle Handler) (Address, *natsd.Server) {
	return serveMessagesOf(t, 2048, handle)
}

func serveMessagesOf(t *testing.T, maxPayload int32, handle Handler) (Address, *natsd.Server) {
	s, err := natsd.NewServer(&natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, MaxPayload: maxPayload, NoSigs: true, NoLog: true})
	check(t, err)
	s.Start()
	t.Cleanup(s.Shutdown)
	address := Address{URL: s.ClientURL(), Space: DefaultSpace}
	conn, err := address.Dial(nats.NoReconnect())
	check(t, err)
	t.Cleanup(conn.Close)
	stop, err := Serve(conn, address.Space, handle)
	check(t, err)
	t.Cleanup(stop)
	return address, s
}

func bounded(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func TestBodiesOfAnySizeTravelSideBySide(t *testing.T) {
	address, _ := serve(t, func(_ Op, _ string, body []byte) []byte { return body })
	link := NewLink(func() (Address, error) { return address, nil }, time.Minute)
	defer link.Close()
	const part = 2048 - headerBytes
	ctx := bounded(t)
	var all sync.WaitGroup
	for i, size := range []int{2, part - 1, part, part + 1, 2 * part, 50*part + 1} {
		all.Go(func() {
			text := strings.Repeat(string(rune('a'+i)), size-len(`""`))
			if answer, err := link.Request(ctx, Post, text); err != nil || string(answer) != `"`+text+`"` {
				t.Errorf("%d bytes came back as %d: %v", size, len(answer), err)
			}
		})
	}
	all.Wait()
}

func TestAnUnansweredRequestGoesToTheNextCoordinatorUnderTheSameID(t *testing.T) {
	ids := make(chan string, 2)
	first, dying := serve(t, func(_ Op, id string, _ []byte) []byte { ids <- id; return nil })
	second, _ := serve(t, func(_ Op, id string, _ []byte) []byte { return []byte(id) })
	addresses := []Address{first, second}
	link := NewLink(func() (Address, error) {
		next := addresses[0]
		addresses = addresses[len(addresses)-1:]
		return next, nil
	}, time.Minute)
	defer link.Close()
	go func() {
		ids <- <-ids
		dying.Shutdown()
	}()
	answer, err := link.Request(bounded(t), Post, nil)
	check(t, err)
	if id := <-ids; id == "" || id != string(answer) {
		t.Errorf("sent as %q, and again as %q", id, answer)
	}
}

func TestABodyThatLostAPartIsDropped(t *testing.T) {
	parts := assembler{}
	var bodies []string
	for _, part := range []string{"1/3", "3/3", "2/2", "1/3", "1/2", "2/2"} {
		if body, whole := parts.add("inbox", &nats.Msg{Header: nats.Header{partHeader: {part}}, Data: []byte(part + " ")}); whole {
			bodies = append(bodies, string(body))
		}
	}
	if !slices.Equal(bodies, []string{"1/2 2/2 "}) || len(parts) != 0 {
		t.Errorf("got %q, with %d left over", bodies, len(parts))
	}
}

func TestAnAddressPrintsWithoutSecrets(t *testing.T) {
	for url, want := range map[string]string{
		"nats://host:4222":              "nats://host:4222",
		"token@host":                    "host",
		"tls://u:p@ss@a,nats://token@b": "tls://a,nats://b",
	} {
		if got := (Address{URL: url, Token: "secret"}).String(); got != want {
			t.Errorf("%s prints as %s", url, got)
		}
	}
}

func TestTheLastAnswersOfAConnectionAreHeard(t *testing.T) {
	s := &session{closed: make(chan struct{}), waiting: map[string]chan []byte{}}
	inbox, ended := make(chan *nats.Msg, 100), make(chan struct{})
	for i := range cap(inbox) {
		subject := strconv.Itoa(i)
		s.waiting[subject] = make(chan []byte, 1)
		inbox <- &nats.Msg{Subject: subject, Data: []byte(subject)}
	}
	close(ended)
	s.receive(inbox, ended)
	for subject, answer := range s.waiting {
		if body, err := s.await(t.Context(), answer, nil, time.Minute); string(body) != subject {
			t.Errorf("answer %s is %q: %v", subject, body, err)
		}
	}
}
