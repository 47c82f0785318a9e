//go:build unix && !linux

package tools

import "syscall"

// dieWithAgent does nothing here, which leaves it to the watchdog of [start].
func dieWithAgent(*syscall.SysProcAttr) {}
