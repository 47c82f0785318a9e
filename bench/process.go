package main

import (
	"bufio"
	"context"
	"crypto/sha1"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkoukk/tiktoken-go-loader/assets"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/internal/surface/web"
	"github.com/chilpan/chilpan/roles"
)

// A process is a child that runs this same program. See runChild.
type process struct {
	cmd       *exec.Cmd
	in        io.WriteCloser
	out       *bufio.Reader
	readyLine string // the first line that it printed
}

func (b *bench) spawn(name string, args ...string) *process {
	p := &process{cmd: exec.Command(must(os.Executable()), args...)}
	p.cmd.Env = append(os.Environ(), childVariable+"="+name, profileVariable+"="+b.profile)
	p.cmd.Stderr = os.Stderr
	p.in, p.out = must(p.cmd.StdinPipe()), bufio.NewReader(must(p.cmd.StdoutPipe()))
	check(p.cmd.Start())
	p.readyLine = p.line()
	return p
}

func (p *process) line() string { return strings.TrimSpace(must(p.out.ReadString('\n'))) }

// liveHeap returns the child's heap bytes after garbage collection.
func (p *process) liveHeap() float64 {
	must(fmt.Fprintln(p.in))
	return must(strconv.ParseFloat(p.line(), 64))
}

func (p *process) stop() {
	check(p.in.Close())
	check(p.cmd.Wait())
}

// A deployment is a coordinator and its agents, each a child process, with a client of them.
type deployment struct {
	*bench
	*bb.Client
	dir         string
	coordinator *process
	others      []*process
}

func (b *bench) deploy(args ...string) *deployment {
	return b.deployIn(must(os.MkdirTemp(b.dir, "board")), args...)
}

func (b *bench) deployIn(dir string, args ...string) *deployment {
	return &deployment{
		bench: b, dir: dir, coordinator: b.spawn("coordinator", append([]string{dir}, args...)...),
		Client: must(bb.NewClient(bb.Options{Dir: dir, Patience: 10 * time.Minute})),
	}
}

// addModel starts a mock model with that latency and reply length, and returns the team file's
// line for it.
func (s *deployment) addModel(latency time.Duration, words int) string {
	model := s.spawn("model", latency.String(), strconv.Itoa(words))
	s.others = append(s.others, model)
	return modelLine(model.readyLine)
}

func modelLine(url string) string {
	return fmt.Sprintf("model: {name: instant, base_url: %q, api_key_env: ''}\n", url)
}

// addAgents starts agents of a team, and returns its rules.
func (s *deployment) addAgents(n, slots int, teamFile string) bb.Rules {
	for range n {
		s.others = append(s.others, s.spawn("agent", s.dir, strconv.Itoa(slots), teamFile))
	}
	return must(roles.Parse("team.yaml", []byte(teamFile))).Rules()
}

// await waits for a run, which must succeed.
func (s *deployment) await(id bb.EntryID) bb.Run {
	run := must(s.Wait(s.ctx, id))
	if run.State != bb.RunDone {
		panic(fmt.Sprintf("run %s is %s: %s", id, run.State, run.Reason))
	}
	return run
}

func (s *deployment) run(rules bb.Rules, first bb.Entry) bb.Run {
	return s.await(must(s.Start(s.ctx, rules, first)).ID)
}

// stop ends the processes, and keeps the board file.
func (s *deployment) stop() {
	s.Close()
	for _, p := range slices.Backward(s.others) {
		p.stop()
	}
	s.coordinator.stop()
}

const (
	childVariable   = "CHILPAN_BENCH_CHILD"
	profileVariable = "CHILPAN_BENCH_PROFILE"
)

// runChild runs as a coordinator, an agent, a model or a token counter. It prints a line when
// it is ready, answers each line of input with its live heap, and exits when the input ends.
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
			runtime.GC() // the second collection empties sync.Pools
			runtime.ReadMemStats(&stats)
			fmt.Println(stats.HeapAlloc)
		}
	}()

	switch name {
	case "coordinator":
		runCoordinator(ctx, args[0], slices.Contains(args[1:], withHTTP))
	case "agent":
		runAgent(ctx, args[0], must(strconv.Atoi(args[1])), args[2])
	case "model":
		serveModel(ctx, must(time.ParseDuration(args[0])), must(strconv.Atoi(args[1])))
	case "counter":
		printCounts(args[0])
	}
}

// withHTTP is the argument that makes a coordinator serve HTTP. Its first line is then that URL.
const withHTTP = "http"

