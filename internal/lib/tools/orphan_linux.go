package tools

import "syscall"

// dieWithAgent has the kernel kill the program if the agent is killed. Unlike the watchdog
// of [start] it needs no shell, and does not reach the program's children.
//
// The kernel watches the thread that started the program. Go ends a thread only
// when a goroutine exits while locked to it, and an agent has none that does.
func dieWithAgent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
