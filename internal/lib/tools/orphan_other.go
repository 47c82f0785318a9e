//go:build unix && !linux

package tools

import "syscall"

// dieWithAgent does nothing here: a program outlives an agent that is killed.
func dieWithAgent(*syscall.SysProcAttr) {}
