package hostload

import (
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/usher/usher/internal/seating/loadindex"
)

// pinnedSampler measures one of this machine's real cores.
func pinnedSampler(t testing.TB) (*processor, int) {
	files := newKernelFiles("/")
	t.Cleanup(files.close)
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		t.Fatal(err)
	}
	core := 0
	for !allowed.IsSet(core) {
		core++
	}
	mine := map[int]bool{core: true}
	return &processor{files: files, mine: mine, cores: 1, census: newCensus(files, mine, nil)}, core
}

func TestSeesFourRealLoopsOnItsCore(t *testing.T) {
	if _, err := exec.LookPath("taskset"); err != nil {
		t.Skip("no taskset on the PATH")
	}
	p, core := pinnedSampler(t)
	for range 4 {
		loop := exec.CommandContext(t.Context(), "taskset", "-c", strconv.Itoa(core), "sh", "-c", "while :; do :; done")
		if err := loop.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = loop.Wait() })
	}
	var got reading
	for range 100 { // other work on the machine can only add to the queue
		time.Sleep(100 * time.Millisecond)
		if err := p.read(0.1, &got); err != nil {
			t.Fatal(err)
		}
		if s := got.signals; s[loadindex.RunQueue] >= 4 && s[loadindex.CPUPressure] == 1 && s[loadindex.CPUBusy] > 0.9 {
			return
		}
	}
	t.Errorf("got %v", got.signals)
}

func TestALapVisitsABusyProcessAndPassesOverASleepingOne(t *testing.T) {
	p, _ := pinnedSampler(t)
	start := func(command ...string) string {
		cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Wait() })
		return strconv.Itoa(cmd.Process.Pid)
	}
	busy, asleep := start("sh", "-c", "while :; do :; done"), start("sleep", "100")
	for range 100 {
		time.Sleep(100 * time.Millisecond)
		p.census.earn(0.1)
		p.census.startLap(10)
		if visits := p.census.lap.processes; slices.Contains(visits, busy) && !slices.Contains(visits, asleep) {
			return
		}
	}
	t.Errorf("the lap visits %v; %s is busy and %s asleep", p.census.lap.processes, busy, asleep)
}

func TestSpeedIsOfTheOrderOfOne(t *testing.T) {
	if speed := Speed(); speed < 0.005 || speed > 20 {
		t.Errorf("got %v", speed)
	}
}

// BenchmarkSampleAt10Hz sleeps between samples, as an agent does, so that caches are as cold.
// Run it with -benchtime 100x, and under taskset for a host that is part of a machine.
func BenchmarkSampleAt10Hz(b *testing.B) {
	s, err := NewSampler()
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	spent := 0.0
	for b.Loop() {
		time.Sleep(100 * time.Millisecond)
		before := ThreadSeconds()
		if _, err := s.Sample(); err != nil {
			b.Fatal(err)
		}
		spent += ThreadSeconds() - before
	}
	b.ReportMetric(100*spent/b.Elapsed().Seconds(), "%core")
	b.ReportMetric(Speed(), "speed")
}
