package hostload

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/seating/loadindex"
)

// machine is a made-up /proc and /sys of four cores and 16 GiB, with a clock of its own.
type machine struct {
	t    testing.TB
	root string
	now  time.Time
	busy [4]int // ticks
	idle [4]int
}

func newMachine(t testing.TB, affinity string) *machine {
	m := &machine{t: t, root: t.TempDir(), now: time.Unix(1000, 0)}
	m.write("/proc/9999/comm", "usher\n")
	if err := os.Symlink("9999", filepath.Join(m.root, "/proc/self")); err != nil {
		t.Fatal(err)
	}
	m.write("/proc/self/status", "Name:\tusher\nCpus_allowed:\tf\nCpus_allowed_list:\t"+affinity+"\nMems_allowed_list:\t0\n")
	m.write("/proc/meminfo", "MemTotal:       16777216 kB\nMemFree:  1 kB\nMemAvailable:   12582912 kB\n")
	m.write("/proc/loadavg", "6.00 2.00 1.00 3/200 900\n")
	m.pass(1, [4]int{})
	return m
}

func (m *machine) write(path, text string) {
	path = filepath.Join(m.root, path)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		m.t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		m.t.Fatal(err)
	}
}

// pass lets a second go by, in which each core is busy for that percentage.
func (m *machine) pass(runnable int, percent [4]int) {
	var stat strings.Builder
	stat.WriteString("cpu  1 2 3 4 5 6 7 8 9 10\n")
	for core := range percent {
		m.busy[core] += percent[core]
		m.idle[core] += 100 - percent[core]
		fmt.Fprintf(&stat, "cpu%d %d 0 0 %d 0 0 0 0 0 0\n", core, m.busy[core], m.idle[core])
	}
	m.write("/proc/stat", fmt.Sprintf("%sintr 5 6\nprocs_running %d\nprocs_blocked 0\n", &stat, runnable))
	m.now = m.now.Add(time.Second)
}

func (m *machine) task(id int, state string, core int, cgroup string) {
	dir := fmt.Sprintf("/proc/%d/task/%d", id, id)
	m.write(dir+"/stat", fmt.Sprintf("%d (a) R (b) %s%s %d 0 0\n", id, state, strings.Repeat(" 7", 35), core))
	m.write(fmt.Sprintf("/proc/%d/cgroup", id), cgroup)
}

func (m *machine) clock() time.Time { return m.now }

func (m *machine) sampler() *Sampler {
	s, err := newProcSampler(m.root, m.clock)
	if err != nil {
		m.t.Fatal(err)
	}
	m.t.Cleanup(s.Close)
	return s
}

func (m *machine) expect(s *Sampler, want loadindex.Sample) {
	m.t.Helper()
	got, err := s.Sample()
	if err != nil {
		m.t.Fatal(err)
	}
	expectSample(m.t, got, want)
}

func expectSample(t testing.TB, got, want loadindex.Sample) {
	t.Helper()
	for signal := range got {
		if !(math.Abs(got[signal]-want[signal]) < 1e-9) {
			t.Fatalf("signal %d: got %v, want %v", signal, got, want)
		}
	}
}
