//go:build !unix

package tools

import "os/exec"

// isolate does nothing where there are no process groups: only the program itself is killed.
func isolate(*exec.Cmd) {}
