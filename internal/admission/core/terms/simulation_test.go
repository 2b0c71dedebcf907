package terms_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/testrun"
)

func referenceCloud(t *testing.T, nodes int, load float64) *workload.Scenario {
	s, err := config.Load("reference")
	if err != nil {
		t.Fatal(err)
	}
	for _, p := range []workload.Promise{
		{Party: workload.Party{Name: "S2"}, MaxRejectedShare: 0.7}, {Party: workload.Party{Name: "B2"}, MaxRejectedShare: 0.7},
		{Party: workload.Party{Name: "P4"}, MaxRejectedShare: 0.1},
	} {
		p.Window = workload.LongRun
		s.Terms.Promises = append(s.Terms.Promises, p)
	}
	return s.WithNodes(nodes).WithLoad(load)
}

// Admit-all shuts P4 out for lack of room, and the threshold rule refuses S2 and B2 outright.
func TestAnyPolicyKeepsThePromisesOnTheReferenceCloud(t *testing.T) {
	testrun.Long(t)
	s := referenceCloud(t, 40, 1.2)
	trained, err := train.Run(t.Context(), s, train.Job{Method: "auto", Options: setup.Options{Seed: 1, Budget: 2e6}})
	if err != nil {
		t.Fatal(err)
	}
	shutOut := &policy.Threshold{Rank: 1, Types: []policy.TypeThreshold{{Name: "S2"}, {Name: "B2"}}}
	policies := []sim.Entrant{{Policy: policy.AdmitAll{}.New, Enforcement: terms.Observed}}
	for _, rule := range []policy.Rule{trained.Rule, shutOut, policy.AdmitAll{}} {
		policies = append(policies, sim.Entrant{Policy: rule.New, Enforcement: terms.Enforced})
	}
	c, err := sim.Compare(t.Context(), s, policies, sim.Options{Seed: 1, Accuracy: 1, MaxEvents: 2.5e6})
	if err != nil {
		t.Fatal(err)
	}
	if share := c.Policies[0].Terms.Promises[2].Share; share < 0.4 {
		t.Errorf("admit-all rejects only %.3f of P4, so it must have been held to the promise", share)
	}
	for i, o := range c.Policies[1:] {
		for _, p := range o.Terms.Promises {
			if p.Share > p.Limit+0.01 {
				t.Errorf("policy %d: %+v", i+1, p)
			}
		}
	}
	if auto := c.Policies[1]; auto.OverFirst.Mean < 0.05*c.Policies[0].Revenue.Mean || auto.Revenue.Mean > c.UpperBound {
		t.Errorf("auto earns %.3f, which is %+.3f on admit-all, and the bound is %.3f", auto.Revenue.Mean, auto.OverFirst.Mean, c.UpperBound)
	}
}
