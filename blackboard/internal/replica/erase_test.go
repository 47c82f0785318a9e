//go:build unix

package replica_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/s2"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

// holding returns the files beneath the folders that have the text. A random text passes through S2 whole.
func holding(t testing.TB, text string, dirs ...string) (paths []string) {
	for _, dir := range dirs {
		must(t, filepath.WalkDir(dir, func(path string, file fs.DirEntry, err error) error {
			var data []byte
			if err == nil && !file.IsDir() {
				data, err = os.ReadFile(path)
			}
			if errors.Is(err, fs.ErrNotExist) { // it was renamed, perhaps with the text
				paths, err = append(paths, path), nil
			}
			if bytes.Contains(data, []byte(text)) {
				paths = append(paths, path)
			}
			return err
		}))
	}
	return paths
}

// leaveIndex stands in for a search index that the folder's coordinator stored earlier. A real one has the text as hashes.
func leaveIndex(t *testing.T, dir, text string) {
	folder := filepath.Join(dir, "search-index", "board")
	must(t, os.MkdirAll(folder, 0o700))
	must(t, os.WriteFile(filepath.Join(folder, "old.segment"), []byte(text), 0o600))
}

func erased(t *testing.T, s *space) {
	s.start(t.TempDir())
	s.post("first")
	standby, down := s.start(t.TempDir()), s.start(t.TempDir())
	secret, scope := rand.Text(), rand.Text()
	e, err := s.Post(t.Context(), bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Scope: scope, Key: "k", Text: secret}})
	must(t, err)
	for _, dir := range append([]string{standby.dir, down.dir}, s.stores...) {
		eventually(t, "a copy in "+dir, func() bool { return holding(t, secret, dir) != nil })
	}
	down.kill()
	must(t, os.WriteFile(filepath.Join(down.dir, "snapshot.tmp"), []byte(secret), 0o600))
	leaveIndex(t, down.dir, secret)
	leaveIndex(t, standby.dir, secret)

	// The leader falls once the entry is off the board, so the next one has to purge the log.
	leader, began := s.leader(), time.Now()
	result := make(chan bb.Erased)
	go func() {
		report, err := s.client(s.url()).Erase(t.Context(), bb.Erasure{Board: "b", Scope: scope})
		if err != nil {
			t.Error(err)
		}
		result <- report
	}()
	eventually(t, "the entry to go", func() bool { _, err := s.Entry(t.Context(), e.ID); return errors.Is(err, bb.ErrNotFound) })
	leader.kill()
	if report := <-result; len(report.Entries) != 1 {
		t.Errorf("got %+v", report)
	}
	t.Log("erased after", time.Since(began))

	var log, parts []byte
	eventually(t, "the whole stream to be read", func() bool { // a busy node may miss a request
		log, parts = nil, nil
		stream := s.stream(s.name)
		for state, seq := stream.CachedInfo().State, uint64(0); state.FirstSeq+seq <= state.LastSeq; seq++ {
			msg, err := stream.GetMsg(t.Context(), state.FirstSeq+seq)
			if err != nil {
				return false
			}
			if log = append(log, msg.Data...); strings.HasSuffix(msg.Subject, ".snapshot") {
				parts = append(parts, msg.Data...)
			}
		}
		return true
	})
	var snapshot bytes.Buffer
	_, err = snapshot.ReadFrom(s2.NewReader(bytes.NewReader(parts)))
	if must(t, err); !strings.Contains(snapshot.String(), "first") {
		t.Error("the log has no snapshot")
	}
	dirs := append([]string{standby.dir, s.start(down.dir).dir, s.start(leader.dir).dir}, s.stores...)
	for _, text := range []string{secret, scope} {
		if bytes.Contains(log, []byte(text)) || strings.Contains(snapshot.String(), text) {
			t.Error("the stream still has it")
		}
		eventually(t, "every file to lose it", func() bool { return holding(t, text, dirs...) == nil })
	}
	t.Log("gone from every file after", time.Since(began))
	s.post("last")
	s.verify()
}

// A single coordinator is killed at each stage of an erasure.
func TestAnErasureSurvivesAKill(t *testing.T) {
	t.Parallel()
	for stage, reached := range map[string]func(dir string, gone bool) bool{
		"asked":   func(string, bool) bool { return true },
		"deleted": func(_ string, gone bool) bool { return gone },
		"copying": func(dir string, _ bool) bool {
			partial, _ := filepath.Glob(filepath.Join(dir, "*.partial"))
			return partial != nil
		},
		"replaced": func(dir string, gone bool) bool { return gone && holding(t, "hunter2", dir) == nil },
	} {
		t.Run(stage, func(t *testing.T) {
			dir := t.TempDir()
			coordinator := spawn(t, asCoordinator, `{"Dir":"`+dir+`"}`)
			client, err := bb.NewClient(bb.Options{Dir: dir, Patience: patience})
			must(t, err)
			defer client.Close()
			_, err = client.Import(t.Context(), bb.Import{Board: "b", Entries: []bb.Entry{
				{Kind: "note", Scope: "ann", Text: strings.Repeat("hunter2", 1000)}, {Kind: "note", Scope: "ann", Text: "hunter2"},
				{Kind: "note", Text: strings.Repeat("a", 3<<20)},
			}})
			must(t, err)

			ctx, abandon := context.WithCancel(t.Context())
			defer abandon()
			go func() { _, _ = client.Erase(ctx, bb.Erasure{Board: "b", Scope: "ann"}); abandon() }()
			for gone := false; ctx.Err() == nil && !reached(dir, gone); {
				_, err := client.Entry(t.Context(), 1)
				gone = errors.Is(err, bb.ErrNotFound)
			}
			coordinator.kill()
			client.Close()

			s, err := server.Start(t.Context(), server.Options{Dir: dir})
			must(t, err)
			must(t, s.Close())
			report, err := server.Verify(filepath.Join(dir, "board.db"))
			must(t, err)
			left := holding(t, "hunter2", dir)
			untouched := stage == "asked" && report.Entries == 3
			if len(report.Problems) > 0 || !untouched && (report.Entries != 1 || left != nil) {
				t.Errorf("got %+v, and it is still in %v", report, left)
			}
			if partial, _ := filepath.Glob(filepath.Join(dir, "*.partial")); partial != nil {
				t.Errorf("the folder still has %v", partial)
			}
		})
	}
}
