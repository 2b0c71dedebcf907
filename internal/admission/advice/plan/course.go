package plan

import (
	"context"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/promise"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
)

// A course is a policy over time. It suits clusters near the one that it was learned on.
type course struct {
	first policy.Rule
	later []version
}

type version struct {
	from cluster.Millis
	rule policy.Rule
}

var (
	// baseline is admit-all. It leaves the headroom free, but keeps promises only by having room.
	baseline = &course{first: policy.AdmitAll{}}
	// termsAlone is usher where it refuses only for the sake of the terms.
	termsAlone = &course{first: policy.AdmitAll{}}
)

// A drive is one run of a course, measured from one time to another.
type drive struct {
	scenario *workload.Scenario
	course   *course
	calendar promise.Calendar
	start    func(policy.Policy) *sim.Run
	patient  bool // whether any request would wait

	begin, from, to cluster.Millis
	periods         int
}

func (d *drive) policy(keeper *promise.Keeper, rule policy.Rule) policy.Policy {
	if d.course != baseline {
		return keeper.Wrap(rule.New())
	}
	headroom := &workload.Scenario{Cluster: d.scenario.Cluster, Terms: workload.Terms{HeadroomNodes: d.scenario.Terms.HeadroomNodes}}
	return keeper.Observe(promise.New(headroom, d.calendar).Wrap(rule.New()))
}

func (d *drive) run(ctx context.Context) *outcome {
	keeper := promise.New(d.scenario, d.calendar)
	keeper.RecordFrom(d.from)
	run, tally := d.start(d.policy(keeper, d.course.first)), &sim.Tally{From: d.from, To: d.to}
	if d.patient {
		tally.Waits = queue.NewBook(d.scenario.Cluster.Capacity())
		if d.course == baseline {
			run.OpenLine(queue.EASY)
		} else {
			run.OpenLine(queue.Revenue)
		}
	}
	const looksForCtrlC = 64
	now, later := d.begin, d.course.later
	advance := func(end cluster.Millis) {
		for now < end && ctx.Err() == nil {
			for ; len(later) > 0 && later[0].from <= now; later = later[1:] {
				run.Engine.SetPolicy(d.policy(keeper, later[0].rule))
			}
			if now = min(now+(d.to-d.begin)/looksForCtrlC+1, end); len(later) > 0 {
				now = min(now, later[0].from)
			}
			run.Until(now, tally)
		}
	}

	o, hours := &outcome{hasLine: d.patient}, (d.to-d.from).Hours()/float64(d.periods)
	var earned, paid float64
	for period := 1; period <= d.periods; period++ {
		end := d.to - (d.to-d.from)/cluster.Millis(d.periods)*cluster.Millis(d.periods-period)
		advance(end)
		revenue, penalties := earnedBy(end, run, tally), keeper.Penalties()
		o.revenues, o.penalties = append(o.revenues, (revenue-earned)/hours), append(o.penalties, (penalties-paid)/hours)
		earned, paid = revenue, penalties
	}
	o.records, o.waiting = keeper.RecordsUntil(d.to), int64(run.Waiting())
	for _, row := range tally.ByType {
		o.requests, o.rejected = o.requests+row.Offered, o.rejected+row.Offered-row.Admitted
	}
	if d.patient {
		o.waitSeconds = tally.Waits.Breakdown().MeanSec * float64(o.requests-o.rejected)
	}
	return o
}

// earnedBy takes from the tally, which books each stay at its start, what is yet to be earned.
func earnedBy(now cluster.Millis, run *sim.Run, tally *sim.Tally) float64 {
	revenue := tally.Revenue()
	if now < tally.To {
		for _, resident := range run.Residents() {
			revenue -= resident.Request.RevenuePerHour() * cluster.Overlap(now, resident.End, tally.From, tally.To).Hours()
		}
	}
	return revenue
}