func runCoordinator(ctx context.Context, dir string, servesHTTP bool) {
	coordinator := must(server.Start(ctx, server.Options{Dir: dir}))
	defer func() { check(coordinator.Close()) }()
	if !servesHTTP {
		fmt.Println(coordinator.URL())
		<-ctx.Done()
		return
	}
	board := must(bb.NewClient(bb.Options{Dir: dir, Patience: time.Minute}))
	defer board.Close()
	api := must(web.Listen(board, web.Options{}))
	fmt.Println(api.URL())
	check(api.Serve(ctx))
}

func runAgent(ctx context.Context, dir string, slots int, teamFile string) {
	team := must(roles.Parse("team.yaml", []byte(teamFile)))
	options := roles.AgentOptions{Slots: slots, Funcs: map[string]roles.Func{}}
	for _, role := range team.Rules().Roles {
		if role.External != nil {
			options.Funcs[role.Name] = roleFuncs[role.Name]
		}
	}
	agent, board := must(roles.NewAgent(team, options)), must(bb.NewClient(bb.Options{Dir: dir}))
	defer board.Close()
	must(board.Seq(ctx))
	fmt.Println("ready")
	check(agent.Work(ctx, board))
}

// serveModel is a mock chat model on loopback. It reports no usage, and replies with that many
// words, or as many as the request's cap allows.
func serveModel(ctx context.Context, latency time.Duration, words int) {
	var calls atomic.Uint64
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() {
		check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			var request replyOptions
			body, _ := io.ReadAll(r.Body)
			if err := json.Unmarshal(body, &request); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
				return
			}
			ready := time.After(latency)
			n := words
			if most := request.replyCap(); most > 0 {
				n = min(n, most*2/3)
			}
			message := fmt.Sprintf(`{"role":"assistant","content":%q}`, newGenerator(calls.Add(1)).prose(n))
			<-ready
			request.reply(w, message, "stop")
		})))
	}()
	vocabulary()
	fmt.Printf("http://%s/v1\n", listener.Addr())
	<-ctx.Done()
}

var (
	//go:embed peer.py
	peerSource []byte
	//go:embed requirements.txt
	peerRequirements string
)

// A peerResult is what peer.py measured.
type peerResult struct {
	Steps     int
	Seconds   float64
	UsedBytes float64 `json:"used_bytes"`
	FileBytes float64 `json:"file_bytes"`
}

func (r peerResult) rate() float64 { return float64(r.Steps) / r.Seconds }

// peer measures LangGraph on that many runs at once, each of that many steps, in a new process
// and file.
func (b *bench) peer(runs, steps int, flags ...string) (r peerResult) {
	check(json.Unmarshal(b.runPython(peerSource, append([]string{fmt.Sprint(runs), fmt.Sprint(steps)}, flags...)...), &r))
	expect("steps of LangGraph", r.Steps, runs*steps)
	return r
}

// runPython runs a LangGraph program in a new folder, and returns what it printed.
func (b *bench) runPython(source []byte, args ...string) []byte {
	dir := must(os.MkdirTemp(b.dir, "peer"))
	defer os.RemoveAll(dir)
	check(os.WriteFile(filepath.Join(dir, "peer.py"), source, 0o600))
	// tiktoken would download its table, but looks first under the hash of its address.
	cached := sha1.Sum([]byte("https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"))
	check(os.WriteFile(filepath.Join(dir, fmt.Sprintf("%x", cached)), must(assets.Assets.ReadFile("o200k_base.tiktoken")), 0o600))

	cmd := b.command(b.peerPython(), append([]string{"peer.py"}, args...)...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "TIKTOKEN_CACHE_DIR="+dir, "LANGSMITH_TRACING=false", "NO_PROXY=127.0.0.1")
	return must(cmd.Output())
}

// peerPython installs LangGraph on first use, unless -python names one that has it.
func (b *bench) peerPython() string {
	if b.python == "" {
		log.Print("installing LangGraph")
		env := filepath.Join(b.dir, "python")
		must(b.command("python3", "-m", "venv", env).Output())
		b.python = filepath.Join(env, "bin", "python")
		install := []string{"-m", "pip", "install", "--quiet", "--disable-pip-version-check"}
		must(b.command(b.python, append(install, strings.Fields(peerRequirements)...)...).Output())
	}
	return must(filepath.Abs(must(exec.LookPath(b.python))))
}

func (b *bench) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, name, args...)
	cmd.Stderr = os.Stderr
	return cmd
}
