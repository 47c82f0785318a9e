package schedule_test

import (
	"path/filepath"
	"slices"
	"testing"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/internal/schedule"
	"github.com/chilpan/chilpan/blackboard/internal/store"
)

const term = 30 * time.Second

// A world is a real board file and a clock that only the test moves.
type world struct {
	t       *testing.T
	path    string
	store   *store.Store
	now     time.Time
	changes []bb.Change // of the last step
}

func newWorld(t *testing.T) *world {
	w := &world{t: t, path: filepath.Join(t.TempDir(), "board.db"), now: time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)}
	w.open()
	t.Cleanup(func() {
		w.checkInvariants()
		w.close()
	})
	return w
}

func (w *world) open() {
	var err error
	if w.store, err = store.Open(w.path, "", func(changes []bb.Change) { w.changes = changes }); err != nil {
		w.t.Fatal(err)
	}
}

func (w *world) close() {
	if err := w.store.Close(); err != nil {
		w.t.Error(err)
	}
}

func (w *world) step(fn func(schedule.Step) error) error {
	w.changes = nil
	return w.store.Write(func(tx *store.Tx) error { return fn(schedule.Step{Tx: tx, Now: w.now, Term: term}) })
}

func (w *world) read(fn func(*store.Tx)) {
	if err := w.store.Read(func(tx *store.Tx) error { fn(tx); return nil }); err != nil {
		w.t.Error(err)
	}
}

// checkInvariants compares every count and index with the records it is derived from.
func (w *world) checkInvariants() {
	w.read(func(tx *store.Tx) {
		for run := range tx.Runs(0) {
			tasks := slices.Collect(tx.Tasks(run.ID, 0))
			w.checkCounts(run, tasks)
			w.checkGathers(tx, tasks)
			w.checkQueues(tx, run, tasks)
			w.checkSpend(tx, run, tasks)
			w.checkPeople(tx, run, tasks)
		}
		for board := range tx.Boards() {
			w.checkBoard(tx, board)
		}
	})
}

func count[T any](items []T, match func(T) bool) (n int) {
	for _, item := range items {
		if match(item) {
			n++
		}
	}
	return n
}

func (w *world) checkCounts(run bb.Run, tasks []bb.Task) {
	in := func(state bb.TaskState) int { return count(tasks, func(t bb.Task) bool { return t.State == state }) }
	open := count(tasks, func(t bb.Task) bool { return t.State.Open() })
	gathering, waiting := in(bb.TaskGathering), in(bb.TaskWaiting)
	got := [...]int{run.Tasks, run.Open, run.Leased, run.Gathering, run.Waiting, run.Failed, run.Escalated}
	if want := [...]int{len(tasks), open, in(bb.TaskLeased), gathering, waiting, in(bb.TaskFailed), in(bb.TaskEscalated)}; got != want {
		w.t.Errorf("run %s counts %v tasks, open, leased, gathering, waiting, failed and escalated; its tasks say %v", run.ID, got, want)
	}
	if len(run.Unwoken) > 0 && run.State != bb.RunLimit {
		w.t.Errorf("run %s is %s, and has yet to wake anyone for %v", run.ID, run.State, run.Unwoken)
	}
	running := run.State == bb.RunRunning
	if run.Ended() != (open == 0) || running != (open > gathering+waiting) || running != (run.Reason == "") {
		w.t.Errorf("run %s is %s, with reason %q and %d open tasks", run.ID, run.State, run.Reason, open)
	}
}

func (w *world) checkGathers(tx *store.Tx, tasks []bb.Task) {
	for _, t := range tasks {
		gathering := t.State == bb.TaskGathering
		if slices.Contains(tx.Gathering(t.Entry), t.ID) != gathering {
			w.t.Errorf("%s is %s, and the index of gathers disagrees", t.ID, t.State)
		}
		holders := count(tasks, func(h bb.Task) bool { return h.State.Open() && slices.Contains(h.Holds, t.ID) })
		if gathering && (holders == 0 || holders != t.WaitsFor) || !gathering && t.WaitsFor != 0 {
			w.t.Errorf("%s is %s and waits for %d, but %d open tasks hold it", t.ID, t.State, t.WaitsFor, holders)
		}
	}
}

