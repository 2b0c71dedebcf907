package estimate_test

import (
	"sync"
	"testing"
)

func TestADraftFinishedElsewhereTakesInThoseWhoCameMeanwhile(t *testing.T) {
	r := newRig(nil)
	r.submit(0, job(t, "a", 4, hour))
	const waiting = 500
	var last int64
	for range waiting { // a thrifty estimator plans for only the first few of a burst
		last = r.submit(0, job(t, "a", 4, hour))
	}
	draft := r.Draft(0, last)
	if draft == nil {
		t.Fatal("no plan has the last request, yet there is nothing to draft")
	}
	var elsewhere sync.WaitGroup
	elsewhere.Go(draft.Finish)
	urgent := job(t, "a", 4, hour)
	urgent.PriorityTier = 1
	r.submit(0, urgent)
	elsewhere.Wait()
	r.Adopt(draft)
	if r.Draft(0, last) != nil {
		t.Error("the draft was not taken as the plan")
	}
	if got, _ := r.Of(0, last); got.Ahead != waiting || got.Expected < (waiting-1)*hour {
		t.Errorf("the last is told %+v, want it behind the others and the urgent one", got)
	}
}
