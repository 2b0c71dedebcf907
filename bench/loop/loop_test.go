package main

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/testrun"
)

// These are the benchmark's claims, on one small cluster and with rivals on small budgets.
func TestTheLoopKeepsUpWithThoseWhoAreTold(t *testing.T) {
	testrun.Long(t)
	for _, c := range []course{daily, shift} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			s := c.on(24)
			r := s.race(s.traces(1, 1), coach{3e6, t.TempDir()}, 1_000_000)
			gain, told, once := r.loop.minus(r.admitAll).mean(), r.told().minus(r.admitAll).mean(), r.once.minus(r.admitAll).mean()
			if t.Logf("the loop gains %.0f, the told %.0f and the one trained once %.0f", gain, told, once); gain < 0.9*told || gain <= once {
				t.Error("want nine tenths of the second, and more than the third")
			}
		})
	}
}

func TestAnnouncingASurgeEarnsMore(t *testing.T) {
	testrun.Long(t)
	t.Parallel()
	s := surges(5*cluster.Day, 7*cluster.Day+9*cluster.Hour, 9*cluster.Day+20*cluster.Hour, 12*cluster.Day+4*cluster.Hour).on(40)
	traces := s.traces(1, 1)
	admitAll := s.follow(traces, timetable{{0, policy.AdmitAll{}.New}})
	warned, unwarned := s.loop(traces, s.events).minus(admitAll).mean(), s.loop(traces, nil).minus(admitAll).mean()
	if t.Logf("the gain is %.0f announced and %.0f not", warned, unwarned); warned < 1.05*unwarned || warned <= 0 {
		t.Error("want a twentieth more")
	}
}
