package sshtest

import (
	"bytes"
	"os"
	"strconv"
)

// Processes lists the host's live processes: its sshd, that one's descendants, and their orphans.
func (h *Host) Processes() []int {
	if h.server == nil {
		return nil
	}
	children, isOurs := map[int][]int{}, map[int]bool{}
	var pids []int
	add := func(pid int) {
		if !isOurs[pid] {
			pids, isOurs[pid] = append(pids, pid), true
		}
	}
	select {
	case <-h.exited:
	default:
		add(h.server.Pid)
	}
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		parent, alive := parentOf(pid)
		if !alive {
			continue
		}
		children[parent] = append(children[parent], pid)
		if env, _ := os.ReadFile("/proc/" + entry.Name() + "/environ"); bytes.Contains(env, []byte(h.mark)) {
			add(pid)
		}
	}
	for i := 0; i < len(pids); i++ { //nolint:intrange // pids grows
		for _, child := range children[pids[i]] {
			add(child)
		}
	}
	return pids
}

// Alive reports whether a process exists and is not a zombie.
func Alive(pid int) bool {
	_, alive := parentOf(pid)
	return alive
}

func parentOf(pid int) (parent int, alive bool) {
	stat, _ := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]) // the state, then the parent
	if len(fields) < 2 || string(fields[0]) == "Z" {
		return 0, false
	}
	parent, _ = strconv.Atoi(string(fields[1]))
	return parent, true
}
