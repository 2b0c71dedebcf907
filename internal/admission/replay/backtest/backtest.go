// Package backtest replays a trace under a policy and under admit-all, and compares the two.
package backtest

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/engine"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/parallel"
)

// Learner is a policy that changes as it sees the trace. These calls are all that it gets:
// it is told neither a lifetime nor how long the trace is.
type Learner interface {
	// Policy returns the policy to start with, and the current one after Retune.
	Policy() policy.Policy
	// Arrived comes once for every request, when it has started or is rejected for good,
	// which for one that waits is after its arrival. The lease is NoLease if it was rejected.
	Arrived(now cluster.Millis, d *engine.Decision, lease engine.Lease)
	// Departed precedes Release.
	Departed(now cluster.Millis, lease engine.Lease)
	// Retune precedes each Decide, after the departures due. It returns why Policy is new, or "".
	Retune(ctx context.Context, now cluster.Millis, e *engine.Engine) (why string, err error)
}

// Options says what to replay. Exactly one of Policy and Learner is set.
type Options struct {
	Name    string         // of the policy, for reports
	Policy  policy.Factory // a frozen policy
	Learner Learner
	// Discipline is the order in which the policy serves those who wait.
	Discipline queue.Discipline
	// The policy is held to the Terms, unless it is Plain. Types give the lifetimes that penalties are spread over.
	Terms workload.Terms
	Types []workload.Type
	Plain bool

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
	chosen := newReplay(trace, spec, options.underTerms(learner, options.Plain, trace, spec))
	chosen.progress, chosen.reasons = options.Progress, newReasons(trace, asked)
	waiting := HasPatience(trace)
	if options.Decisions != nil {
		chosen.log = newDecisionLog(options.Decisions, spec, waiting)
	}
	replays := []*replay{chosen}
	if learner != (frozen{baseline}) || options.Terms.Bind() && !options.Plain || waiting && options.Discipline != queue.EASY {
		replays = append(replays, newReplay(trace, spec, options.underTerms(frozen{baseline}, true, trace, spec)))
	}
	admitAll, disciplines := replays[len(replays)-1], []queue.Discipline{options.Discipline, queue.EASY, queue.FCFS}
	withFCFS := waiting && options.Discipline == queue.Slowdown
	if withFCFS {
		replays = append(replays, newReplay(trace, spec, frozen{baseline}))
	}
	for i, r := range replays {
		if waiting {
			r.openLine(disciplines[i])
		}
	}
	errs := make([]error, len(replays))
	parallel.For(len(replays), func(i int) { errs[i] = replays[i].run(ctx) })
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	result := compare(chosen, admitAll, &options)
	if withFCFS {
		result.FCFSWaits = replays[len(replays)-1].breakdown()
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

func (f frozen) Policy() policy.Policy                                { return f.policy }
func (frozen) Arrived(cluster.Millis, *engine.Decision, engine.Lease) {}
func (frozen) Departed(cluster.Millis, engine.Lease)                  {}

func (frozen) Retune(context.Context, cluster.Millis, *engine.Engine) (string, error) { return "", nil }
