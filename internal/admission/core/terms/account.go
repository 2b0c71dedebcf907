package terms

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// An account follows one promise.
type account struct {
	workload.Promise
	Balance
	party *party
	ends  cluster.Millis // the present window
	// writtenOff is the allowance, or if negative the debt, from before the records started.
	writtenOff float64
	guard

	record Record // of the windows that have ended
	// unrecorded is the part of the present window from before the records started.
	unrecorded Counts
	cut        bool // whether they started within it
}

// Counts are requests, and how many of them were rejected for any reason.
type Counts struct {
	Requests int64 `json:"requests"`
	Rejected int64 `json:"rejected"`
}

// Share returns the share rejected, which is 0 of none.
func (c Counts) Share() float64 { return float64(c.Rejected) / float64(max(c.Requests, 1)) }

func (c Counts) within(limit float64) bool { return c.Share() <= limit+1e-12 }

// Balance is what of an account must survive a restart, besides its shape.
type Balance struct {
	Counts                // in the present window
	Latest cluster.Millis `json:"latest"` // when the last of them came
	// Run is how far rejections that no policy chose have lately run ahead of the promise,
	// in requests, and WorstRun the furthest, which halves with each window.
	Run      float64 `json:"run,omitempty"`
	WorstRun float64 `json:"worst_run,omitempty"`
	// KeptNodes is the room that others must leave, in largest nodes.
	KeptNodes float64 `json:"kept_nodes,omitempty"`
	// ShapeAge counts the requests that could have replaced the shape that the room is kept in.
	ShapeAge int            `json:"shape_age,omitempty"`
	MeanGap  float64        `json:"mean_gap,omitempty"` // between the party's requests, in milliseconds
	FadedAt  cluster.Millis `json:"faded_at,omitempty"`
	Caution
}

// turn starts a new window if the present one has ended. A clock that goes back stays in it.
func (a *account) turn(now cluster.Millis, calendar Calendar) {
	if now < a.ends {
		return
	}
	a.record.add(a.recorded(), a.MaxRejectedShare, !a.cut)
	_, a.ends = calendar.window(a.Window, now)
	a.Counts, a.unrecorded, a.cut, a.writtenOff = Counts{}, Counts{}, false, 0
	a.Run, a.WorstRun = 0, a.WorstRun/2
}

func (a *account) count(now cluster.Millis, rejected, unavoidably bool) {
	a.Requests++
	if rejected {
		a.Rejected++
	}
	if unavoidably {
		a.Run++
	}
	a.Run = max(a.Run-a.MaxRejectedShare, 0)
	a.WorstRun = max(a.WorstRun, a.Run)
	if a.Window == workload.LongRun {
		// It has no windows to forget by, so it forgets as its count grows.
		a.WorstRun *= 1 - 1/float64(a.Requests+1)
	}
	a.noteGap(now - a.Latest)
	a.Latest = max(a.Latest, now)
}

// allowance returns how many more rejections the window could take, were it to end now.
func (a *account) allowance() float64 {
	return a.MaxRejectedShare*float64(a.Requests) - float64(a.Rejected) - a.writtenOff
}

// margin is the allowance to hold back for rejections that no policy chooses: as many as the
// worst recent run of them, and a standard deviation of the count for one that is worse.
func (a *account) margin() float64 {
	return 1 + a.WorstRun + math.Sqrt(float64(a.Requests)*a.MaxRejectedShare*(1-a.MaxRejectedShare))
}

// The levels of ease at which the keeper steps in.
const (
	short    = 1   // below it, the policy's refusals of the party are overruled
	distress = 0.5 // below it, the party need leave no room for other promises
)

// ease returns the allowance that a rejection at now would leave, in margins.
func (a *account) ease(now cluster.Millis) float64 {
	if now >= a.ends {
		return 0
	}
	return (a.allowance() - (1 - a.MaxRejectedShare)) / a.margin()
}
