package main

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/roles"
)

// A process is this program again, as one of its children.
type process struct {
	cmd   *exec.Cmd
	in    io.WriteCloser
	out   *bufio.Reader
	hello string // what it said once it was ready
}

func (b *bench) spawn(name string, args ...string) *process {
	p := &process{cmd: exec.Command(must(os.Executable()), args...)}
	p.cmd.Env = append(os.Environ(), childVariable+"="+name, profileVariable+"="+b.profile)
	p.cmd.Stderr = os.Stderr
	p.in, p.out = must(p.cmd.StdinPipe()), bufio.NewReader(must(p.cmd.StdoutPipe()))
	check(p.cmd.Start())
	p.hello = p.line()
	return p
}

func (p *process) line() string { return strings.TrimSpace(must(p.out.ReadString('\n'))) }

// liveHeap is the bytes that outlive a collection.
func (p *process) liveHeap() float64 {
	must(fmt.Fprintln(p.in))
	return must(strconv.ParseFloat(p.line(), 64))
}

func (p *process) stop() {
	check(p.in.Close())
	check(p.cmd.Wait())
}

// A site is a coordinator and its agents, each a process, with this one as their user.
type site struct {
	*bench
	*bb.Client
	dir         string
	coordinator *process
	others      []*process
}

func (b *bench) newSite() *site { return b.siteIn(must(os.MkdirTemp(b.dir, "site"))) }

func (b *bench) siteIn(dir string) *site {
	return &site{
		bench: b, dir: dir, coordinator: b.spawn("coordinator", dir),
		Client: must(bb.NewClient(bb.Options{Dir: dir, Patience: 10 * time.Minute})),
	}
}

// addModel starts a model that takes this long to say so many words, and returns
// the team file's line for it.
func (s *site) addModel(takes time.Duration, words int) string {
	model := s.spawn("model", takes.String(), strconv.Itoa(words))
	s.others = append(s.others, model)
	return fmt.Sprintf("model: {name: instant, base_url: %q, api_key_env: ''}\n", model.hello)
}

// addAgents starts agents of a team, and returns its rules.
func (s *site) addAgents(n, slots int, teamFile string) bb.Rules {
	for range n {
		s.others = append(s.others, s.spawn("agent", s.dir, strconv.Itoa(slots), teamFile))
	}
	return must(roles.Parse("team.yaml", []byte(teamFile))).Rules()
}

// finish waits for a run, which must succeed.
func (s *site) finish(id bb.EntryID) bb.Run {
	run := must(s.Wait(s.ctx, id))
	if run.State != bb.RunDone {
		panic(fmt.Sprintf("run %s is %s: %s", id, run.State, run.Reason))
	}
	return run
}

func (s *site) run(rules bb.Rules, first bb.Entry) bb.Run {
	return s.finish(must(s.Start(s.ctx, rules, first)).ID)
}

// stop leaves the board file where it is.
func (s *site) stop() {
	s.Close()
	for i := len(s.others) - 1; i >= 0; i-- {
		s.others[i].stop()
	}
	s.coordinator.stop()
}
