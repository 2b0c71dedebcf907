package kubetest

import "syscall"

// diesWithParent ends a program with the one that started it, even if that one crashes.
func diesWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
