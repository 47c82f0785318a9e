// The race detector needs terabytes of address space.

//go:build linux && !race

package e2e

import (
	"os"
	"path/filepath"
	"testing"

	bb "github.com/chilpan/chilpan/blackboard"
)

func TestServeStopsWhenABackupIsMovedOverItsFile(t *testing.T) {
	s := newSite(t)
	serve := s.serve()
	s.run("post", "--board", "b", "--kind", "note", "Before the backup.")
	s.run("backup", "monday.db")
	s.run("post", "--board", "b", "--kind", "note", "After the backup.")
	must(t, os.Rename(filepath.Join(s.dir, "monday.db"), filepath.Join(s.dir, bb.DefaultDir, "board.db")))

	said := serve.exits(1).stderr.String()
	kept := match(t, said, `was moved, replaced or deleted.*acknowledged is in (\S+)\. .*coordinator restore --set-aside`)
	s.start("coordinator", "post", "--board", "b", "--kind", "note", "On which board?").exits(1).says("was moved, replaced or deleted")
	s.run("restore", "--set-aside", kept)
	match(t, s.run("ls", "--board", "b"), `After the backup`)
}

func TestCommandsWorkInLimitedAddressSpace(t *testing.T) {
	s := newSite(t)
	const limited = "sh -c 'ulimit -v 16000000 && exec coordinator \"$@\"' - "
	for _, command := range []string{"post --board b --kind note Hello.", "search --board b hello", "backup monday.db", "erase --yes e1", "compact", "verify"} {
		s.shell(limited + command).exits(0)
	}
}

func TestABackupWritesNothingBesideTheBoard(t *testing.T) {
	s := newSite(t)
	s.run("post", "--board", "b", "--kind", "note", "Hello.")
	folder := filepath.Join(s.dir, bb.DefaultDir)
	modified := func() [2]int64 {
		return [2]int64{got(os.Stat(folder)).ModTime().UnixNano(), got(os.Stat(filepath.Join(folder, "board.db"))).ModTime().UnixNano()}
	}
	before := modified()
	match(t, s.run("backup", "monday.db"), "holds 1 entry")
	if modified() != before {
		t.Error("the board's folder was written to, which a full disk would have refused")
	}
}
