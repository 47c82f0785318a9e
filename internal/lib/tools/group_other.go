//go:build !unix

package tools

import "os/exec"

// setProcessGroup does nothing on this OS: only the program itself is killed.
func setProcessGroup(*exec.Cmd) {}

// start starts a program, which on this OS outlives an agent that is killed.
func start(cmd *exec.Cmd) (ended func(), err error) { return func() {}, cmd.Start() }