func (w *world) checkQueues(tx *store.Tx, run bb.Run, tasks []bb.Task) {
	timers, oldest := tx.Due(time.Time{}), map[string]bb.TaskID{}
	for _, t := range slices.Backward(tasks) {
		if t.State == bb.TaskReady {
			oldest[t.Role] = t.ID
		}
		want := 0
		if t.State == bb.TaskLeased || t.State == bb.TaskRetrying {
			want = 1
		}
		if got := count(timers, func(id bb.TaskID) bool { return id == t.ID }); got != want {
			w.t.Errorf("%s is %s and has %d timers", t.ID, t.State, got)
		}
	}
	for _, role := range tx.Rules(run.Rules).Roles {
		first, _ := tx.FirstReady(run.Team, role.Name, run.ID)
		if first.Run != run.ID {
			first = bb.Task{}
		}
		if first.ID != oldest[role.Name] {
			w.t.Errorf("the index has %s as the first ready task of %s, not %s", first.ID, role.Name, oldest[role.Name])
		}
	}
}

func (w *world) checkPeople(tx *store.Tx, run bb.Run, tasks []bb.Task) {
	inbox, entries := slices.Collect(tx.Inbox(0)), slices.Collect(tx.Entries("", run.ID, 0))
	for _, t := range tasks {
		listed := slices.ContainsFunc(inbox, func(i bb.Task) bool { return i.ID == t.ID })
		if listed != (t.State == bb.TaskWaiting || t.State == bb.TaskEscalated && !t.Dismissed) {
			w.t.Errorf("%s is %s, and the inbox disagrees", t.ID, t.State)
		}
		notices := count(entries, func(e bb.Entry) bool { return e.Task == t.ID && e.Kind == bb.KindNotice && e.Current() })
		if notices > 1 || notices == 1 && t.State != bb.TaskFailed && t.State != bb.TaskEscalated {
			w.t.Errorf("%s is %s and has %d notices", t.ID, t.State, notices)
		}
	}
}

func (w *world) checkSpend(tx *store.Tx, run bb.Run, tasks []bb.Task) {
	var reserved, used bb.Usage
	for c := range tx.Calls(run.ID, 0) {
		sum, part := &used, c.Usage
		if c.State == bb.CallSent {
			sum, part = &reserved, c.Reserved
		}
		*sum = bb.Usage{
			Calls: sum.Calls + 1, Cost: sum.Cost + part.Cost,
			PromptTokens: sum.PromptTokens + part.PromptTokens, CompletionTokens: sum.CompletionTokens + part.CompletionTokens,
		}
	}
	if run.Reserved != reserved || run.Usage != used {
		w.t.Errorf("run %s has %v reserved and %v used; its calls say %v and %v", run.ID, run.Reserved, run.Usage, reserved, used)
	}
	inFlight := 0
	for _, t := range tasks {
		n := len(tx.InFlight(t.ID))
		if inFlight += n; n > 0 && t.State != bb.TaskLeased {
			w.t.Errorf("%s is %s and has calls in flight", t.ID, t.State)
		}
	}
	if inFlight != reserved.Calls {
		w.t.Errorf("run %s has %d calls sent and %d in the index", run.ID, reserved.Calls, inFlight)
	}
}

func (w *world) checkBoard(tx *store.Tx, board bb.Board) {
	entries := slices.Collect(tx.Entries(board.Name, 0, 0))
	current, runs := count(entries, bb.Entry.Current), count(entries, func(e bb.Entry) bool { return e.Run == e.ID })
	if board.Entries != current || board.Runs != runs {
		w.t.Errorf("board %s counts %d entries and %d runs, and holds %d and %d", board.Name, board.Entries, board.Runs, current, runs)
	}
	for _, e := range entries {
		if latest, _ := tx.Latest(e.Board, e.Scope, e.Key); e.Key != "" && (latest.ID == e.ID) != (e.ReplacedBy == 0) && !e.Retracted {
			w.t.Errorf("%s is replaced by %s, and the last version of its key is %s", e.ID, e.ReplacedBy, latest.ID)
		}
		pins := slices.Collect(tx.Pinned(e.Board, e.Scope))
		if slices.ContainsFunc(pins, func(p bb.Entry) bool { return p.ID == e.ID }) != (e.Pinned && e.Current()) {
			w.t.Errorf("the index of pins is wrong about %s", e.ID)
		}
	}
}
