//go:build unix

package e2e

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	natsd "github.com/nats-io/nats-server/v2/server"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/internal/lib/llm/llmtest"
	"github.com/chilpan/chilpan/internal/lib/wire"
)

const (
	faultLease  = time.Second
	faultAgents = 4 // three faults take one each, and work must go on meanwhile
)

// A rig is a whole installation, and the means to harm each part of it.
type rig struct {
	site
	model  *llmtest.Server
	proxy  *proxy
	board  *bb.Client
	agents chan *process // those that no fault is busy with
	load   *load
	totals *totals

	migration *migration

	gone      sync.Map // the marks of agents that have ended, along with every tool that they started
	toolKills int      // how often killAgentInTool took effect

	erasureKills int // the same for killInErasure
	rewrites     copyKiller

	mu          sync.Mutex // a coordinator cannot start while NATS is down
	nats        *natsd.Server
	coordinator *process
}

func newRig(s site, sums *totals) *rig {
	r := &rig{proxy: newProxy(s.t), agents: make(chan *process, faultAgents), totals: sums, migration: newMigration(s, sums)}
	r.load = &load{rig: r, toErase: make(chan erasure)}
	r.model = llmtest.New(s.t, r.load.playNested)
	r.site = s.with("NATS_URL="+r.proxy.url, "OPENAI_BASE_URL="+r.model.URL)
	r.write("team.yaml", nested)
	r.write("pay.sh", payScript)
	r.startNATS()
	r.t.Cleanup(r.stopNATS)
	r.startCoordinator()
	r.board = r.client()
	for range faultAgents {
		r.startAgent()
	}
	return r
}

// client returns a client with a connection of its own.
func (r *rig) client() *bb.Client {
	board, err := bb.NewClient(bb.Options{Server: r.proxy.url, Patience: patience})
	must(r.t, err)
	r.t.Cleanup(board.Close)
	return board
}

// startNATS takes a new port each time, since the last may be somebody else's by now.
func (r *rig) startNATS() {
	var err error
	r.nats, err = natsd.NewServer(&natsd.Options{Host: "127.0.0.1", Port: natsd.RANDOM_PORT, NoSigs: true})
	must(r.t, err)
	r.nats.Start()
	if !r.nats.ReadyForConnections(patience) {
		r.t.Fatal("NATS did not start")
	}
	r.proxy.pointAt(r.nats.Addr().String())
}

func (r *rig) stopNATS() {
	r.proxy.pointAt("")
	r.nats.Shutdown()
	r.nats.WaitForShutdown()
}

func (r *rig) startCoordinator() { r.coordinator = r.serveAgain("--lease", faultLease.String()) }

// startAgent gives an agent one end of a pipe as descriptor 3, which its tools inherit.
// The other end reads to its end only when the last of those processes has ended.
func (r *rig) startAgent() {
	ours, theirs, err := os.Pipe()
	must(r.t, err)
	defer theirs.Close()
	cmd := exec.Command(filepath.Join(binDir, "agent"), "--team", "team.yaml", "--slots", "2")
	cmd.ExtraFiles = []*os.File{theirs}
	agent := r.launch(cmd)
	r.gone.Delete(mark(agent)) // process ids are used again
	go func() {
		defer ours.Close()
		if _, err := io.Copy(io.Discard, ours); err == nil {
			r.gone.Store(mark(agent), true)
		}
	}()
	r.agents <- agent
}

// mark returns the part of an agent's id that names its process.
func mark(agent *process) string { return fmt.Sprintf("-%d-", agent.cmd.Process.Pid) }

// isGone reports whether the agent with an id, and any tool of its, can never act again.
func (r *rig) isGone(id string) bool {
	for mark := range r.gone.Range {
		if strings.Contains(id, mark.(string)) {
			return true
		}
	}
	return false
}

func (r *rig) killAgent(*rand.Rand) bool {
	agent, held := r.freezeBusyAgent()
	agent.kill()
	r.startAgent()
	return r.runsOut(held)
}

