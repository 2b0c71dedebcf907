package train_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/train"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/numeric"
)

func TestRunSettlesWhatAMethodSees(t *testing.T) {
	var seen setup.Options
	methods := train.Methods
	t.Cleanup(func() { train.Methods = methods })
	train.Methods = []train.Method{{
		Name: "spy", Variants: []string{"least-squares"}, Features: []string{"counts", "usage"}, Budget: 1e12,
		Train: func(ctx context.Context, _ *workload.Scenario, o setup.Options) (policy.Rule, error) {
			o.Progress(0)
			if _, limited := ctx.Deadline(); limited {
				<-ctx.Done()
			}
			seen = o
			return &policy.AdmitAll{}, nil
		},
	}}

	job := train.Job{Method: "Spy", Options: setup.Options{Seed: 7, Variant: "Least_Squares", Features: []string{"usage", " Usage"}}}
	result, err := train.Run(t.Context(), &workload.Scenario{}, job)
	if err != nil || result.CutShort || result.Method != "spy" || result.Seed != 7 {
		t.Fatalf("got %+v, %v", result, err)
	}
	if seen.Seed != numeric.Seed(7).Named("training") || seen.Budget != 1e12 || seen.Variant != "least-squares" || !slices.Equal(seen.Features, []string{"usage"}) {
		t.Errorf("the method saw %+v", seen)
	}

	job.TimeLimit = time.Millisecond
	if result, err = train.Run(t.Context(), &workload.Scenario{}, job); err != nil || !result.CutShort || seen.Budget < 1 || seen.Budget > 1e7 {
		t.Errorf("under a time limit the method saw %+v, and gave %+v, %v", seen, result, err)
	}
	job.Budget = 5e9
	if _, err = train.Run(t.Context(), &workload.Scenario{}, job); err != nil || seen.Budget != 5e9 {
		t.Errorf("a budget that was given became %v: %v", seen.Budget, err)
	}
}
