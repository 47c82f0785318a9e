//go:build unix

package tools

import (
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
