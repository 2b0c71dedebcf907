package queue_test

import (
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
)

// reserving is every discipline that keeps reservations from one event to the next.
var reserving = []queue.Discipline{queue.Revenue, queue.Slowdown, queue.EASY, queue.EASYSJBF, queue.WFP3}

// passing is every discipline that lets a request pass another.
var passing = append([]queue.Discipline{queue.FairShare}, reserving...)

func (j *job) inTier(tier int32) *job { j.PriorityTier = tier; return j }
func (j *job) of(name string) *job    { j.Customer = &cluster.Name{Text: name}; return j }

func (j *job) in(zones string) *job {
	j.Selector, _ = cluster.ParseSelector("zone=" + zones)
	return j
}

func honest(amount float64, lifetime cluster.Millis) *job {
	return gpus(amount, lifetime).declares(lifetime)
}

func ofGPUs(amount cluster.Amount) cluster.Amounts {
	return cluster.Amounts{"gpu": amount * cluster.Unit}
}

func under(site cluster.Site, spec *cluster.Spec) *cluster.Spec {
	spec.Site = &site
	return spec
}

func twoZones() *cluster.Spec {
	spec := gpuNodes(1)
	spec.Pools = append(spec.Pools, spec.Pools[0])
	for i, zone := range []string{"a", "b"} {
		spec.Pools[i].Name, spec.Pools[i].Labels = zone, map[string]string{"zone": zone}
	}
	return spec
}

func wantReason(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("the reason is %q, want %q in it", got, want)
	}
}

func TestAHigherTierTakesTheReservation(t *testing.T) {
	forEach(t, queue.Disciplines, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, honest(8, hour))
		low := r.submit(0, honest(8, minute).pays(99))
		var high []*job
		for range 70 { // more than any discipline gives before a turn by age
			high = append(high, r.submit(minute, honest(8, hour).inTier(1).pays(0.01)))
		}
		highest := r.submit(2*minute, honest(8, hour).inTier(7))
		r.drain()
		wantStart(t, highest, hour, hour)
		wantStart(t, high[0], 2*hour, 2*hour)
		wantStart(t, low, 72*hour, 72*hour)
	})
}

func TestALowerTierFillsOnlyGapsThatDelayNoHigherOne(t *testing.T) {
	forEach(t, passing, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, honest(4, hour))
		first := r.submit(0, honest(6, hour).inTier(1))
		brief := r.submit(minute, honest(1, minute))
		second := r.submit(5*minute, honest(8, hour).inTier(1))
		long := r.submit(6*minute, honest(2, 9*hour)) // the first could spare that, but not the second
		r.drain()
		wantStart(t, brief, minute, minute)
		wantStart(t, first, hour, 2*hour)
		wantStart(t, second, hour, 2*hour)
		wantStart(t, long, 2*hour, 3*hour)
	})
}

func TestAHigherTierClaimsOnlyTheNodesThatItCouldUse(t *testing.T) {
	forEach(t, reserving, func(t *testing.T, d queue.Discipline) {
		r := newRig(twoZones(), policy.AdmitAll{}, d)
		r.submit(0, honest(4, hour).in("a"))
		r.submit(0, honest(8, hour).in("a").inTier(1))
		r.submit(0, honest(8, hour).in("a").inTier(1))
		wantStart(t, r.submit(1, honest(1, 9*hour)), 1, 1)
		wantReason(t, r.submit(2, honest(1, minute).in("a").waitsFor(0)).why, "the higher priority tier 1 waits")
	})
}

func TestThePolicyDoesNotHoldBackAHigherTier(t *testing.T) {
	r := newRig(gpuNodes(1), choosy{leastPrice: 2}, queue.Revenue)
	wantStart(t, r.submit(0, gpus(1, hour).inTier(1)), 0, 0)
}

func TestSJBFAndWFP3HaveTheirOrders(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, queue.EASYSJBF)
	r.submit(0, honest(4, 9*hour))
	r.submit(0, honest(4, hour))
	wide, longer, shorter := r.submit(0, honest(8, hour)), r.submit(0, honest(4, 3*hour)), r.submit(0, honest(4, 2*hour))
	r.drain()
	wantStart(t, shorter, hour, hour)
	wantStart(t, longer, 3*hour, 3*hour)
	wantStart(t, wide, 9*hour, 9*hour)

	r = newRig(gpuNodes(1), policy.AdmitAll{}, queue.WFP3)
	r.submit(0, honest(8, hour))
	holder, brief := r.submit(0, honest(8, 9*hour)), r.submit(30*minute, honest(8, minute))
	r.drain()
	wantStart(t, brief, hour, hour)
	wantStart(t, holder, hour+minute, hour+minute)
}

