package train_test

import (
	"cmp"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/mdp/mdptest"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/testrun"
)

// Budgets are below the defaults, to keep the test short. One reference node needs the most.
const (
	smallBudget     = 3e6
	referenceBudget = 8e6
)

// Every method, and every form of value iteration, is held to the long-run optimum.
// Revenues come from the chain, so the only noise is that of training.
func TestEveryMethodComesNearExact(t *testing.T) {
	testrun.Long(t)
	jobs := []train.Job{{Method: "value-iteration", Options: setup.Options{Variant: "post-state"}}}
	for _, m := range train.Methods {
		jobs = append(jobs, train.Job{Method: m.Name})
	}
	for _, name := range []string{config.Reference, "two-types", "three-types", "mixed-pools"} {
		s := smallScenario(t, name)
		best := mdptest.Revenue(t, s, trainedRule(t.Context(), t, s, "exact", setup.Options{}).New())
		if gain := best/mdptest.Revenue(t, s, policy.AdmitAll{}) - 1; gain < 0.08 && name != config.Reference {
			t.Errorf("%s: exact beats admit-all by only %.1f%%", name, 100*gain)
		}
		for _, job := range jobs {
			t.Run(name+"/"+job.Method+"/"+cmp.Or(job.Variant, "default"), func(t *testing.T) {
				t.Parallel()
				if job.Budget = smallBudget; name == config.Reference {
					job.Budget = referenceBudget
				}
				allowed := 0.02
				switch {
				case job.Method == "auto":
					allowed = 0.005
				case job.Variant == "post-state":
					job.Budget *= 5 // its events are cheap, and noisy
				case job.Method == "threshold" && name == "mixed-pools":
					allowed = 0.025 // the best of all thresholds, at any rank, is 2.3% short here
				}
				short := 1 - mdptest.Revenue(t, s, trainedRule(t.Context(), t, s, job.Method, job.Options).New())/best
				if t.Logf("%.2f%% short of exact", 100*short); short > allowed {
					t.Errorf("only %.1f%% is allowed", 100*allowed)
				}
			})
		}
	}
}
