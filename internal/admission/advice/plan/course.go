package plan

import (
	"context"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay"
)

// A course is a policy with the later versions that replace it. It suits clusters of about the size that it was learned on.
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
	// termsAlone admits all that fits, except what the promises, penalties and headroom make usher refuse.
	termsAlone = &course{first: policy.AdmitAll{}}
)

// A drive is one run of a course, measured from one time to another.
type drive struct {
	scenario *workload.Scenario
	course   *course
	calendar terms.Calendar
	stream   workload.Stream
	trace    *workload.Trace // in place of a stream
	patient  bool            // whether any request would wait

	begin, from, to cluster.Millis
	periods         int
}

// start returns the run at its beginning.
func (d *drive) start() (*replay.Run, scheduler.Config) {
	config := scheduler.Config{Cluster: d.scenario.Cluster, Policy: d.course.first.New(), Terms: terms.New(d.scenario, d.calendar)}
	config.Terms.RecordFrom(d.from)
	discipline := queue.Revenue
	if d.course == baseline {
		config.Enforcement, discipline = terms.HeadroomOnly, queue.EASY
	}
	if d.patient {
		config.Discipline = discipline
	}
	run := replay.New(config, d.stream)
	run.Tally.From, run.Tally.To = d.from, d.to
	if d.patient {
		run.Waits = account.NewWaits(d.scenario.Cluster.Capacity())
	}
	return run, config
}

// player returns a function that plays the requests on run up to, but not at, a time.
func (d *drive) player(run *replay.Run) func(end cluster.Millis) {
	if d.trace == nil {
		return run.Until
	}
	rows := d.trace.Rows
	return func(end cluster.Millis) {
		for ; len(rows) > 0 && rows[0].Arrival < end; rows = rows[1:] {
			row := &rows[0]
			run.PassTo(row.Arrival)
			run.Arrive(row.Arrival, &row.Request, replay.Job{Lifetime: row.Lifetime, Resizes: d.trace.Resizes[row.ID]}, row.AlreadyRunning)
		}
		run.PassTo(end - 1)
	}
}

func (d *drive) run(ctx context.Context) *outcome {
	run, config := d.start()
	keeper, playUntil := config.Terms, d.player(run)
	const looksForCtrlC = 64
	now, later := d.begin, d.course.later
	advance := func(end cluster.Millis) {
		for now < end && ctx.Err() == nil {
			for ; len(later) > 0 && later[0].from <= now; later = later[1:] {
				run.SetPolicy(now, later[0].rule.New(), config.Enforcement)
			}
			now = min(now+(d.to-d.begin)/looksForCtrlC+1, end)
			if len(later) > 0 {
				now = min(now, later[0].from)
			}
			playUntil(now)
		}
	}

	o, hours := &outcome{hasQueue: d.patient}, (d.to-d.from).Hours()/float64(d.periods)
	var earned, paid float64
	for period := 1; period <= d.periods; period++ {
		end := d.to - (d.to-d.from)/cluster.Millis(d.periods)*cluster.Millis(d.periods-period)
		advance(end)
		revenue, penalties := run.Tally.Revenue(end), keeper.Penalties()
		o.revenues, o.penalties = append(o.revenues, (revenue-earned)/hours), append(o.penalties, (penalties-paid)/hours)
		earned, paid = revenue, penalties
	}
	o.records, o.waiting = keeper.RecordsUntil(d.to), int64(run.Waiting())
	o.evictions = []float64{float64(run.Tally.Evicted()) / (d.to - d.from).Hours()}
	for _, row := range run.Tally.ByType {
		o.requests, o.rejected = o.requests+row.Answered(), o.rejected+row.Rejected()
	}
	if d.patient {
		o.waitSeconds = run.Waits.Breakdown().MeanSec * float64(o.requests-o.rejected)
	}
	return o
}
