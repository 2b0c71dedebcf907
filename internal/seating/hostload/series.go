package hostload

import (
	"fmt"
	"io"
	"math"

	"github.com/usher/usher/internal/seating/loadindex"
)

// MaxPoints bounds a series: over three weeks at one a second.
const MaxPoints = 2_000_000

// Resource is one of the four things that jobs contend for.
type Resource int

// The resources, with the unit that a Point has each in.
const (
	CPU       Resource = iota // tasks that run or wait to, per core; 1 keeps every core busy
	Memory                    // share in use
	Disk                      // bytes a second, read and written
	Network                   // bytes a second, in the busier direction
	Resources                 // how many there are
)

func (r Resource) String() string { return [Resources]string{"cpu", "memory", "disk", "network"}[r] }

// Point is the load at one step of a series.
type Point [Resources]float64

// Series is a host's load at even steps of time. It has at least one point.
type Series struct {
	Name    string
	StepSec float64
	Points  []Point
}

// Seconds returns how long the series lasts.
func (s *Series) Seconds() float64 { return s.StepSec * float64(len(s.Points)) }

// At returns the load at a time that is not negative. After its end the series starts again.
func (s *Series) At(seconds float64) Point {
	return s.Points[int(math.Mod(seconds/s.StepSec, float64(len(s.Points))))]
}

// Values returns the load on one resource.
func (s *Series) Values(r Resource) []float64 {
	values := make([]float64, len(s.Points))
	for i, point := range s.Points {
		values[i] = point[r]
	}
	return values
}

// Point returns the last sample as a series holds it.
func (s *Sampler) Point() Point {
	signals := s.latest.signals
	cpu := signals[loadindex.CPUBusy]
	if cpu > 0.9 { // below that, a queue seen at one instant is noise
		cpu = max(cpu, signals[loadindex.RunQueue])
	}
	return Point{cpu, signals[loadindex.MemoryUsed], s.latest.diskBytesPerSec, s.latest.networkBytesPerSec}
}

const seriesHead = "# usher load series version 1\nseconds,cpu,memory,disk_bytes_per_second,network_bytes_per_second\n"

// Write writes the series as CSV, which ReadSeries reads.
func (s *Series) Write(w io.Writer) error {
	_, err := io.WriteString(w, seriesHead)
	for i := 0; i < len(s.Points) && err == nil; i++ {
		p := s.Points[i]
		_, err = fmt.Fprintf(w, "%.10g,%.4f,%.4f,%.0f,%.0f\n", float64(i)*s.StepSec, p[CPU], p[Memory], p[Disk], p[Network])
	}
	return err
}
