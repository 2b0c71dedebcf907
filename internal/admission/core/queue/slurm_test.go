package queue_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/formats/ingest"
)

const second = cluster.Second

func slurmWith(change func(*queue.Slurm)) *queue.Slurm {
	s := queue.SlurmByArrival()
	change(s)
	return s
}

// The jobs are from Slurm 22.05, first come first served, with a backfill cycle every second.
func TestTheModelComesNearARealSlurm(t *testing.T) {
	scenario, err := config.Parse("nodes", []byte("nodes: [{count: 4, capacity: {cpu: 16, memory: 64000Mi, gpu: 4}}]"))
	if err != nil {
		t.Fatal(err)
	}
	trace, _, err := ingest.Read(t.Context(), "testdata/slurm-fifo-jobs.txt", scenario, ingest.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var jobs []job
	for _, row := range trace.Rows {
		jobs = append(jobs, job{Request: row.Request, arrival: row.Arrival, lifetime: row.Lifetime})
		jobs[len(jobs)-1].waitsFor(forever)
	}
	var modelled, recorded cluster.Millis
	for i, j := range newRig(scenario.Cluster, policy.AdmitAll{}, queue.SlurmByArrival()).play(jobs) {
		modelled, recorded = modelled+j.settled-j.arrival, recorded+trace.Rows[i].RecordedWait
	}
	if ratio := float64(modelled) / float64(recorded); math.Abs(ratio-1) > 0.15 {
		t.Errorf("the mean wait is %.3f of Slurm's", ratio)
	}
}

func TestSlurmWeighsEachFactor(t *testing.T) {
	name := &cluster.Name{Text: "urgent"}
	for factor, c := range map[string]struct {
		change func(*queue.Slurm)
		favour func(*job)
	}{
		"size":       {func(s *queue.Slurm) { s.JobSizeWeight = 1000 }, func(j *job) { j.Demand[0] *= 8 }},
		"small size": {func(s *queue.Slurm) { s.JobSizeWeight, s.FavorSmall = 1000, true }, func(j *job) { j.Demand[0] /= 2 }},
		"short time": {func(s *queue.Slurm) { s.JobSizeWeight, s.SmallRelativeToTime = 1000, true }, func(j *job) { j.declares(minute) }},
		"resource":   {func(s *queue.Slurm) { s.ResourceWeights = map[string]float64{"cpu": 1000} }, func(j *job) { j.Demand[0] *= 8 }},
		"fair share": {func(s *queue.Slurm) { s.FairShareWeight = 1000 }, func(j *job) { j.of("idle") }},
		"partition":  {func(s *queue.Slurm) { s.PartitionWeight, s.PartitionFactors = 9, map[string]float64{"urgent": 1} }, func(j *job) { j.Partition = name }},
		"qos":        {func(s *queue.Slurm) { s.QOSWeight, s.QOSFactors = 9, map[string]float64{"urgent": 1} }, func(j *job) { j.QOS = name }},
		"site": {
			func(s *queue.Slurm) {
				s.SiteFactor = func(_ cluster.Millis, e *queue.Entry, _ *queue.Queue) float64 { return e.Request.PricePerHour }
			},
			func(j *job) { j.pays(99) },
		},
	} {
		// With a weight for age that outweighs the factor, the first to come stays first.
		for ageWeight, want := range map[float64]cluster.Millis{0: hour, 1e9: 2 * hour} {
			r := newRig(gpuNodes(1), policy.AdmitAll{}, slurmWith(func(s *queue.Slurm) { s.AgeWeight = ageWeight; c.change(s) }))
			r.submit(0, honest(8, hour))
			r.submit(0, honest(8, hour))
			favoured := honest(8, hour)
			c.favour(favoured)
			r.submit(10*minute, favoured)
			r.drain()
			if favoured.settled != want {
				t.Errorf("favoured for its %s, with %g for age, it starts at %d", factor, ageWeight, favoured.settled)
			}
		}
	}
}

func TestAJobStartsOnceItsSiteFactorHasCome(t *testing.T) {
	r := newRig(gpuNodes(1), policy.AdmitAll{}, slurmWith(func(s *queue.Slurm) {
		s.SiteFactor = func(_ cluster.Millis, e *queue.Entry, _ *queue.Queue) float64 { return e.Request.PricePerHour }
		s.SiteFactorDelay = 15 * second
	}))
	r.submit(0, honest(4, hour))
	r.submit(0, honest(8, hour))
	favoured := honest(4, 2*hour)
	favoured.pays(99)
	r.submit(minute, favoured)
	r.drain()
	if favoured.settled != minute+15*second {
		t.Errorf("it starts at %d", favoured.settled)
	}
}

func TestSlurmBackfillsAsItIsSetUp(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*queue.Slurm)
		want   cluster.Millis
	}{
		"at once":           {func(*queue.Slurm) {}, second},
		"at the next cycle": {func(s *queue.Slurm) { s.BackfillInterval = 30 * second }, 30 * second},
		"never":             {func(s *queue.Slurm) { s.Backfill = false }, 2 * hour},
		"beyond its depth":  {func(s *queue.Slurm) { s.MaxJobsTested = 1 }, 2 * hour},
		"beyond its user's": {func(s *queue.Slurm) { s.MaxJobsPerUser = 1 }, 2 * hour},
	} {
		r := newRig(gpuNodes(1), policy.AdmitAll{}, slurmWith(c.change))
		r.submit(0, honest(4, hour))
		r.submit(0, honest(8, hour))
		brief := r.submit(second, honest(1, minute))
		r.drain()
		if brief.settled != c.want {
			t.Errorf("%s: it starts at %d, want %d", name, brief.settled, c.want)
		}
	}
}

func TestSlurmReservesWholeNodesWithinItsWindow(t *testing.T) {
	for window, want := range map[cluster.Millis]cluster.Millis{cluster.Day: hour, minute: second} {
		r := newRig(gpuNodes(2), policy.AdmitAll{}, slurmWith(func(s *queue.Slurm) { s.BackfillWindow = window }))
		r.submit(0, honest(8, 9*hour))
		r.submit(0, honest(4, hour))
		r.submit(0, honest(6, hour))
		spare := r.submit(second, honest(2, 9*hour)) // EASY would start it beside the reservation
		r.drain()
		wantStart(t, spare, want, want)
	}
}
