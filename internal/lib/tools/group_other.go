//go:build !unix

package tools

import "os/exec"

// setProcessGroup does nothing on this OS: only the program itself is killed.
func setProcessGroup(*exec.Cmd) {}
