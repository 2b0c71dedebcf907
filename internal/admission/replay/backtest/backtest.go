// Package backtest replays a trace under a policy and under admit-all, and compares the two.
package backtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// Learner is a policy that changes as it sees the trace. These calls are all that it gets:
// it is told neither a lifetime nor how long the trace is.
type Learner interface {
	// Policy returns a fresh instance of the policy to start with, and of the current one after Retune.
	Policy() policy.Policy
	scheduler.Listener
	// Heed tells it, before anything else, of the keeper that holds it to the terms.
	Heed(k *terms.Keeper)
	// Retune precedes each arrival, after the departures due. It returns why Policy is new, or "".
	Retune(ctx context.Context, now cluster.Millis, s *scheduler.Scheduler) (why string, err error)
}

// Options says what to replay. Exactly one of Policy and Learner is set.
type Options struct {
	Name    string         // of the policy, for reports
	Policy  policy.Factory // a frozen policy
	Learner Learner
	// Discipline is the order in which the policy serves those who wait. It is queue.Revenue if nil.
	Discipline queue.Discipline
	// The policy is held to the Terms, unless it is Plain. Types give the lifetimes that penalties are spread over.
	Terms workload.Terms
	Types []workload.Type
	Plain bool
	// Site is the site's own scheduler, where that is known. An order that aims at waits is also held
	// against first come, first served, and the Rivals.
	Site   queue.Discipline
	Rivals []queue.Discipline
	// Estimates has each request told when it will start, and the result say how well.
	Estimates bool
	// Split asks for the gain's parts, which may take one more replay.
	Split bool

	Seed      numeric.Seed       // of the bootstrap
	Decisions io.Writer          // receives the decisions CSV, if set
	Explain   []string           // ids of the requests whose decisions to put into words
	Progress  func(done float64) // told the share replayed so far, if set
}

// baseline is what every policy is compared with, whatever its own placement.
// Those who wait it serves by queue.EASY: in order of arrival, with the gaps filled.
var baseline = policy.AdmitAll{}

// Run replays the trace on a cluster that starts empty.
func Run(ctx context.Context, trace *workload.Trace, spec *cluster.Spec, options Options) (*Result, error) {
	asked, err := rowsWithIDs(trace, options.Explain)
	if err != nil {
		return nil, err
	}
	learner := options.Learner
	if learner == nil {
		learner = frozen{options.Policy()}
	}
	options.Discipline = cmp.Or(options.Discipline, queue.Revenue)
	enforcement := terms.Enforced
	if options.Plain {
		enforcement = terms.Observed
	}
	h := newHistory(trace, spec, &options)
	chosen := h.newSide(learner, enforcement, options.Discipline)
	chosen.progress, chosen.reasons = options.Progress, newReasons(trace, asked)
	if options.Estimates && h.patient {
		chosen.startEstimating()
	}
	if options.Decisions != nil {
		chosen.log = newDecisionLog(options.Decisions, spec, h.patient, h.evictable, chosen.estimates)
	}
	if options.Split {
		fresh := options.Policy
		if fresh == nil {
			fresh = learner.Policy
		}
		chosen.placements = &placements{}
		chosen.placements.add(0, fresh())
	}
	sides := []*side{chosen}
	if learner != (frozen{baseline}) || options.Terms.Bind() && !options.Plain || h.patient && options.Discipline != queue.EASY {
		sides = append(sides, h.newSide(frozen{baseline}, terms.Observed, queue.EASY))
	}
	admitAll := sides[len(sides)-1]
	others, toPlay := h.newRivals(chosen, &options)
	sides = append(sides, toPlay...)
	errs := make([]error, len(sides))
	parallel.For(len(sides), func(i int) { errs[i] = sides[i].play(ctx) })
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	result := compare(chosen, admitAll, &options)
	result.compareRivals(chosen, admitAll, others, &options)
	result.Estimates = chosen.scoreEstimates()
	if options.Split {
		return result, result.split(ctx, chosen, admitAll)
	}
	return result, nil
}

func rowsWithIDs(trace *workload.Trace, ids []string) ([]int, error) {
	var rows []int
	for _, id := range ids {
		i := slices.IndexFunc(trace.Rows, func(row workload.Row) bool { return row.ID == id })
		if i < 0 {
			return nil, fault.Usage(fmt.Sprintf("the trace has no request %q to explain", id), "take an id from the file that --decisions writes")
		}
		rows = append(rows, i)
	}
	slices.Sort(rows)
	return slices.Compact(rows), nil
}

// frozen is the Learner that learns nothing.
type frozen struct{ policy policy.Policy }

func (f frozen) Policy() policy.Policy { return f.policy }
func (frozen) Notify(*scheduler.Event) {}
func (frozen) Heed(*terms.Keeper)      {}

func (frozen) Retune(context.Context, cluster.Millis, *scheduler.Scheduler) (string, error) {
	return "", nil
}

// AssumedTypes returns the types that a learner starts from: with their penalties as price, and
// their weekdays on the clock of a trace that is dated or not.
func AssumedTypes(s *workload.Scenario, dated bool) []workload.Type {
	types := terms.MarkedUp(s).Types
	if dated {
		return workload.OnUnixClock(types)
	}
	return types
}