func TestEachPartitionHasItsOwnReservation(t *testing.T) {
	forEach(t, passing, func(t *testing.T, d queue.Discipline) {
		r := newRig(twoZones(), policy.AdmitAll{}, d)
		r.submit(0, honest(4, 9*hour).in("a"))
		r.submit(0, honest(4, hour).in("b"))
		inA, inB := r.submit(0, honest(8, hour).in("a")), r.submit(0, honest(8, hour).in("b"))
		r.submit(minute, honest(1, 20*hour).in("b"))
		r.drain()
		wantStart(t, inA, 9*hour, 9*hour)
		wantStart(t, inB, hour, hour)
	})
}

func TestASecondReservationIsKeptOnlyAtThatDepth(t *testing.T) {
	for depth, want := range map[int]cluster.Millis{1: 9 * hour, 2: 2 * hour} {
		r := newRig(under(cluster.Site{ReservationDepth: depth}, gpuNodes(1)), policy.AdmitAll{}, queue.EASY)
		r.submit(0, honest(4, hour))
		r.submit(0, honest(6, hour))
		second := r.submit(0, honest(8, hour))
		saved := r.Queue().Save()
		if len(saved.Reservations) != depth || !r.Queue().IsAsSaved(saved) {
			t.Errorf("at depth %d it saves %+v", depth, saved)
		}
		r.submit(0, honest(2, 9*hour))
		r.drain()
		wantStart(t, second, want, want)
	}
}

func TestHoldersDoNotWaitForEachOtherAfterAnOverrun(t *testing.T) {
	r := newRig(under(cluster.Site{ReservationDepth: 3}, gpuNodes(1)), policy.AdmitAll{}, queue.Revenue)
	r.submit(0, gpus(8, hour+30*cluster.Second).declares(hour))
	first, second := r.submit(0, honest(8, hour)), r.submit(0, honest(8, hour))
	r.drain()
	wantStart(t, first, hour+30*cluster.Second, hour+30*cluster.Second)
	wantStart(t, second, 2*hour+30*cluster.Second, 2*hour+30*cluster.Second)
}

func TestNothingRunsIntoMaintenance(t *testing.T) {
	forEach(t, passing, func(t *testing.T, d queue.Discipline) {
		window := cluster.Maintenance{Name: "firmware", From: 5 * hour, To: 7 * hour, Pools: []string{"a"}, Drain: 2 * hour}
		r := newRig(under(cluster.Site{Maintenance: []cluster.Maintenance{window}}, twoZones()), policy.AdmitAll{}, d)
		early := r.submit(0, gpus(1, hour).in("a"))
		long, justInTime := r.submit(0, honest(1, 6*hour).in("a")), r.submit(hour, honest(1, 4*hour).in("a"))
		wantReason(t, r.WhyWaiting(hour, long.waiting), `close for the maintenance "firmware" in 240 min`)
		elsewhere, undeclared := r.submit(4*hour, honest(1, 6*hour)), r.submit(4*hour, gpus(1, minute).in("a"))
		r.drain()
		wantStart(t, early, 0, 0)
		wantStart(t, justInTime, hour, hour)
		wantStart(t, elsewhere, 4*hour, 4*hour)
		wantStart(t, long, 7*hour, 7*hour)
		wantStart(t, undeclared, 7*hour, 7*hour)
	})
}

func TestRulesChangeWhileRequestsWait(t *testing.T) {
	forEach(t, queue.Disciplines, func(t *testing.T, d queue.Discipline) {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, d)
		r.submit(0, honest(8, hour).of("a"))
		first, second := r.submit(0, honest(4, hour).of("a")), r.submit(0, honest(4, hour).of("a"))
		r.SetSite(0, &cluster.Site{
			Customers:   []cluster.Customer{{Name: "a", Share: 1, MaxRunning: 1}},
			Maintenance: []cluster.Maintenance{{From: hour, To: 2 * hour}},
		})
		r.until(2*hour + minute)
		wantStart(t, first, 2*hour, 2*hour)
		wantReason(t, r.WhyWaiting(r.now, second.waiting), `customer "a" may run 1 request`)
		r.SetSite(r.now, nil)
		wantStart(t, second, 2*hour+minute, 2*hour+minute)
	})
}

