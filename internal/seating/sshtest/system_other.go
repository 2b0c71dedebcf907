//go:build !linux

package sshtest

import "syscall"

func allowedCores() ([]int, error) { return nil, ErrUnavailable }

func serverAttributes() *syscall.SysProcAttr { return nil }
