package estimate

import "github.com/usher/usher/internal/admission/core/cluster"

// A Draft is a plan whose sorting is still to be done. With a long queue that is most of the work, and a caller
// who must not hold up the scheduler can have another goroutine do it.
type Draft struct {
	plan   *plan
	joined int64 // the estimator's, when the draft was begun
}

// Draft begins the plan that Of would have to make for a waiting request. It returns nil if Of needs no new plan.
func (e *Estimator) Draft(now cluster.Millis, ticket int64) *Draft {
	w := e.byTicket[ticket]
	if w == nil {
		return nil
	}
	if in, isStale := e.scopeOf(now, w); isStale {
		return &Draft{e.beginPlan(now, in), e.joined}
	}
	return nil
}

// Finish completes the plan. It may run on any goroutine, while the estimator is in use.
func (d *Draft) Finish() { d.plan.playOut() }

// Adopt takes back one of its own drafts, finished. It keeps a plan that has been made since.
func (e *Estimator) Adopt(d *Draft) {
	p, in := d.plan, d.plan.scope
	if in.plan != nil && in.plan.number > p.number {
		return
	}
	for i := 0; i < len(e.waiting) && e.joined > d.joined; i++ {
		if w := e.waiting[i]; w.number >= d.joined {
			p.newcomers = append(p.newcomers, w)
		}
	}
	in.plan = p
}
