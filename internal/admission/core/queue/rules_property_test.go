package queue_test

import (
	"cmp"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/testrun"
)

var tenants = []string{"x", "y", "z"}

// drawTree returns a lab with three tenants. Only where they may lend, some do.
func drawTree(t *rapid.T, mayLend bool) []cluster.Customer {
	cpus := func(label string, least int) cluster.Amounts {
		if rapid.Bool().Draw(t, "has "+label) {
			return cluster.Amounts{"cpu": cluster.Amount(rapid.IntRange(least, 30).Draw(t, label)) * cluster.Unit}
		}
		return nil
	}
	tree := []cluster.Customer{{Name: "lab", Share: 1, Quota: cpus("lab's quota", 10)}}
	for _, name := range tenants {
		c := cluster.Customer{
			Name: name, Parent: "lab", Share: float64(rapid.IntRange(0, 3).Draw(t, "share")),
			Quota: cpus("quota", 0), Limit: cpus("limit", 4), MaxRunning: rapid.IntRange(0, 4).Draw(t, "max running"),
		}
		if mayLend && rapid.Bool().Draw(t, "lends") {
			c.Lends = c.Quota
		}
		tree = append(tree, c)
	}
	return tree
}

func drawMaintenance(t *rapid.T) (windows []cluster.Maintenance) {
	for range rapid.IntRange(0, 2).Draw(t, "windows") {
		from := cluster.Millis(rapid.IntRange(0, 600).Draw(t, "from")) * minute
		pools := rapid.SampledFrom([][]string{nil, {"a"}, {"b"}}).Draw(t, "pools")
		windows = append(windows, cluster.Maintenance{From: from, To: from + hour, Pools: pools, Drain: hour})
	}
	return windows
}

func drawDepth(t *rapid.T) int { return rapid.IntRange(1, 4).Draw(t, "depth") }

func drawTenantsAndTiers(t *rapid.T, jobs []job, topTier int) []job {
	for i := range jobs {
		jobs[i].of(rapid.SampledFrom(tenants).Draw(t, "tenant")).inTier(int32(rapid.IntRange(0, topTier).Draw(t, "tier")))
	}
	return jobs
}

func (j *job) runsAt(at cluster.Millis) bool {
	return j.ran() && j.settled <= at && at < j.settled+j.lifetime
}

// auditBounds recounts what each customer runs at each start.
func auditBounds(t *rapid.T, tree []cluster.Customer, jobs []job) {
	for _, starter := range jobs {
		cpus, running := map[string]cluster.Amount{}, map[string]int{}
		for _, j := range jobs {
			for _, name := range []string{"lab", j.Customer.Text} {
				if j.runsAt(starter.settled) {
					cpus[name], running[name] = cpus[name]+j.Demand[0]*cluster.Amount(j.Count), running[name]+1
				}
			}
		}
		var borrowed, lendable cluster.Amount
		for _, c := range tree {
			quota, hasQuota := c.Quota["cpu"]
			limit, hasLimit := c.Limit["cpu"]
			if hasLimit && cpus[c.Name] > limit || c.MaxRunning > 0 && running[c.Name] > c.MaxRunning || c.Parent == "" && hasQuota && cpus[c.Name] > quota {
				t.Fatalf("at %d, %+v runs %d requests with %s cpu", starter.settled, c, running[c.Name], cpus[c.Name])
			}
			if hasQuota && c.Parent != "" {
				borrowed, lendable = borrowed+max(cpus[c.Name]-quota, 0), lendable+c.Lends["cpu"]
			}
		}
		if borrowed > lendable {
			t.Fatalf("at %d, %s cpu are borrowed of %s", starter.settled, borrowed, lendable)
		}
	}
}

func auditMaintenance(t *rapid.T, spec *cluster.Spec, jobs []job) {
	fleet := place.New(spec, place.FirstFit)
	for _, j := range jobs {
		for _, w := range spec.Site.Maintenance {
			onIt := func(seat place.Seat) bool { return w.Pools == nil || w.Pools[0] == fleet.Pool(seat.Node).Name }
			if j.ran() && j.settled < w.To && j.settled+cmp.Or(j.DeclaredLifetime, w.Drain+1) > w.From && slices.ContainsFunc(j.seats, onIt) {
				t.Fatalf("%+v runs into %+v", j, w)
			}
		}
	}
}

