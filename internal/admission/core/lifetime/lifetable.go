package lifetime

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
)

const (
	// A scheduler takes a while to stop a job at its limit. So a declaration has held if it is
	// overrun by a factor of grace, or by timeToStop where that is less than the declaration itself.
	grace, timeToStop = 1.05, 3 * cluster.Minute
	// binWidth is the ratio between the ends of neighbouring bins: four to a doubling.
	binWidth = 1.189207115002721
	bins     = 144 // enough for a millisecond that turns out to be two years
)

// binEnds are the greatest overruns of the bins. Bin 0 is for the declarations that held.
var binEnds = func() (ends [bins]float64) {
	for b := range ends {
		ends[b] = grace * math.Pow(binWidth, float64(b))
	}
	return ends
}()

const (
	// An outcome is one part of a bin's estimate in as many as the bin has seen, up to memory.
	// Trust is lost faster than it is won: a broken declaration is one part in brokenMemory at most.
	memory, brokenMemory = 32, 8
	// establishedAfter is the number of ends after which a record stands on its own.
	establishedAfter = 8
)

// A record is a life table of overruns, in which running requests count as far as they have come.
// Source: Kaplan and Meier, JASA 53(282), 1958; here with moving averages, to follow a change.
type record struct {
	bins []bin // as far as any request has been seen
	ends int   // up to establishedAfter
}

type bin struct {
	hazard float32 // the share that ended in the bin, of those that reached it
	seen   uint8   // up to memory
}

func (rec *record) isEstablished() bool { return rec.ends >= establishedAfter }

// observe counts a request that ended in bin b, or else outlived it.
func (rec *record) observe(b int, ended bool) {
	if b == len(rec.bins) {
		rec.bins = append(rec.bins, bin{})
	}
	at := &rec.bins[b]
	at.seen = min(at.seen+1, memory)
	switch {
	case ended:
		at.hazard += (1 - at.hazard) / float32(at.seen)
		rec.ends = min(rec.ends+1, establishedAfter)
	case b == 0:
		at.hazard -= at.hazard / float32(min(at.seen, brokenMemory))
	default:
		at.hazard -= at.hazard / float32(at.seen)
	}
}

// quantile returns the bin by which that share have ended, or else the first that none has been through.
func (rec *record) quantile(share float64) int {
	surviving := 1.0
	for b, at := range rec.bins {
		surviving *= 1 - float64(at.hazard)
		if surviving < 1-share {
			return b
		}
	}
	return min(len(rec.bins), bins-1)
}

// heldUntil returns how long a request may run with its declaration still counting as held.
func heldUntil(declared cluster.Millis) cluster.Millis { return overrunBinEnd(declared, 0) }

// overrunBinEnd returns the longest lifetime that falls in bin b.
func overrunBinEnd(declared cluster.Millis, b int) cluster.Millis {
	if b == bins-1 {
		return never
	}
	return max(Stretched(declared, binEnds[b]), declared+min(declared, timeToStop))
}
