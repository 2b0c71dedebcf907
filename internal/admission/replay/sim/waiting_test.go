package sim_test

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/replay/sim"
)

// In an M/M/c queue the mean wait is Erlang's C over the spare rate of service.
func TestErlangDelayFormula(t *testing.T) {
	const servers, offered = 4, 2.4
	s, loss := lossSystem(servers, offered, exponential), erlangLoss(servers, offered)
	s.Types[0].Request.Patience = cluster.Forever
	want := 3600 * loss / (1 - offered/servers*(1-loss)) / (servers - offered)
	o := compare(t, s, sim.Options{MaxEvents: 1e6}, admitAll).Policies[0]
	if got := o.Waits.Breakdown(); math.Abs(got.MeanSec/want-1) > 0.06 || got.Dropped > 0 || o.Types[0].RejectedShare > 0 {
		t.Errorf("got %+v, want a mean wait of %.0f s", got.Summary, want)
	}
}

// An M/M/1 queue at load 1, with patience τ in mean lifetimes, loses 1 / (2 + τ).
func TestLimitedPatienceLosesWhatTheoryHas(t *testing.T) {
	s := lossSystem(1, 1, exponential)
	s.Types[0].Request.Patience = 2 * cluster.Hour
	c, err := sim.Compare(t.Context(), s, []sim.Entrant{{Policy: admitAll, Discipline: queue.FCFS}}, sim.Options{MaxEvents: 3e5})
	if err != nil {
		t.Fatal(err)
	}
	o := c.Policies[0]
	waits := o.Waits.Breakdown()
	dropped := float64(waits.Dropped) / float64(waits.Dropped+waits.Started)
	if math.Abs(dropped-0.25) > 0.01 || o.Types[0].RejectedShare != dropped || math.Abs(o.Revenue.Mean-0.75) > 0.01 || waits.P99Sec > 7200 {
		t.Errorf("dropped %v, rejected %v and earned %v: %+v", dropped, o.Types[0].RejectedShare, o.Revenue.Mean, waits.Summary)
	}
}
