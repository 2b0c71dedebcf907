package service

import (
	"maps"
	"math"
	"slices"
	"time"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/history"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
)

func (m *model) with(status ledger.Status) (found []*modelRequest) {
	for _, id := range slices.Sorted(maps.Keys(m.requests)) {
		if m.requests[id].Status == status {
			found = append(found, m.requests[id])
		}
	}
	return found
}

func (m *model) used() map[string]cluster.Amount {
	used := map[string]cluster.Amount{}
	for _, r := range m.with(ledger.Admitted) {
		for _, name := range r.Nodes {
			used[name] += r.Demand["cpu"]
		}
	}
	return used
}

func (m *model) hasRoom(each cluster.Amount, count int) bool {
	used := m.used()
	for name, n := range m.nodes {
		if n.state == ledger.Open {
			count -= int((n.cores*cluster.Unit - used[name]) / each)
		}
	}
	return count <= 0
}

func (m *model) settle(r *modelRequest, until time.Time) {
	if r.Status == ledger.Admitted {
		m.revenue += r.PricePerHour * float64(r.Count) * until.Sub(r.paidUntil).Hours()
		r.paidUntil = until
	}
}

// observe checks that an answer follows from what was known of the request, and takes in the service's choices.
func (m *model) observe(r *modelRequest, got view.Request) {
	m.t.Helper()
	if r.Status == ledger.Waiting {
		m.observeWait(r, got)
	}
	if end := after(r.StartedAt, r.order.ExpiresAfter); r.Status == ledger.Admitted && r.order.ExpiresAfter > 0 && !end.After(m.now()) {
		m.settle(r, end)
		r.Status, r.EndedAt = ledger.Released, end
	}
	if got.Status != r.Status || got.Position != r.Position || !slices.Equal(got.Nodes, r.Nodes) || got.Demand["cpu"] != r.Demand["cpu"] ||
		!got.StartedAt.Equal(r.StartedAt) || !got.EndedAt.Equal(r.EndedAt) {
		m.t.Fatalf("at %v\n got %+v\nwant %+v", m.now(), got, r.Request)
	}
}

func (m *model) observeWait(r *modelRequest, got view.Request) {
	m.t.Helper()
	outOfPatience := func(at time.Time) bool {
		return r.order.Patience < cluster.Forever && at.After(after(r.ArrivedAt, r.order.Patience))
	}
	closed := func(name string) bool { return m.nodes[name] == nil || m.nodes[name].state != ledger.Open }
	var wrong bool
	switch {
	case !got.StartedAt.IsZero():
		r.Status, r.Nodes, r.StartedAt, r.paidUntil = ledger.Admitted, got.Nodes, got.StartedAt, got.StartedAt
		wrong = len(got.Nodes) != r.order.Count || slices.ContainsFunc(got.Nodes, closed) || outOfPatience(got.StartedAt)
	case got.Status == ledger.Rejected:
		r.Status, r.EndedAt = ledger.Rejected, got.EndedAt
		m.rejections++
		wrong = got.EndedAt.After(r.ArrivedAt) && !outOfPatience(got.EndedAt)
	default:
		wrong = r.order.Patience == 0 || outOfPatience(m.now())
	}
	if wrong {
		m.t.Fatalf("at %v, the order %+v became %+v", m.now(), r.order, got)
	}
}

func (m *model) recount() {
	m.t.Helper()
	for id, r := range m.requests {
		if !r.EndedAt.IsZero() && m.now().After(after(r.EndedAt, modelMemory)) {
			wantKind(m.t, failure.NotFound, errorOf(m.Request(m.ctx, id, 0)))
			delete(m.requests, id)
		} else if r.EndedAt.IsZero() {
			m.observe(r, must(m.Request(m.ctx, id, 0)))
			m.settle(r, m.now())
		}
	}
	m.recountNodes()
	waiting := m.with(ledger.Waiting)
	if len(waiting) == 1 && m.admitsAll && m.hasRoom(waiting[0].Demand["cpu"], waiting[0].Count) {
		m.t.Fatalf("there is room for the only one that waits, %+v", waiting[0].Request)
	}

	o := must(m.Overview(m.ctx, history.MaxPastHours))
	var arrivals, rejections int64
	for _, t := range o.Types {
		arrivals, rejections = arrivals+t.Requests, rejections+t.Refused+t.NoRoom+t.TooLarge
	}
	revenue, hours := 0.0, o.PolicyRevenue
	if m.options.Shadow {
		hours = o.AdmitAllRevenue
	}
	for _, earned := range hours {
		revenue += earned
	}
	got := [...]int64{int64(o.Status.Running), int64(o.Status.Waiting), arrivals, rejections}
	want := [...]int64{int64(len(m.with(ledger.Admitted))), int64(len(waiting)), m.arrivals, m.rejections}
	if got != want || math.Abs(revenue-m.revenue) > 1e-6 {
		m.t.Fatalf("running, waiting, arrived and rejected are %v, with a revenue of %g; want %v and %g", got, revenue, want, m.revenue)
	}
}

func (m *model) recountNodes() {
	m.t.Helper()
	used := m.used()
	maps.DeleteFunc(m.nodes, func(name string, n *modelNode) bool {
		return n.state == ledger.Removed || n.state == ledger.Draining && used[name] == 0
	})
	listed := must(m.Nodes(m.ctx, inventory.Query{})).Nodes
	if len(listed) != len(m.nodes) {
		m.t.Fatalf("the nodes are %+v, want %v", listed, slices.Sorted(maps.Keys(m.nodes)))
	}
	for _, got := range listed {
		n := m.nodes[got.Name]
		if n == nil || got.State != n.state || got.Capacity["cpu"] != n.cores*cluster.Unit || got.Used["cpu"] != used[got.Name] || got.Used["cpu"] > got.Capacity["cpu"] {
			m.t.Fatalf("got %+v, want %+v with %v used", got, n, used[got.Name])
		}
	}
}
