package order

import (
	"math"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
)

const minute, hour, day = cluster.Minute, cluster.Hour, cluster.Day

func declared(span cluster.Millis) *lifetime.Distribution {
	var none *lifetime.Predictor
	return new(none.Predict(0, &cluster.Request{DeclaredLifetime: span}))
}

func facts(share float64, span, waited cluster.Millis) *Facts {
	return &Facts{Traits: TraitsOf(share, declared(span)), Waited: waited, Due: day}
}

func TestTheBriefGoFirstUntilOthersAreDue(t *testing.T) {
	o, brief := Prior(), facts(0.01, minute, minute)
	for name, c := range map[string]struct {
		other     *Facts
		overtakes bool
	}{
		"wide, early":     {facts(0.5, 10*hour, 6*hour), false},
		"wide, overdue":   {facts(0.5, 10*hour, 2*day), true},
		"narrow, as long": {facts(0.01, 10*hour, 2*day), false},
		"narrow, overdue": {facts(0.01, 10*hour, 30*day), true},
	} {
		if got := o.Rank(c.other) > o.Rank(brief); got != c.overtakes {
			t.Errorf("%s: it overtakes a brief newcomer: %t", name, got)
		}
	}
}

func TestAJobOfSecondsPassesTheOverdueButStarvesNobody(t *testing.T) {
	o, tiny := Prior(), facts(0.01, 10*cluster.Second, 2*hour)
	if o.Rank(tiny) <= o.Rank(facts(0.5, 10*hour, 2*day)) {
		t.Error("it waits behind a long job that is overdue")
	}
	if tiny.Waited = 6 * day; o.Rank(tiny) >= o.Rank(facts(0.5, 10*hour, 6*day)) {
		t.Error("it passes one that has waited six times its due time")
	}
}

func TestChancesAreTakenOnlyWhileTheHolderHasTime(t *testing.T) {
	o, filler := Prior(), facts(0.01, 70*minute, 0)
	for waited, want := range map[cluster.Millis]bool{hour: true, 2 * day: false} {
		if got := o.Dares(&filler.Traits, declared(70*minute), facts(0.5, 10*hour, waited), hour); got != want {
			t.Errorf("beside a holder that has waited %s: %t", waited.InWords(), got)
		}
	}
	if long := facts(0.01, 3*day, 0); o.Dares(&long.Traits, declared(3*day), facts(0.5, 10*hour, hour), hour) {
		t.Error("three days are let into a gap of an hour")
	}
}

func TestTheQuickLogarithmIsNearAndRises(t *testing.T) {
	for x := 1e-12; x < 1e18; x *= 1.013 {
		if math.Abs(log(x)-math.Log(x)) > 0.006 || log(x*1.013) <= log(x) {
			t.Fatalf("log(%g) is %g, not %g", x, log(x), math.Log(x))
		}
	}
}
