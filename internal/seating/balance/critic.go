package balance

import (
	"math"
	"slices"

	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/seating/loadindex"
)

// G is the worth of a job's speed-up s, its time without balancing over its time with:
//
//	G(s) = 1 − exp(−c (s − 1) / (s + 1)), with c = 1
//
// It runs from −1.72 to 0.63, so a slow-down costs more than the same speed-up gains. Source: Mehra and Wah, §III.A.
func G(speedUp float64) float64 { return 1 - math.Exp(2/(speedUp+1)-1) }

// decision is a choice of host, kept while feedback may still be due to it.
type decision struct {
	job     Job
	host    *host
	sender  *sender
	usage   loadindex.Usage
	threads float64

	view      loadindex.Host // as the origin saw it
	reportSec float64        // when the report behind that was taken
	sendSec   float64

	startSec, endSec float64 // its temporal scope; the end is +Inf while the job runs
	typicalSec       float64 // the time expected on the chosen host
	localSec         float64 // and on the origin
	expectedSec      float64 // and under the policy, before the draw
	familiar         bool    // the command had run before, so those times mean something

	policy   policy
	gradient []float64
}

// maxEnded bounds the ended decisions that a long job keeps in scope on one host.
const maxEnded = 256

// critic shares feedback among the decisions that sent jobs to one host. Jobs on other hosts
// cannot have slowed this one's, so their decisions are outside its causal scope.
type critic struct {
	decisions []*decision // oldest first
}

type credit struct {
	decision *decision
	share    float64
}

// share divides the feedback of a job that has just ended among the decisions whose jobs ran beside it, its own
// included, in proportion to their eligibility exp(−age / typical run time). The age is the time between the two decisions.
func (c *critic) share(ended *decision) []credit {
	var credits []credit
	sum := 0.0
	for _, d := range c.decisions {
		if d == ended || d.endSec > ended.startSec && d.startSec < ended.endSec {
			eligibility := math.Exp(-math.Abs(ended.startSec-d.startSec) / d.typicalSec)
			credits, sum = append(credits, credit{d, eligibility}), sum+eligibility
		}
	}
	for i := range credits {
		credits[i].share /= sum
	}
	return credits
}

// unforeseen returns the mean load, while a job ran, of the jobs that its origin could not count when it chose.
func (c *critic) unforeseen(ended *decision) (usage loadindex.Usage) {
	later := false
	for _, d := range c.decisions {
		if later || d.sender != ended.sender && d.startSec+d.sendSec > ended.reportSec {
			overlapSec := min(d.endSec, ended.endSec) - max(d.startSec, ended.startSec)
			usage = usage.Plus(d.usage, numeric.Clamp(overlapSec/(ended.endSec-ended.startSec), 0, 1))
		}
		later = later || d == ended
	}
	return usage
}

// forget drops the decisions whose jobs ended before any that is still running began.
func (c *critic) forget() {
	earliestSec, ended := math.Inf(1), 0
	for _, d := range c.decisions {
		if math.IsInf(d.endSec, 1) {
			earliestSec = min(earliestSec, d.startSec)
		} else {
			ended++
		}
	}
	c.decisions = slices.DeleteFunc(c.decisions, func(d *decision) bool {
		if math.IsInf(d.endSec, 1) || d.endSec > earliestSec && ended <= maxEnded {
			return false
		}
		ended--
		return true
	})
}

func (c *critic) drop(abandoned *decision) {
	c.decisions = slices.DeleteFunc(c.decisions, func(d *decision) bool { return d == abandoned })
	c.forget()
}