func (r *rig) pauseAgent(*rand.Rand) bool {
	agent, held := r.freezeBusyAgent()
	defer func() { agent.resume(); r.agents <- agent }()
	return r.runsOut(held)
}

// freezeBusyAgent pauses an agent in mid-task, and returns it with that task.
func (r *rig) freezeBusyAgent() (agent *process, held bb.Task) {
	eventually(r.t, "an agent to hold a task", func() bool {
		listed, err := r.board.Agents(r.t.Context())
		must(r.t, err)
		for range faultAgents {
			agent = <-r.agents
			if i := slices.IndexFunc(listed, func(a bb.Agent) bool { return strings.Contains(a.ID, mark(agent)) && len(a.Tasks) > 0 }); i >= 0 {
				agent.pause()
				if held = r.task(slices.Max(listed[i].Tasks)); held.State == bb.TaskLeased && held.Agent == listed[i].ID && !r.mayBeErased(held) {
					return true
				}
				agent.resume()
			}
			r.agents <- agent
		}
		return false
	})
	return agent, held
}

// runsOut waits for a lease to end, and reports whether its holder lost it. A
// result may have been on its way already.
func (r *rig) runsOut(held bb.Task) bool {
	var now bb.Task
	eventually(r.t, "a lease to end", func() bool {
		now = r.task(held.ID)
		return now.State != bb.TaskLeased || now.Token != held.Token
	})
	return now.State != bb.TaskDone || now.Token != held.Token
}

// mayBeErased reports whether an erasure could end the task's lease, which must not count as the work of a fault.
func (r *rig) mayBeErased(task bb.Task) bool {
	if task.Board != deskBoard {
		return false
	}
	run, err := r.board.Run(r.t.Context(), task.Run)
	return err != nil || !strings.HasPrefix(run.Scope, customerPrefix)
}

// task returns the zero Task for one that has been erased.
func (r *rig) task(id bb.TaskID) bb.Task {
	task, err := r.board.Task(r.t.Context(), id)
	if !errors.Is(err, bb.ErrNotFound) {
		must(r.t, err)
	}
	return task
}

func (r *rig) killCoordinator(dice *rand.Rand) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := r.awaitWrite(dice)
	r.coordinator.kill()
	r.startCoordinator()
	return busy
}

func (r *rig) restartNATS(dice *rand.Rand) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	busy := r.awaitWrite(dice)
	r.stopNATS()
	r.startNATS()
	return busy
}

// awaitWrite returns about when the coordinator is committing a write: just
// before, during or just after.
func (r *rig) awaitWrite(dice *rand.Rand) bool {
	defer dawdle(r.t.Context(), dice, 3*time.Millisecond)
	writes := []wire.Op{wire.Post, wire.Finish, wire.Rerun, wire.Retry}
	return r.proxy.tamper(1, 1, func(m message) bool { return slices.Contains(writes, m.request) })
}

func isNotification(m message) bool { return m.notification }

func (r *rig) dropNotifications(dice *rand.Rand) bool {
	return r.proxy.tamper(1+dice.IntN(100), 0, isNotification)
}

func (r *rig) repeatNotifications(dice *rand.Rand) bool {
	return r.proxy.tamper(1+dice.IntN(100), 2+dice.IntN(3), isNotification)
}

// loseReply drops an answer that says that a write has landed. Reruns and retries are
// too rare to wait for, so it takes one of those whenever that comes first.
func (r *rig) loseReply(dice *rand.Rand) bool {
	ops := []wire.Op{wire.Post, wire.Post, wire.Start, wire.Lease, wire.Renew, wire.Reserve, wire.Settle, wire.Note, wire.Finish}
	op := ops[dice.IntN(len(ops))]
	return r.proxy.tamper(1, 0, func(m message) bool {
		_, value, succeeded := bytes.Cut(m.body, []byte(`{"value":`))
		return (m.replyTo == op || m.replyTo == wire.Rerun || m.replyTo == wire.Retry) && succeeded && string(value) != "null}"
	})
}
