package report

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/account"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/replay/sim"
)

func waitsOf(o *sim.Outcome) *account.Breakdown {
	if o.Waits == nil {
		return nil
	}
	return o.Waits.Breakdown()
}

// fcfsWaits returns those of first come, first served, where it ran beside the policy.
func (s Simulation) fcfsWaits() *account.Breakdown {
	for i := range s.Policies[:len(s.Policies)-1] {
		if s.Policies[i].Discipline == queue.FCFS {
			return waitsOf(&s.Policies[i])
		}
	}
	return nil
}

// waits returns nil unless some type has patience.
func (s Simulation) waits() *waitTables {
	chosen := s.chosen()
	if chosen.Waits == nil {
		return nil
	}
	t := &waitTables{}
	if t.add(s.Name, waitsOf(chosen)); len(s.Policies) > 1 {
		t.add(waitingName(chosen.Discipline), waitsOf(&s.Policies[0]))
	}
	if fcfs := s.fcfsWaits(); fcfs != nil {
		t.add(queue.FCFS.String(), fcfs)
	}
	return t
}

// lead is the answer, after that on slowdown where that is the aim.
func (s Simulation) lead() string {
	if waits := s.waits(); waits != nil && s.chosen().Discipline == queue.Slowdown {
		return waits.slowdownAnswer(easyTitle) + ".\n" + s.answer()
	}
	return s.answer()
}

// waitsText returns the waits under every policy, if any type has patience.
func (c Comparison) waitsText(ranked []int) []string {
	if c.Policies[0].Waits == nil {
		return nil
	}
	var t waitTables
	for _, i := range ranked {
		t.add(c.Names[i], waitsOf(&c.Policies[i]))
	}
	return t.text()[:1]
}

// backlogWarnings tells of a queue that has no steady state to measure.
func (s Simulation) backlogWarnings() []string {
	const mostLeftShare = 0.02
	o, answered := s.chosen(), int64(0)
	for _, t := range o.Types {
		answered += t.Answered
	}
	forever := slices.ContainsFunc(s.Scenario.Types, func(t workload.Type) bool { return t.Request.Patience >= cluster.Forever })
	if !forever || float64(o.LeftWaiting) <= mostLeftShare*float64(answered) {
		return nil
	}
	return []string{fmt.Sprintf("Under %s the queue does not settle: %s still waited at the end of a run, on average, so the waits grow with its length. Lower the load, or limit the patience.",
		formatName(s.Name), formatCountOf(int(o.LeftWaiting)/s.Replications, "request"))}
}
