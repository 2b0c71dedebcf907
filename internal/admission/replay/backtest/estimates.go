package backtest

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/gonum/stat"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/estimate"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/replay"
)

// Estimates says how good the starts were that requests were told at arrival, over those that waited and then started.
type Estimates struct {
	Waited        int     `json:"waited"`
	MedianWaitSec float64 `json:"median_wait_seconds"`
	// ByExpectedShare started by expected_start, and ByLatestShare by latest_start.
	ByExpectedShare float64 `json:"by_expected_share"`
	ByLatestShare   float64 `json:"by_latest_share"`
	// MedianErrorSec is that of expected_start, and MedianBoundSec the median time from arrival to latest_start.
	MedianErrorSec float64 `json:"median_error_seconds"`
	MedianBoundSec float64 `json:"median_bound_seconds"`
	// These are the same for a plan made from declared limits.
	ByLimitsShare        float64 `json:"by_limits_plan_share"`
	LimitsMedianErrorSec float64 `json:"limits_plan_median_error_seconds"`
}

// estimates keeps what each row was told at its arrival.
type estimates struct {
	estimator *estimate.Estimator
	told      []told // by row
}

type told struct {
	expected, latest, byLimits cluster.Millis
	given                      bool
}

func (s *side) startEstimating() {
	options := estimate.Options{Prior: estimate.PriorFor(s.discipline)}
	s.estimates = &estimates{estimate.New(s.run.Scheduler, options), make([]told, len(s.trace.Rows))}
}

func (es *estimates) notify(e *scheduler.Event, job *replay.Job) {
	es.estimator.Notify(e)
	if e.Kind > scheduler.Started || !e.AtArrival {
		return
	}
	if row := job.Row; e.Kind == scheduler.Started {
		es.told[row] = told{e.At, e.At, e.At, true}
	} else if said, ok := es.estimator.Of(e.At, e.Ticket); ok {
		es.told[row] = told{said.Expected, said.Latest, es.estimator.ByLimits(e.At, e.Ticket), true}
	}
}

// cells returns a row's expected_start and latest_start.
func (es *estimates) cells(row int) (expected, latest string) {
	if es == nil || !es.told[row].given {
		return "", ""
	}
	return formatInstant(es.told[row].expected), formatInstant(es.told[row].latest)
}

func formatInstant(at cluster.Millis) string { return strconv.FormatFloat(seconds(at), 'f', -1, 64) }

// scoreEstimates returns nil unless they were asked for.
func (s *side) scoreEstimates() *Estimates {
	if s.estimates == nil {
		return nil
	}
	var score Estimates
	var waits, errors, bounds, limitsErrors []float64
	count := func(share *float64, met bool) {
		if met {
			*share++
		}
	}
	for i, t := range s.estimates.told {
		if !t.given || s.verdicts[i] != cluster.Admitted || s.starts[i] == s.trace.Rows[i].Arrival {
			continue
		}
		arrival, start := s.trace.Rows[i].Arrival, s.starts[i]
		waits, bounds = append(waits, seconds(start-arrival)), append(bounds, seconds(t.latest-arrival))
		errors, limitsErrors = append(errors, math.Abs(seconds(start-t.expected))), append(limitsErrors, math.Abs(seconds(start-t.byLimits)))
		count(&score.ByExpectedShare, start <= t.expected)
		count(&score.ByLatestShare, start <= t.latest)
		count(&score.ByLimitsShare, start <= t.byLimits)
	}
	if score.Waited = len(waits); score.Waited == 0 {
		return &score
	}
	for _, share := range []*float64{&score.ByExpectedShare, &score.ByLatestShare, &score.ByLimitsShare} {
		*share /= float64(score.Waited)
	}
	score.MedianWaitSec, score.MedianErrorSec = median(waits), median(errors)
	score.MedianBoundSec, score.LimitsMedianErrorSec = median(bounds), median(limitsErrors)
	return &score
}

func median(values []float64) float64 {
	slices.Sort(values)
	return stat.Quantile(0.5, stat.Empirical, values, nil)
}
