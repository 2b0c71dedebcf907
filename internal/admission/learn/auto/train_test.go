package auto_test

import (
	"context"
	"reflect"
	"runtime"
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/testrun"
)

func TestTrainingBeatsThePapersBestOnAnyNumberOfCores(t *testing.T) {
	testrun.Long(t)
	const papersBest = 4.05 // Table 2, 8 nodes at load 1.2
	s, options := reference(t, 8, 1.2), setup.Options{Seed: 7, Budget: 1e7}
	trained := auto.Train(t.Context(), s, options)
	c, err := sim.Compare(t.Context(), s, []sim.Entrant{{Policy: trained.New}}, sim.Options{Seed: 8, Accuracy: 0.015})
	if err != nil {
		t.Fatal(err)
	}
	if revenue := c.Policies[0].Revenue; revenue.Low < papersBest {
		t.Errorf("it earns %+v, want more than %v", revenue, papersBest)
	}
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if alone := auto.Train(t.Context(), s, options); !reflect.DeepEqual(alone, trained) {
		t.Errorf("one core gives %+v, and all give %+v", alone, trained)
	}
}

func TestTrainingGivesAdmitAllWhereNothingIsLost(t *testing.T) {
	if trained := auto.Train(t.Context(), reference(t, 80, 0.5), setup.Options{Seed: 1, Budget: 1e7}); trained != nil {
		t.Errorf("it gives %+v", trained)
	}
}

func TestTrainingThatIsStoppedKeepsAUsableRule(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	s := reference(t, 8000, 1.4)
	trained := auto.Train(ctx, s, setup.Options{Seed: 1, Budget: 1e8, Progress: func(share float64) {
		if share > 0.03 {
			stop()
		}
	}})
	if trained == nil {
		t.Fatal("it gives admit-all")
	}
	if err := trained.Check(policy.Subject{Cluster: s.Cluster}); err != nil || trained.KeepFor(&s.Types[1].Request).FreeShare == 0 {
		t.Errorf("the rule %+v keeps no room from S2, or is broken: %v", trained, err)
	}
}
