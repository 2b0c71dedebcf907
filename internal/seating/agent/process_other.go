//go:build !linux

package agent

import "syscall"

const (
	maxrssUnitBytes    = 1
	unreadBytesRequest = 0x4004667f // FIONREAD
)

func processAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
