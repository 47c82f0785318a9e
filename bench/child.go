package main

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"

	bb "github.com/chilpan/chilpan/blackboard"
	"github.com/chilpan/chilpan/blackboard/server"
	"github.com/chilpan/chilpan/roles"
)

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
