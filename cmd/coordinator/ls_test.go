package main

import (
	"runtime"
	"runtime/pprof"
	"strings"
	"testing"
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
