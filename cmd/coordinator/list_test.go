package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
)

// The tokenizer's tables are many megabytes, so the heap profile cannot miss them.
func TestReadingABoardLoadsNoTokenizer(t *testing.T) {
	dir := t.TempDir()
	for _, line := range []string{"post --board b --kind note hello", "ls --board b --limit 50", "show e1"} {
		cmd := commands()
		cmd.SetArgs(append(strings.Fields(line), "--dir", dir))
		if err := cmd.ExecuteContext(t.Context()); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		runtime.GC()
		var profile strings.Builder
		if err := pprof.Lookup("allocs").WriteTo(&profile, 1); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(profile.String(), "LoadTiktokenBpe") {
			t.Fatalf("%s loaded a tokenizer", line)
		}
	}
}

// A list takes little memory only if ls prints its start before it fetches its end.
// The test checks that order instead of the heap, whose size varies from run to run.
// It stops reading ls's output after one byte, so that the full pipe blocks ls, and
// posts one more entry. An ls that had fetched the whole list by then misses that entry.
func TestALongListIsPrintedAsItIsFetched(t *testing.T) {
	const entries = 4000 // several pages and table blocks, each larger than a pipe's buffer
	for name, flags := range map[string][]string{"table": nil, "json": {"--json"}} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			dir := t.TempDir()
			board, err := server.Join(server.Options{Dir: dir})
			check(err)
			defer board.Close()
			batch := bb.Import{Board: "b"}
			for i := range entries {
				batch.Entries = append(batch.Entries, bb.Entry{Kind: "note", Text: fmt.Sprintf("%0400d", i)})
			}
			_, err = board.Import(t.Context(), batch)
			check(err)

			output, pipe, err := os.Pipe()
			check(err)
			stdout := os.Stdout
			os.Stdout = pipe
			var ls sync.WaitGroup
			defer func() {
				output.Close() // unblocks ls if the test failed early
				ls.Wait()
				os.Stdout = stdout
			}()
			ls.Go(func() {
				defer pipe.Close()
				cmd := commands()
				cmd.SetArgs(append([]string{"ls", "--board", "b", "--dir", dir}, flags...))
				if err := cmd.ExecuteContext(t.Context()); err != nil {
					t.Error(err)
				}
			})

			_, err = output.Read(make([]byte, 1))
			check(err)
			_, err = board.Post(t.Context(), bb.Write{Entry: bb.Entry{Board: "b", Kind: "note", Text: "posted meanwhile"}})
			check(err)
			rest, err := io.ReadAll(output)
			check(err)
			if !bytes.Contains(rest, []byte("posted meanwhile")) {
				t.Fatal("ls fetched the whole list before it printed any of it")
			}
			if listed := bytes.Count(rest, []byte("note")); listed != entries+1 {
				t.Errorf("ls listed %d entries, want %d", listed, entries+1)
			}
		})
	}
}
