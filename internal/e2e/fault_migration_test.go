//go:build unix

package e2e

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	bolt "go.etcd.io/bbolt"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/board/protocol"
)

const (
	formatOne = moduleRoot + "/blackboard/server/testdata/format1"
	padding   = 1000 // entries, which make the migration last
)

// A migration is a board of format 1 in a folder of its own. It is killed again and
// again, until a kill comes too late. Then the board is audited, and replaced by a new copy.
type migration struct {
	site
	totals *totals
	file   []byte
	want   records
	killer copyKiller
}

// records are what a board holds, in the form of the fixture's dump.
type records struct {
	Boards   []bb.Board
	Entries  []bb.Entry
	Runs     []bb.Run
	Tasks    []bb.Task
	Receipts []bb.Receipt
	Changes  []bb.Change
}

func newMigration(s site, sums *totals) *migration {
	s.dir = s.t.TempDir()
	dump, err := os.ReadFile(formatOne + ".json")
	must(s.t, err)
	m := &migration{site: s, totals: sums, want: decode[records](s.t, string(dump))}
	packed, err := os.ReadFile(formatOne + ".db.gz")
	must(s.t, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	must(s.t, err)
	m.file, err = io.ReadAll(unpacked)
	must(s.t, err)
	m.reset()

	path := filepath.Join(m.dir, boardFile)
	db, err := bolt.Open(path, 0o600, nil)
	must(s.t, err)
	must(s.t, errors.Join(db.Update(m.pad), db.Close()))
	m.file, err = os.ReadFile(path)
	must(s.t, err)
	return m
}

func (m *migration) reset() {
	must(m.t, os.RemoveAll(filepath.Join(m.dir, bb.DefaultDir)))
	m.write(boardFile, string(m.file))
}

// pad adds a board of notes, as format 1 stores them.
func (m *migration) pad(tx *bolt.Tx) error {
	put := func(table string, key, value []byte) { must(m.t, tx.Bucket([]byte(table)).Put(key, value)) }
	save := func(table string, key []byte, record any) {
		value, err := json.Marshal(record)
		must(m.t, err)
		put(table, key, value)
	}
	number := binary.BigEndian.AppendUint64
	board := bb.Board{Name: "the-padding", Entries: padding, Updated: m.want.Entries[0].Time}
	id, seq := uint64(len(m.want.Entries)), uint64(len(m.want.Changes))
	for range padding {
		id, seq = id+1, seq+1
		e := bb.Entry{ID: bb.EntryID(id), Board: board.Name, Kind: "note", Text: strings.Repeat(fmt.Sprint(id, " "), 100), Time: board.Updated, Seq: seq}
		c := bb.Change{Seq: seq, Board: e.Board, Entry: e.ID, Kind: e.Kind, State: bb.EntryWritten}
		save("entries", number(nil, id), e)
		save("changes", number(nil, seq), c)
		put("board_entries", number([]byte(e.Board+"\x00"), id), []byte{})
		put("board_changes", number([]byte(e.Board+"\x00"), seq), []byte{})
		m.want.Entries, m.want.Changes = append(m.want.Entries, e), append(m.want.Changes, c)
	}
	save("boards", []byte(board.Name+"\x00"), board)
	m.want.Boards = append(m.want.Boards, board)
	put("meta", []byte("entry"), number(nil, id))
	put("meta", []byte("seq"), number(nil, seq))
	return nil
}

// killInMigration counts only if the kill left a partial file.
func (r *rig) killInMigration(dice *rand.Rand) bool {
	m := r.migration
	old, coordinator := m.partialFiles(), m.start("coordinator", "serve", "--lease", "1h")
	starting, cancel := context.WithTimeout(m.t.Context(), patience)
	defer cancel()
	go func() {
		defer cancel()
		for starting.Err() == nil && !coordinator.ended() && !strings.Contains(coordinator.stderr.String(), "serving") {
			<-time.After(10 * time.Millisecond)
		}
	}()
	if m.killer.kill(starting, m.site, dice, coordinator, old) {
		return true
	}
	m.audit()
	m.reset()
	return false
}

// audit lets any migration finish. The board must then have every record, and its open run must go on to its end.
func (m *migration) audit() {
	t, ctx, all := m.t, m.t.Context(), bb.Filter{History: true}
	coordinator := m.serveAgain("--lease", "1h")
	board, err := bb.NewClient(bb.Options{Dir: filepath.Join(m.dir, bb.DefaultDir), Patience: patience})
	must(t, err)
	defer board.Close()

	got := records{
		Entries: collect(t, board.Entries(ctx, all)), Runs: collect(t, board.Runs(ctx, all)),
		Tasks: collect(t, board.Tasks(ctx, all)), Changes: collect(t, board.Changes(ctx, all, 0)),
	}
	got.Boards, err = board.Boards(ctx)
	must(t, err)
	for _, c := range collect(t, board.Calls(ctx, all)) {
		receipt, err := board.Receipt(ctx, c.ID)
		must(t, err)
		got.Receipts = append(got.Receipts, receipt)
	}
	var open bb.Task // opening the file gave its lease a new term
	for i, task := range got.Tasks {
		if task.State == bb.TaskLeased {
			open, got.Tasks[i].Due = task, time.Time{}
		}
	}
	for i, run := range got.Runs {
		if run.ID == open.Run {
			got.Runs[i].Updated = time.Time{}
		}
	}
	gotText, err := json.Marshal(got)
	must(t, err)
	wantText, err := json.Marshal(m.want)
	must(t, err)
	if !bytes.Equal(gotText, wantText) {
		t.Fatalf("the migrated board differs:\n%.4000s", cmp.Diff(m.want, got, cmpopts.EquateEmpty()))
	}

	worker, fence := protocol.Of(board), protocol.Fence{Task: open.ID, Token: open.Token}
	for _, next := range []string{"researcher", "writer", ""} {
		must(t, worker.Finish(ctx, fence, protocol.Outcome{Entries: []bb.Write{{Entry: bb.Entry{Text: "Done."}}}}))
		if next != "" {
			waiting, cancel := context.WithTimeout(ctx, patience)
			lease, err := worker.Lease(waiting, bb.Agent{ID: next, Team: open.Team, Roles: []string{next}, Slots: 1})
			cancel()
			must(t, err)
			fence = lease.Fence
		}
	}
	if run, err := board.Run(ctx, open.Run); err != nil || run.State != bb.RunDone {
		t.Errorf("the open run of the migrated board: %+v, %v", run, err)
	}
	coordinator.kill()
	m.run("verify", boardFile)
	m.totals.add("Migrations", "boards that opened whole", 1)
}
