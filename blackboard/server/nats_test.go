package server_test

import (
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

func withToken(url, token string) string { return strings.Replace(url, "://", "://"+token+"@", 1) }

func TestTheFolderIsPrivateAndTheServerOnLoopback(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new")
	s := start(t, server.Options{Dir: dir})
	if !strings.HasPrefix(s.URL(), "nats://127.0.0.1:") {
		t.Errorf("it listens on %s", s.URL())
	}
	for name, want := range map[string]os.FileMode{".": 0o700, "coordinator.json": 0o600, wire.TokenFile: 0o600, wire.BoardFile: 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		if check(t, err); info.Mode().Perm() != want && runtime.GOOS != "windows" {
			t.Errorf("%s has mode %s", name, info.Mode())
		}
	}
	check(t, s.Close())
	_, err := wire.ReadAddress(dir)
	wantError(t, err, wire.ErrNoAnswer, "")
}

func TestOnlyTheTokenLetsAClientIn(t *testing.T) {
	f := newFixture(t)
	address, err := wire.ReadAddress(f.dir)
	check(t, err)
	f.restart() // the token outlives it
	url := f.server.URL()
	_, err = connect(t, bb.Options{Server: withToken(url, address.Token)}).Seq(f.ctx)
	check(t, err)
	for _, url := range []string{url, withToken(url, "mistaken")} {
		_, err := connect(t, bb.Options{Server: url}).Seq(f.ctx)
		if wantError(t, err, nil, "refused the connection"); err != nil && strings.Contains(err.Error(), "mistaken") {
			t.Errorf("the token is in the message: %v", err)
		}
	}
}

func TestBadOptionsLeaveTheFolderFree(t *testing.T) {
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer busy.Close()
	taken, dir := busy.Addr().String(), t.TempDir()
	for want, o := range map[string]server.Options{
		taken:                    {Listen: taken},
		"give a host and a port": {Listen: "127.0.0.1"},
		"not both":               {Listen: taken, Server: "nats://" + taken},
		"too short":              {Lease: time.Millisecond},
		`space "a.b"`:            {Space: "a.b"},
	} {
		o.Dir = dir
		_, err := server.Start(t.Context(), o)
		wantError(t, err, nil, want)
	}
	start(t, server.Options{Dir: dir})
}

func TestSpacesShareAnOutsideServerAndNothingElse(t *testing.T) {
	ctx := bounded(t)
	outside, err := natsd.NewServer(&natsd.Options{
		Host: "127.0.0.1", Port: natsd.RANDOM_PORT, Authorization: "sesame", MaxPayload: 4096, NoSigs: true, NoLog: true,
	})
	check(t, err)
	outside.Start()
	t.Cleanup(func() { outside.Shutdown(); outside.WaitForShutdown() })
	url := withToken(outside.ClientURL(), "sesame")

	texts := map[string]string{"blue": strings.Repeat("blue ", 2000), "red": "red"}
	dirs := map[string]string{}
	for space, text := range texts {
		dirs[space] = t.TempDir()
		if s := start(t, server.Options{Dir: dirs[space], Server: url, Space: space}); s.URL() != outside.ClientURL() {
			t.Errorf("the URL is %s", s.URL())
		}
		_, err := connect(t, bb.Options{Server: url, Space: space}).Post(ctx, note(text))
		check(t, err)
	}
	for space, text := range texts {
		wantTexts(t, space, collect(t, connect(t, bb.Options{Dir: dirs[space]}).Entries(ctx, bb.Filter{})), text)
	}

	_, err = server.Start(t.Context(), server.Options{Dir: t.TempDir(), Server: url, Space: "red"})
	wantError(t, err, nil, "already serves space red")
	_, err = connect(t, bb.Options{Server: url, Space: "green", Patience: time.Nanosecond}).Seq(ctx)
	wantError(t, err, bb.ErrUnavailable, "no coordinator is connected")
}
