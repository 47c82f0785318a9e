package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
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

const (
	childVariable   = "CHILPAN_BENCH_CHILD"
	profileVariable = "CHILPAN_BENCH_PROFILE"
)

// runChild is a coordinator, an agent, a model or a counter. It prints a line when it is
// ready, answers each line of its input with its live heap, and ends with that input.
func runChild(ctx context.Context, name string, args []string) {
	if dir := os.Getenv(profileVariable); dir != "" {
		check(os.MkdirAll(dir, 0o755))
		check(pprof.StartCPUProfile(must(os.Create(filepath.Join(dir, fmt.Sprint(name, "-", os.Getpid(), ".pprof"))))))
		defer pprof.StopCPUProfile()
	}
	ctx, stop := context.WithCancel(ctx)
	go func() {
		defer stop()
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // which empties the pools
			runtime.ReadMemStats(&stats)
			fmt.Println(stats.HeapAlloc)
		}
	}()

	switch name {
	case "coordinator":
		coordinator := must(server.Start(ctx, server.Options{Dir: args[0]}))
		fmt.Println(coordinator.URL())
		<-ctx.Done()
		check(coordinator.Close())
	case "agent":
		work(ctx, args[0], must(strconv.Atoi(args[1])), args[2])
	case "model":
		serveModel(ctx, must(time.ParseDuration(args[0])), must(strconv.Atoi(args[1])))
	case "counter":
		printCounts(args[0])
	}
}

func work(ctx context.Context, dir string, slots int, teamFile string) {
	team := must(roles.Parse("team.yaml", []byte(teamFile)))
	options := roles.AgentOptions{Slots: slots, Funcs: map[string]roles.Func{}}
	for _, role := range team.Rules().Roles {
		if role.External != nil {
			options.Funcs[role.Name] = funcs[role.Name]
		}
	}
	agent, board := must(roles.NewAgent(team, options)), must(bb.NewClient(bb.Options{Dir: dir}))
	defer board.Close()
	must(board.Seq(ctx))
	fmt.Println("ready")
	check(agent.Work(ctx, board))
}

// serveModel stands in for a chat model, on loopback. It reports no usage, and says
// so many words or as many as the request's cap allows.
func serveModel(ctx context.Context, takes time.Duration, words int) {
	var calls atomic.Uint64
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request struct {
				Stream    bool
				MaxTokens int `json:"max_tokens"`
				MaxOutput int `json:"max_completion_tokens"`
			}
			body, _ := io.ReadAll(r.Body)
			if err := json.Unmarshal(body, &request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			ready := time.After(takes)
			n := words
			if most := max(request.MaxTokens, request.MaxOutput); most > 0 {
				n = min(n, most*2/3)
			}
			message := fmt.Sprintf(`{"role":"assistant","content":%q}`, newWriter(calls.Add(1)).prose(n))
			<-ready
			if request.Stream {
				w.Header().Set("Content-Type", "text/event-stream")
				fmt.Fprintf(w, "data: {\"choices\":[{\"index\":0,\"delta\":%s,\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n", message)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprintf(w, `{"model":"instant","choices":[{"index":0,"message":%s,"finish_reason":"stop"}]}`, message)
		})))
	}()
	vocabulary()
	fmt.Printf("http://%s/v1\n", listener.Addr())
	<-ctx.Done()
}