func TestQuotasBindAndLendWithoutAQueue(t *testing.T) {
	site := cluster.Site{Customers: []cluster.Customer{
		{Name: "lab", Quota: ofGPUs(11)},
		{Name: "lender", Parent: "lab", Quota: ofGPUs(6), Lends: ofGPUs(3)},
		{Name: "borrower", Parent: "lab", Quota: ofGPUs(4)},
		{Name: "capped", Parent: "lab", Quota: ofGPUs(1), Limit: ofGPUs(2)},
	}, Others: &cluster.Customer{MaxRunning: 1}}
	r := newRig(under(site, gpuNodes(9)), policy.AdmitAll{}, nil)
	for i, step := range []struct {
		customer string
		gpus     float64
		whyNot   string
	}{
		{"capped", 3, `customer "capped" has a limit of 2 gpu, runs 0 and asks for 3 more`},
		{"borrower", 7, ""},
		{"borrower", 1, `customer "borrower" has a quota of 4 gpu, runs 7 and asks for 1 more; there is not enough unused quota to borrow`},
		{"lender", 4, ""}, // its own quota is always its own
		{"lender", 1, `customer "lab" has a quota of 11 gpu, runs 11 and asks for 1 more`},
		{"stranger", 8, ""},
		{"stranger", 1, `customer "stranger" may run 1 request at once, and runs 1`},
		{"another", 1, ""},
	} {
		j := r.submit(0, gpus(step.gpus, hour).of(step.customer).waitsFor(0))
		if j.ran() != (step.whyNot == "") || !j.ran() && (j.why != step.whyNot || j.verdict != cluster.Refused) {
			t.Errorf("step %d is %s: %s", i, j.verdict, j.why)
		}
	}
	grown := gpus(8, hour).of("borrower")
	wantReason(t, r.Resize(0, 0, &grown.Request), "quota of 4 gpu")
	wantStart(t, r.submit(hour, gpus(2, hour).of("capped").waitsFor(0)), hour, hour)
}

func TestWhatNoQuotaCouldAllowDoesNotWait(t *testing.T) {
	r := newRig(under(cluster.Site{Others: &cluster.Customer{Quota: ofGPUs(4)}}, gpuNodes(1)), policy.AdmitAll{}, queue.Slowdown)
	wantReason(t, r.submit(0, gpus(5, hour).of("a")).why, "it does not wait")
	r.submit(0, gpus(4, hour).of("a"))
	impatient := r.submit(0, gpus(1, hour).of("a").waitsFor(minute))
	r.drain()
	wantReason(t, impatient.why, `its patience ended while customer "a" has a quota of 4 gpu`)
}

func TestSmallRequestsDoNotKeepALargeOneFromItsQuota(t *testing.T) {
	forEach(t, queue.Disciplines, func(t *testing.T, d queue.Discipline) {
		for tier, latest := range map[int32]cluster.Millis{0: 3 * hour, 1: 40 * minute} {
			r := newRig(under(cluster.Site{Others: &cluster.Customer{Quota: ofGPUs(4)}}, gpuNodes(2)), policy.AdmitAll{}, d)
			large := honest(4, hour).of("a").inTier(tier)
			for at := cluster.Millis(0); at < 12*hour; at += 3 * minute {
				r.submit(at, honest(1, 10*minute).of("a"))
				if at == 30*minute {
					r.submit(at, large)
				}
			}
			wantStart(t, large, 30*minute, latest)
		}
	})
}

func TestThoseWithinTheirQuotaGoBeforeThoseWhoBorrow(t *testing.T) {
	site := cluster.Site{Customers: []cluster.Customer{{Name: "owner", Quota: ofGPUs(16), Lends: ofGPUs(16)}, {Name: "guest", Quota: ofGPUs(0)}}}
	r := newRig(under(site, gpuNodes(1)), policy.AdmitAll{}, queue.Revenue)
	r.submit(0, honest(8, hour).of("guest"))
	r.submit(0, honest(8, hour)) // takes the reservation, having no rival
	r.submit(0, honest(8, hour).of("guest").pays(99))
	owner := r.submit(0, honest(8, hour).of("owner"))
	r.drain()
	wantStart(t, owner, 2*hour, 2*hour)
}

func TestAnOverdrawnCustomerLeavesGapsToThoseWhoWait(t *testing.T) {
	r := newRig(under(cluster.Site{Shared: true}, gpuNodes(1)), policy.AdmitAll{}, queue.Slowdown)
	r.submit(0, honest(4, 9*hour).of("heavy"))
	r.submit(hour, honest(8, hour).of("light"))
	r.submit(hour, honest(8, hour).of("light"))
	more := r.submit(hour, honest(1, 20*hour).of("heavy"))
	brief := r.submit(2*hour, honest(1, minute).of("heavy"))
	wantReason(t, r.WhyWaiting(r.now, brief.waiting), "its customer has had more than its share")
	wantStart(t, r.submit(2*hour, honest(1, minute).of("light")), 2*hour, 2*hour)
	r.drain()
	wantStart(t, more, 11*hour, 11*hour)
}
