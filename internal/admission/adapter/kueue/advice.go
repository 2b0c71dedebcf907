package kueue

import (
	"context"

	"k8s.io/apimachinery/pkg/types"

	"github.com/usher/usher/internal/admission/adapter/kueue/plan"
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lifetime"
	"github.com/usher/usher/internal/admission/core/order"
	orders "github.com/usher/usher/internal/admission/core/queue"
	"github.com/usher/usher/internal/admission/live/mirror"
	"github.com/usher/usher/internal/admission/live/service"
)

// advice is what the service has learned about a workload.
type advice struct {
	outlook *plan.Outlook // nil where the service does not have it
	refused bool          // by the admission policy, were it to come now
}

// A question is about a workload that takes that share of its cohort.
type question struct {
	id    string
	share float64
}

// likeness is all that advice rests on.
type likeness struct {
	lifetime.Traits
	declared            cluster.Millis
	share, pricePerHour float64
	cohort              string
}

// advise gives each workload its predicted lifetime, its ranks and the policy's answer.
func (f *follower) advise(ctx context.Context, s *service.Service, all map[types.UID]*tracked) error {
	var (
		asked     []*tracked
		questions []question
	)
	for _, t := range all {
		if t.phase != absent {
			asked, questions = append(asked, t), append(questions, question{t.id, t.share})
		}
	}
	found, err := service.Consult(ctx, s, func(o *mirror.Outlook) []advice { return f.adviceOn(o, questions) })
	for i, a := range found {
		if p := &asked[i].planned; a.outlook != nil {
			p.Outlook, p.Refused = a.outlook, a.refused && f.now()-p.Arrival < orders.HoldBack
		}
	}
	return err
}

// adviceOn runs on the service's loop.
func (d *Decider) adviceOn(o *mirror.Outlook, asked []question) []advice {
	found, known := make([]advice, len(asked)), map[likeness]advice{}
	for i, q := range asked {
		r := o.Request(q.id)
		if r == nil {
			continue
		}
		like := likeness{lifetime.TraitsOf(r), r.DeclaredLifetime, q.share, r.PricePerHour, r.Selector.String()}
		if _, has := known[like]; !has {
			known[like] = d.adviceFor(o, r, q.share)
		}
		found[i] = known[like]
	}
	return found
}

func (d *Decider) adviceFor(o *mirror.Outlook, r *cluster.Request, share float64) advice {
	predicted, q := o.Scheduler.Predictor().Predict(o.Now, r), o.Scheduler.Queue()
	switch {
	case d.favoursBrief():
		return advice{outlook: plan.ForSlowdown(&predicted, share, *q.Order(), q.Facts(o.Now, &orders.Entry{Request: r, Arrival: o.Now}).Due)}
	case q.Discipline == orders.Revenue:
		refused := o.Scheduler.Try(o.Now, r).Verdict == cluster.Refused
		return advice{plan.ForRevenue(&predicted, share, r.RevenuePerHour()), refused}
	}
	return advice{outlook: plan.ByArrival(&predicted, share)}
}

// unlearned is the outlook of a workload that the service has not told of.
func (d *Decider) unlearned(declared cluster.Millis, share float64) *plan.Outlook {
	asDeclared := (*lifetime.Predictor)(nil).Predict(0, &cluster.Request{DeclaredLifetime: declared})
	if d.favoursBrief() {
		return plan.ForSlowdown(&asDeclared, share, order.Prior(), cluster.Day)
	}
	return plan.ByArrival(&asDeclared, share)
}

func (d *Decider) favoursBrief() bool { return d.Server.Service.Discipline == orders.Slowdown }
