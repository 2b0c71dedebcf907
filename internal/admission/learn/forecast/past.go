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
	// Nobody was counting from BlindFrom to BlindTo, or to the History's first arrival if that is sooner:
	// the service was down, or an imported trace had ended.
	BlindFrom, BlindTo cluster.Millis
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

// began returns when the counts began, if that was within their first hour, and otherwise the earliest of times.
// Counted from the start of that hour, a past of a few minutes would show a fraction of its rate.
func (p *Past) began() cluster.Millis {
	const leastListedShare = 0.9 // of those counted; with fewer, the first that is listed is not the first that came
	counted := 0.0
	for _, hour := range p.Hours {
		counted += hour.Arrivals
	}
	if counted == 0 || float64(len(p.Arrivals)) < leastListedShare*counted || p.Arrivals[0].At >= p.Hours[0].Hour+cluster.Hour {
		return -cluster.Forever
	}
	return p.Arrivals[0].At
}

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
