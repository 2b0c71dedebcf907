package hostsim

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/seating/loadindex"
)

func TestJobsContendForEachResource(t *testing.T) {
	serial := &Kind{Threads: 1}
	compute, copying := job{kind: serial, cpuSec: 20}, job{kind: serial, diskSec: 40}
	for name, test := range map[string]struct {
		background Load
		jobs       []job
		wantSec    float64 // for the last of them, on 2 cores of speed 2 and a disk of speed 4
	}{
		"a core each":       {Load{}, []job{compute, compute}, 10},
		"three on two":      {Load{}, []job{compute, compute, compute}, 15},
		"busy cores":        {Load{CPU: 1.5}, []job{compute}, 20},
		"threads":           {Load{}, []job{{kind: &Kind{Threads: 4}, cpuSec: 40}}, 10},
		"one disk":          {Load{}, []job{copying, copying}, 20},
		"apart":             {Load{Network: 1}, []job{compute, compute, copying}, 10},
		"busy link":         {Load{Network: 0.5}, []job{{kind: serial, networkSec: 10}}, 15},
		"paging":            {Load{Memory: 0.95}, []job{{kind: &Kind{Threads: 1, MemoryBytes: gib}, cpuSec: 20}}, 25},
		"sent on busy link": {Load{Network: 0.5}, []job{{origin: 1, kind: &Kind{Threads: 1, SendSec: 2}, cpuSec: 20}}, 13},
	} {
		m := machine{Host: Host{Cores: 2, Speed: 2, DiskSpeed: 4, MemoryBytes: 2 * gib}, background: []Load{test.background}, stepSec: 7}
		m.share()
		last := &test.jobs[len(test.jobs)-1]
		for i := range len(test.jobs) - 1 {
			m.accept(&test.jobs[i], 0)
		}
		if got := new(whatIf).completionSec(&m, last, 0, 100); math.Abs(got/test.wantSec-1) > 0.005 {
			t.Errorf("%s: %.2f s, want %g", name, got, test.wantSec)
		}
	}
}

func TestReportsLagTheLoad(t *testing.T) {
	s := Equal(1, 0.5)
	w := newWorld(&s, [][]Load{{{}}}, 1)
	w.advance(5, nil)
	w.machines[0].accept(&job{kind: &s.Mix[0], cpuSec: 20}, 0)
	for _, at := range []struct{ sec, tasks float64 }{{5.9, 0}, {6.1, 1}} {
		w.advance(at.sec, nil)
		if sensor := &w.sensors[0]; sensor.tasks != at.tasks || (sensor.filter.Window().Now()[loadindex.CPUBusy] > 0) != (at.tasks > 0) {
			t.Errorf("at %g s the report shows %g tasks, want %g", at.sec, sensor.tasks, at.tasks)
		}
	}
}
