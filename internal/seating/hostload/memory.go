package hostload

import (
	"errors"

	"github.com/usher/usher/internal/seating/loadindex"
)

// memory measures what is left under the machine's size and under each cgroup's limit.
type memory struct {
	files      *kernelFiles
	totalBytes float64
	limits     []memoryLimit
}

type memoryLimit struct {
	group cgroup
	bytes float64
}

func newMemory(files *kernelFiles, groups cgroups) (*memory, error) {
	machineKiB, _ := numberAfter(files.read("/proc/meminfo"), "MemTotal:")
	if machineKiB == 0 {
		return nil, errors.New("/proc/meminfo gives no MemTotal")
	}
	m := &memory{files: files, totalBytes: 1024 * machineKiB}
	for _, group := range groups.levels("memory") {
		paths := []string{group.file("memory.limit_in_bytes", "memory.max")}
		if group.unified {
			paths = append(paths, group.dir+"/memory.high") // past it, jobs crawl
		}
		for _, path := range paths {
			if limit := firstNumber(files.readOnce(path)); limit > 0 && limit < 1024*machineKiB {
				m.limits = append(m.limits, memoryLimit{group, limit})
				m.totalBytes = min(m.totalBytes, limit)
			}
		}
	}
	return m, nil
}

// pressurePath is that of the tightest cgroup, where it has one.
func (m *memory) pressurePath() string {
	for _, limit := range m.limits {
		if path := limit.group.dir + "/memory.pressure"; limit.bytes == m.totalBytes && m.files.exists(path) {
			return path
		}
	}
	return "/proc/pressure/memory"
}

func (m *memory) read(_ float64, into *reading) error {
	availableKiB, ok := numberAfter(m.files.read("/proc/meminfo"), "MemAvailable:")
	if !ok {
		return errors.New("/proc/meminfo gives no MemAvailable")
	}
	available := 1024 * availableKiB
	for _, limit := range m.limits {
		used := firstNumber(m.files.read(limit.group.file("memory.usage_in_bytes", "memory.current")))
		label := "total_inactive_file" // cache that the kernel gives up first
		if limit.group.unified {
			label = "inactive_file"
		}
		cache, _ := numberAfter(m.files.read(limit.group.dir+"/memory.stat"), label)
		available = min(available, limit.bytes-used+cache)
	}
	into.signals[loadindex.MemoryUsed] = clampShare(1 - available/m.totalBytes)
	return nil
}
