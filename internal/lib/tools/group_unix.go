//go:build unix

package tools

import (
	"fmt"
	"os/exec"
	"syscall"
)

// setProcessGroup gives the program its own process group. Ctrl-C then reaches the
// agent alone, which hands the task back rather than count a failed attempt.
func setProcessGroup(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	dieWithAgent(cmd.SysProcAttr)
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// watchdogScript reads the id of a process group, and kills that group if its input ends before a second line.
const watchdogScript = `read -r group && ! read -r ended && kill -s KILL -- "-$group"`

// start starts a program, and a watchdog that kills it and its children if the agent is killed, since
// the task goes to another agent then. Call ended once the program has been waited for.
//
// Only the agent can write to the watchdog's input, so the kernel ends that when the agent dies.
func start(cmd *exec.Cmd) (ended func(), err error) {
	watchdog := exec.Command("/bin/sh", "-c", watchdogScript)
	watchdog.Env = []string{}
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a signal to the agent's group spares it
	input, err := watchdog.StdinPipe()
	if err != nil {
		return nil, err
	}
	if watchdog.Start() != nil { // as in an image without a shell, where only dieWithAgent holds
		return func() {}, cmd.Start()
	}
	dismiss := func() {
		_ = input.Close()
		_ = watchdog.Wait() // its status says nothing of the program
	}
	if err := cmd.Start(); err != nil {
		dismiss()
		return nil, err
	}
	_, _ = fmt.Fprintln(input, cmd.Process.Pid) // fails only if somebody has killed the watchdog
	return func() {
		_, _ = fmt.Fprintln(input)
		dismiss()
	}, nil
}
