package queue_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/scheduler"
	"github.com/usher/usher/internal/numeric"
	"github.com/usher/usher/internal/testrun"
)

// backlog has each customer ask for 1.3 times its part of the GPUs, or for 45% of them if that is more.
// The customers differ in how wide and how long their jobs are.
func backlog(seed numeric.Seed, parts map[string]float64, nodes int, span cluster.Millis) (jobs []job) {
	for k, name := range []string{"large", "middle", "small"} {
		random, customer := seed.Named(name).Random(), &cluster.Name{Text: name}
		for work := 0.0; work < max(1.3*parts[name], 0.45)*float64(8*nodes)*span.Hours(); {
			width, hours := 1<<random.IntN(6-k), min(math.Exp(1.3*random.NormFloat64())/float64(1+k), 24)
			j := gpus(float64(min(width, 8)), cluster.FromHours(hours)).times(max(width/8, 1)).declares(cluster.FromHours(hours * (1 + 3*random.Float64())))
			j.Customer, j.arrival = customer, cluster.Millis(random.Int64N(int64(span)))
			jobs, work = append(jobs, *j), work+float64(width)*hours
		}
	}
	slices.SortFunc(jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	return jobs
}

func TestUnderABacklogEachGetsItsShareAndSlowdownBeatsFairShare(t *testing.T) {
	testrun.Long(t)
	const nodes, span = 8, 10 * cluster.Day
	site := cluster.Site{Shared: true, Customers: []cluster.Customer{
		{Name: "large", Share: 3}, {Name: "rest", Share: 2}, {Name: "middle", Parent: "rest", Share: 3}, {Name: "small", Parent: "rest", Share: 1},
	}}
	parts := map[string]float64{"large": 0.6, "middle": 0.3, "small": 0.1}
	jobs, slowdowns := backlog(1, parts, nodes, span), map[queue.Discipline]float64{}
	for _, d := range []queue.Discipline{queue.Slowdown, queue.FairShare} {
		r := newRig(under(site, gpuNodes(nodes)), policy.AdmitAll{}, d)
		r.config.Predictor, r.config.RealLifetimes = &lifetime.Predictor{}, true
		r.Scheduler = scheduler.New(r.config)
		used, inAll := map[string]float64{}, 0.0
		for _, j := range r.play(jobs) {
			use := j.Demand[1].Float() * float64(j.Count) * cluster.Overlap(j.settled, j.settled+j.lifetime, 0, span).Hours()
			used[j.Customer.Text], inAll = used[j.Customer.Text]+use, inAll+use
			slowdowns[d] += account.BoundedSlowdown(j.settled-j.arrival, j.lifetime) / float64(len(jobs))
		}
		t.Logf("%s: slowdown %.0f, GPUs %.1f%% busy, parts %.3f, %.3f and %.3f", d, slowdowns[d],
			100*inAll/(8*nodes*span.Hours()), used["large"]/inAll, used["middle"]/inAll, used["small"]/inAll)
		for name, part := range parts {
			if got := used[name] / inAll; math.Abs(got/part-1) > 0.05 {
				t.Errorf("under %s, %s has %.3f of the use, for a share of %.3f", d, name, got, part)
			}
		}
	}
	if ratio := slowdowns[queue.Slowdown] / slowdowns[queue.FairShare]; ratio > 0.75 {
		t.Errorf("the slowdown is %.2f of fair-share's", ratio)
	}
}
