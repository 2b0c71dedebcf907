//go:build !linux

package kubetest

import "syscall"

func diesWithParent() *syscall.SysProcAttr { return nil }