func TestAllRulesTogetherHoldAndNobodyIsLeftWaiting(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		spec, usable, fresh := drawRigs(t)
		spec.Site = &cluster.Site{
			Customers: drawTree(t, true), Shared: rapid.Bool().Draw(t, "shared"), ReservationDepth: drawDepth(t), Maintenance: drawMaintenance(t),
		}
		r := fresh(rapid.SampledFrom(queue.Disciplines).Draw(t, "discipline"))
		jobs := r.play(drawTenantsAndTiers(t, drawJobs(t, false), 2))
		audit(t, spec, jobs, usable)
		auditBounds(t, spec.Site.Customers, jobs)
		auditMaintenance(t, spec, jobs)
		for _, j := range jobs {
			if j.settled == undecided || j.settled > 100*cluster.Day {
				t.Fatalf("it starves: %+v", j)
			}
		}
	})
}

// Where lifetimes are as declared, a tier starts just as it would if no lower one came while it waits.
func TestALowerTierNeverDelaysAHigherOne(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		const processors = 16
		spec := &cluster.Spec{
			Resources: []string{"cpu"}, Pools: []cluster.Pool{{Name: "all", Count: 1, Capacity: cluster.Vector{processors * cluster.Unit}}},
			Site: &cluster.Site{ReservationDepth: drawDepth(t)},
		}
		d := rapid.SampledFrom([]queue.Discipline{queue.Revenue, queue.EASY, queue.EASYSJBF, queue.FCFS}).Draw(t, "discipline")
		draw := func(label string, tier int32, most int, from, to cluster.Millis) (jobs []job) {
			for i := range rapid.IntRange(1, most).Draw(t, label) {
				j := honest(0, cluster.Millis(rapid.IntRange(1, 200).Draw(t, "lifetime"))*minute+cluster.Millis(i*i)).inTier(tier)
				j.Demand, j.Count = cluster.Vector{cluster.Unit}, rapid.IntRange(1, processors).Draw(t, "width")
				j.arrival = cluster.Millis(rapid.Int64Range(int64(from), int64(to)).Draw(t, "arrival"))
				jobs = append(jobs, *j.pays(float64(1 - tier)))
			}
			slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
			return jobs
		}
		running, high, low := draw("running", 1, 4, 0, 0), draw("high", 1, 8, 1, 1), draw("low", 0, 20, 1, 9*hour)
		alone := newRig(spec, policy.AdmitAll{}, d).play(slices.Concat(running, high))
		for i, j := range newRig(spec, policy.AdmitAll{}, d).play(slices.Concat(running, high, low))[:len(alone)] {
			if j.settled > alone[i].settled {
				t.Fatalf("%+v would have started at %d", j, alone[i].settled)
			}
		}
	})
}

func TestNoRequestStartsWhereOneOfAHigherTierCould(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		spec := under(cluster.Site{ReservationDepth: drawDepth(t), Shared: true}, drawCluster(t))
		jobs := drawTenantsAndTiers(t, drawJobs(t, false), 2)
		for i := range jobs {
			jobs[i].Demand, jobs[i].Count, jobs[i].Selector, jobs[i].DeclaredLifetime = jobs[0].Demand, jobs[0].Count, nil, jobs[0].DeclaredLifetime
		}
		jobs = newRig(spec, choosy{leastPrice: 2}, rapid.SampledFrom(queue.Disciplines).Draw(t, "discipline")).play(jobs)
		for _, low := range jobs {
			for _, high := range jobs {
				if low.ran() && high.PriorityTier > low.PriorityTier && high.arrival < low.settled && high.settled > low.settled {
					t.Fatalf("%+v passed %+v", low, high)
				}
			}
		}
	})
}

func TestEveryReservationIsMetWhereDeclarationsHold(t *testing.T) {
	testrun.Property(t, func(t *rapid.T) {
		site := cluster.Site{Customers: drawTree(t, false), ReservationDepth: drawDepth(t), Maintenance: drawMaintenance(t)}
		d := rapid.SampledFrom([]queue.Discipline{queue.Revenue, queue.EASY, queue.EASYSJBF}).Draw(t, "discipline")
		r, promised := newRigUnder(drawHeadroom(t), under(site, drawCluster(t)), policy.AdmitAll{}, d), map[int64]cluster.Millis{}
		r.afterCommand = func() {
			for _, res := range r.Queue().Save().Reservations {
				if res.Nodes != nil {
					promised[res.Holder.Ticket] = min(cmp.Or(promised[res.Holder.Ticket], forever), res.StartAt)
				}
			}
		}
		jobs := r.play(drawTenantsAndTiers(t, drawJobs(t, true), 0))
		for ticket, at := range promised {
			if jobs[ticket].settled > at {
				t.Fatalf("promised %d to %+v", at, jobs[ticket])
			}
		}
	})
}
