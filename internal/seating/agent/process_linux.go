package agent

import "syscall"

const (
	maxrssUnitBytes    = 1024
	unreadBytesRequest = syscall.TIOCINQ
)

// processAttributes also has the kernel kill a job's first process if the agent is killed outright.
// That goes by the thread that started it, which must therefore stay locked while the job runs.
func processAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}
}
