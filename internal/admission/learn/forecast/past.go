package forecast

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
)

// Past is demand from before the History began, as a ledger or an imported trace has it.
type Past struct {
	// Hours count all arrivals, those listed below too.
	Hours []HourCount
	// Arrivals are the latest MaxWindow at most, oldest first.
	Arrivals []PastArrival
}

// HourCount is how many of a type arrived in the hour that starts at Hour.
type HourCount struct {
	Hour     cluster.Millis
	Type     *cluster.Name
	Arrivals float64
}

// PastArrival is one request. Its Lifetime counts only if it Ended or Outlasted that.
type PastArrival struct {
	At, Lifetime cluster.Millis
	Fate         Fate
	Request      *cluster.Request
}

// Fate is what had become of a request when it was recalled.
type Fate uint8

// The fates. One that is StillRunning teaches its lifetime through History.Resume.
const (
	NeverRan Fate = iota
	StillRunning
	Ended
	Outlasted // it ran for more than its Lifetime, and its end will never be known
)

// CorrectDeclarations replaces the arrivals' declared lifetimes by what would have been believed
// of them, and returns a predictor that has learned from them.
func (p *Past) CorrectDeclarations() *lifetime.Predictor {
	predictor := &lifetime.Predictor{}
	for i := range p.Arrivals {
		a := &p.Arrivals[i]
		asDeclared := a.Request
		a.Request = predictor.Correct(a.At, a.At, asDeclared)
		if a.Fate == Ended {
			predictor.Learn(asDeclared, a.Lifetime)
		}
	}
	return predictor
}

// Recall sets what came before the first arrival, in place of any earlier Past.
// The history keeps past, which the caller must not change afterwards.
func (h *History) Recall(now cluster.Millis, past Past) { h.past, h.recalledAt = past, now }

func (a *PastArrival) seen() seen {
	switch a.Fate {
	case Ended:
		return seen{a.At, max(a.Lifetime, 0), a.Request, 0}
	case Outlasted:
		return seen{a.At, cutShort(max(a.Lifetime, 0)), a.Request, 0}
	case StillRunning:
		return seen{a.At, stillRunning, a.Request, 0}
	default:
		return seen{a.At, neverRan, a.Request, 0}
	}
}
