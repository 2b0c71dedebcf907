//go:build !linux

package agent

import "syscall"

const maxrssUnitBytes = 1

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
