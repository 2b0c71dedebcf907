package hostsim

import (
	"math"

	"github.com/usher/usher/internal/seating/loadindex"
)

// sensor is a host's agent: all that a policy may know of the host's load, as of some time in the past.
// The load is constant between events and the filter does not depend on the rate, so one push for each event is exact.
type sensor struct {
	speed       float64 // as calibrated, with an error
	filter      loadindex.Filter
	tasks       float64 // that run, or wait for a core or the disk
	loadAverage float64 // of those, over a minute, as Linux has it

	atSec   float64
	sample  loadindex.Sample
	pending []reading
}

type reading struct {
	atSec  float64
	sample loadindex.Sample
	tasks  float64
}

func (s *sensor) note(atSec float64, sample loadindex.Sample, tasks float64) {
	s.pending = append(s.pending, reading{atSec, sample, tasks})
}

// catchUp takes in the load up to a time.
func (s *sensor) catchUp(toSec float64) {
	seen := 0
	for ; seen < len(s.pending) && s.pending[seen].atSec <= toSec; seen++ {
		r := &s.pending[seen]
		s.hold(r.atSec)
		s.sample, s.tasks = r.sample, r.tasks
	}
	s.pending = s.pending[:copy(s.pending, s.pending[seen:])]
	s.hold(toSec)
}

func (s *sensor) hold(toSec float64) {
	s.filter.Push(toSec, s.sample)
	s.loadAverage = s.tasks + (s.loadAverage-s.tasks)*math.Exp((s.atSec-toSec)/60)
	s.atSec = toSec
}
