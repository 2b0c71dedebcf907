package experiment

import (
	"bytes"
	"context"
	"errors"
	"math"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/usher/usher/internal/page/pagetest"
	"github.com/usher/usher/internal/seating/hostload"
	"github.com/usher/usher/internal/seating/loadgen"
)

func TestOutcomeOfAWorkedExample(t *testing.T) {
	o := newOutcome(Balanced, [][]float64{{3, 2}, {1, 6}}, [][]float64{{1, 2}, {3, 2}}) // speed-ups 3, 1, 1/3 and 3
	for name, figures := range map[string][2]float64{
		"ΣG": {o.SumG.Mean, 2*(1-math.Exp(-0.5)) + 1 - math.Exp(0.5)}, "faster": {o.FasterShare.Mean, 0.5}, "slower": {o.SlowerShare.Mean, 0.25},
		"mean": {o.MeanSec.Mean, 2}, "95th": {o.P95Sec.Mean, 3}, "saving": {o.Saving.Mean, 1.0 / 3},
		"top of the mean": {o.MeanSec.High, 2 + 12.7062*0.5}, // the rounds' means are 1.5 and 2.5
	} {
		if math.Abs(figures[0]-figures[1]) > 1e-4 {
			t.Errorf("%s is %v, want %v", name, figures[0], figures[1])
		}
	}
}

func TestHeadlineOwnsToLossesAndDoubt(t *testing.T) {
	local := [][]float64{{1}, {1}, {1}}
	for want, seconds := range map[string][][]float64{
		"cuts completion time by 50%": {{0.49}, {0.5}, {0.51}}, "adds 100%": {{1.99}, {2}, {2.01}}, "no difference": {{0.2}, {1}, {1.2}},
	} {
		r := Result{Policies: []Outcome{newOutcome(Unbalanced, local, local), newOutcome(Balanced, local, seconds)}}
		if !strings.Contains(r.headline(), want) {
			t.Errorf("got %q, want %q", r.headline(), want)
		}
	}
}

func simulate(t *testing.T, cores int, background ...*hostload.Series) *Result {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(cores))
	result, err := Simulate(t.Context(), Plan{Hosts: 4, Utilisation: 0.7, Rounds: 3, Jobs: 400, Seed: 5}, background, []string{"oracle", "usher"}, func(float64) {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func TestSimulationIsTheSameOnAnyCoresAndBalancingWins(t *testing.T) {
	one, many := simulate(t, 1), simulate(t, 4)
	if one.Text() != many.Text() || one.Policies[1].SumG != many.Policies[1].SumG {
		t.Errorf("one core:\n%s\nfour:\n%s", one.Text(), many.Text())
	}
	if len(one.Policies) != 3 || one.Policies[0].SumG.Mean != 0 || one.Policies[1].SumG.Mean <= 0 || one.Policies[1].Saving.Mean <= 0 {
		t.Error(one.Text())
	}
}

func TestGivenBackgroundIsDealtOutAtOneStep(t *testing.T) {
	given := []*hostload.Series{{StepSec: 2, Points: []hostload.Point{{1}, {2}}}, {StepSec: 1, Points: []hostload.Point{{3}}}, {StepSec: 1, Points: []hostload.Point{{4}}}}
	loads := Plan{Hosts: 2}.background(given, 1)
	if p := loads[1].Points; loads[0].Points[0][0] != 4 || loads[1].StepSec != 1 || len(p) != 4 || p[0] != p[1] || p[2] != p[3] || p[1] == p[2] {
		t.Errorf("got %+v and %+v", loads[0], loads[1])
	}
}

func TestPageDrawsAndKeepsNamesAsText(t *testing.T) {
	background := loadgen.Make(loadgen.Recipe{Mean: loadgen.UsualMean, StepSec: 10, Steps: 200}, 1)
	background.Name = "</script><img src=x>.csv"
	result := simulate(t, 2, background)
	var html bytes.Buffer
	if err := result.WritePage(&html); err != nil {
		t.Fatal(err)
	}
	shown := pagetest.Render(t, html.Bytes())
	if shown.Figures != 6 || shown.Drawn != 6 || !strings.Contains(shown.Text, result.headline()) || !strings.Contains(shown.Text, background.Name) {
		t.Errorf("got %+v", shown)
	}
}

func TestPlayDoesNotWaitForEarlierJobsAndStopsOnAFailure(t *testing.T) {
	broken := errors.New("broken")
	_, err := Play(t.Context(), []Job{{}, {At: time.Millisecond}, {At: time.Hour}}, func(ctx context.Context, i int) error {
		if i == 0 {
			<-ctx.Done()
			return ctx.Err()
		}
		return broken
	})
	if !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
}
