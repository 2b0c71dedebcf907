package hostsim

import (
	"context"
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/usher/usher/internal/numeric"
)

func run(t *testing.T, s Scenario, policy string, seed numeric.Seed) []JobResult {
	t.Helper()
	jobs, err := Run(t.Context(), s, policy, seed)
	if err != nil {
		t.Fatal(err)
	}
	return jobs
}

// Under processor sharing, a job's mean time is its work over 1 − utilisation, however sizes vary.
func TestOneCoreMatchesQueueingTheory(t *testing.T) {
	s := Equal(1, 0.6)
	s.Hosts[0].Cores, s.Background, s.Jobs = 1, [][]Load{{{}}}, 100_000
	if got := MeanSec(run(t, s, "local", 1)); math.Abs(got/50-1) > 0.03 {
		t.Errorf("mean time %.1f s, want 20 / (1 − 0.6) = 50", got)
	}
}

func TestStayingLocalIsStable(t *testing.T) {
	s := Mixed(4, 0.85)
	s.Jobs = 40_000
	jobs := run(t, s, "local", 1)
	if early, late := MeanSec(jobs[:20_000]), MeanSec(jobs[20_000:]); late > 1.25*early {
		t.Errorf("mean time grew from %.1f s to %.1f s", early, late)
	}
}

func TestEveryPolicyGetsTheSameJobsAndRepeatsItself(t *testing.T) {
	s := Mixed(4, 0.6)
	s.Jobs, s.TrainingJobs = 200, 300
	local := run(t, s, "local", 1)
	for _, policy := range Policies() {
		jobs := run(t, s, policy, 1)
		if !slices.EqualFunc(jobs, local, func(a, b JobResult) bool {
			return a.Origin == b.Origin && a.Kind == b.Kind && a.SubmitSec == b.SubmitSec && a.Seconds > 0
		}) {
			t.Errorf("%s got other jobs than local did", policy)
		}
		if again, _, err := RunWithPairs(t.Context(), s, policy, 1); err != nil || !slices.Equal(jobs, again) {
			t.Errorf("%s did not repeat itself: %v", policy, err)
		}
	}
}

func TestUsherBeatsABaselineAndItselfWithAPartSwitchedOff(t *testing.T) {
	for _, test := range []struct {
		scenario Scenario
		worse    []string
	}{
		{Mixed(4, 0.3), []string{"usher-prior-index", "shortest-queue"}},
		{Mixed(4, 0.85), []string{"usher-greedy"}},
	} {
		losses := map[string][]float64{}
		for seed := range numeric.Seed(8) {
			usher := MeanSec(run(t, test.scenario, "usher", seed))
			for _, policy := range test.worse {
				losses[policy] = append(losses[policy], MeanSec(run(t, test.scenario, policy, seed))/usher-1)
			}
		}
		for policy, samples := range losses {
			if loss := numeric.MeanInterval(samples); loss.Low < 0.01 {
				t.Errorf("%s is slower by %+v, want over 1%%", policy, loss)
			}
		}
	}
}

func TestRunRefusesWhatItCannotSimulate(t *testing.T) {
	for name, spoil := range map[string]func(*Scenario){
		"no hosts":     func(s *Scenario) { s.Hosts = nil },
		"same name":    func(s *Scenario) { s.Hosts[1].Name = s.Hosts[0].Name },
		"overload":     func(s *Scenario) { s.Utilisation = 1 },
		"no work":      func(s *Scenario) { s.Mix[0].CPUSec = 0 },
		"empty series": func(s *Scenario) { s.Background = [][]Load{{}} },
		"NaN load":     func(s *Scenario) { s.TrainingBackground = [][]Load{{{Disk: math.NaN()}}} },
	} {
		s := Equal(2, 0.5)
		spoil(&s)
		if _, err := Run(t.Context(), s, "local", 1); err == nil {
			t.Errorf("%s: no error", name)
		}
	}
	if _, err := Run(t.Context(), Equal(2, 0.5), "best", 1); err == nil {
		t.Error("an unknown policy ran")
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Run(ctx, Equal(2, 0.5), "usher", 1); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled run: %v", err)
	}
}
