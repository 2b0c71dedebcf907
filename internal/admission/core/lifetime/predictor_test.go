package lifetime

import (
	"math"
	"strconv"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/numeric"
)

func (h *history) wantMedian(t *testing.T, r *cluster.Request, least, most cluster.Millis) {
	t.Helper()
	d := h.Predict(h.now, r)
	if got := d.Quantile(0.5); got < least || got > most {
		t.Errorf("the median is %d ms; want %d to %d", got, least, most)
	}
}

func TestEachTraitTellsLifetimesApart(t *testing.T) {
	for trait, change := range map[string]func(*cluster.Request){
		"customer": func(r *cluster.Request) { r.Customer = &cluster.Name{Text: "other"} },
		"user":     func(r *cluster.Request) { r.User = &cluster.Name{Text: "other"} },
		"type":     func(r *cluster.Request) { r.Type = &cluster.Name{Text: "other"} },
		"job name": func(r *cluster.Request) { r.JobName = &cluster.Name{Text: "other"} },
		"size":     func(r *cluster.Request) { r.Demand, r.Count = cluster.Vector{cluster.Unit}, 8 },
		"limit":    func(r *cluster.Request) { r.DeclaredLifetime = 3 * cluster.Day },
	} {
		t.Run(trait, func(t *testing.T) {
			var h history
			brief, long := request("acme", cluster.Day), request("acme", cluster.Day)
			change(long)
			for range 30 {
				h.run(1, brief, minute)
				h.run(1, long, 3*hour)
			}
			h.wantMedian(t, brief, minute/2, 2*minute)
			h.wantMedian(t, long, 3*hour/2, 6*hour)
		})
	}
}

func TestNumbersInAJobsNameDoNotCount(t *testing.T) {
	a, b := request("acme", hour), request("acme", hour)
	a.JobName, b.JobName = &cluster.Name{Text: "run-17"}, &cluster.Name{Text: "run-204"}
	if TraitsOf(a) != TraitsOf(b) {
		t.Error("run-17 and run-204 are not alike")
	}
}

func TestAChangeOfHabitIsFollowed(t *testing.T) {
	var h history
	r := request("acme", cluster.Day)
	h.run(200, r, 3*hour)
	h.run(12, r, 20*second)
	h.wantMedian(t, r, 10*second, 40*second)
}

// Were only ends counted, the few that failed at once would make all look brief.
func TestRunningAndInterruptedRequestsCountAsCensored(t *testing.T) {
	var h history
	r := request("acme", 0)
	for id := 1; id <= 100; id++ {
		h.Started(id, r, h.now)
		if id%5 == 0 {
			h.run(1, r, 20*second)
		}
		h.now += minute
		if id%2 == 0 {
			h.Interrupted(id, h.now)
		}
	}
	h.now += cluster.Day
	h.wantMedian(t, r, 12*hour, cluster.Forever)
}

func TestAFreshPredictorKeepsAllThatItAdopts(t *testing.T) {
	var earlier, h history
	brief, liar := request("brief", 10*hour), request("liar", minute)
	earlier.run(20, brief, minute)
	earlier.run(20, liar, 10*minute)
	h.Adopt(&earlier.Predictor)
	h.run(8, request("other", minute), minute)
	h.wantMedian(t, brief, minute/2, 2*minute)
	h.wantStretch(t, liar, 10, 12)
}

func TestQuantilesAreCalibrated(t *testing.T) {
	const requests = 4000
	var h history
	random, within := numeric.Seed(1).Random(), 0
	for range requests {
		customer := random.IntN(5)
		r := request(strconv.Itoa(customer), 0)
		lifetime := cluster.Millis(float64(minute) * math.Exp(float64(customer)+1.5*random.NormFloat64()))
		if d := h.Predict(h.now, r); lifetime <= d.Quantile(0.9) {
			within++
		}
		h.run(1, r, lifetime)
	}
	if share := float64(within) / requests; share < 0.86 || share > 0.94 {
		t.Errorf("%.3f ended within their 90%% quantile", share)
	}
}

func TestAskingChangesNothing(t *testing.T) {
	var asked, left Predictor
	random, r := numeric.Seed(2).Random(), request("acme", hour)
	for i := range 500 {
		now, id := cluster.Millis(i)*7*minute, random.IntN(20)
		asked.Predict(now-minute, r)
		for _, p := range []*Predictor{&asked, &left} {
			p.Ended(id, now)
			p.Started(id, r, now)
		}
	}
	if asked.Predict(cluster.Day*3, r) != left.Predict(cluster.Day*3, r) {
		t.Error("the predictor that was asked has learned otherwise")
	}
}

func TestARunningRequestOutlastsWhatItHasRun(t *testing.T) {
	var h history
	h.run(50, request("acme", hour), 10*minute)
	for _, p := range []*Predictor{nil, &h.Predictor} {
		for _, ranFor := range []cluster.Millis{0, minute, hour, hour + 1, 2 * hour, 1000 * cluster.Day} {
			d := p.Predict(h.now, request("acme", hour)).Given(ranFor)
			if least, median := d.Quantile(0), d.Quantile(0.5); least < ranFor || median < least {
				t.Errorf("after %d ms the least is %d, and the median %d", ranFor, least, median)
			}
		}
	}
}
