package e2e

import (
	"testing"

	"golang.org/x/sys/unix"
)

// A limit on the size of the process's files makes its writes fail partway, as on a full disk.
func TestSurvivesFullDisk(t *testing.T) {
	s := newSite(t, "sqlite", loadNodes, loadCPU)
	r := s.start()
	var usual unix.Rlimit
	check(t, unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &usual))
	limit := func(bytes uint64) {
		check(t, unix.Prlimit(r.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: usual.Max}, nil))
	}
	fill := func(l *load) {
		limit(1 << 20)
		l.awaitMore(&l.unavailable, 1)
		limit(0) // or a checkpoint would make room
	}
	survivesOutage(t, s, r, fill, func() { limit(usual.Cur) })
}
