package tools

import "syscall"

// dieWithAgent has the kernel kill the program if the agent is killed, since its
// task goes to another agent then. What the program itself starts is not covered.
//
// The kernel watches the thread that started the program. Go ends a thread only
// when a goroutine exits while locked to it, and an agent has none that does.
func dieWithAgent(attr *syscall.SysProcAttr) { attr.Pdeathsig = syscall.SIGKILL }
