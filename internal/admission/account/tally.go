// Package account sums up a scheduler's events: what was answered, what was earned, and how long requests waited.
// The simulator, the backtest, plan and the service all count here.
package account

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/scheduler"
)

// Tally sums up the span from From to To. Requests earn only within it, and answers count from its start on.
type Tally struct {
	From, To cluster.Millis
	// ByType is indexed by the type's number. ByCustomer is indexed by 1 more than the customer's, and has those that
	// name none at 0; it is kept only if it is not nil. Both grow as needed.
	ByType, ByCustomer []Row
}

// Row is the part of a Tally of one type or one customer.
type Row struct {
	Arrivals int64
	Verdicts [cluster.Verdicts]int64
	Running  int
	// Evicted counts requests, each of which is also among the admitted. AdmittedEvictable counts those that could have been.
	Evicted, AdmittedEvictable int64

	// A sum over time is the present rate times the time since From, less what the changes of the rate have made that too much.
	// So an event needs no look at the one before, and reading changes nothing.
	pricePerHour                    float64
	excessPriceMillis, excessMillis float64
}

// Answered returns how many requests have had their verdict.
func (r *Row) Answered() int64 { return r.Verdicts[cluster.Admitted] + r.Rejected() }

// Rejected returns how many were not admitted, for whatever reason.
func (r *Row) Rejected() int64 {
	return r.Verdicts[cluster.Refused] + r.Verdicts[cluster.NoRoom] + r.Verdicts[cluster.TooLarge]
}

// OfType returns a type's row.
func (t *Tally) OfType(name *cluster.Name) *Row { return rowAt(&t.ByType, name.Index) }

// OfCustomer returns the row of a customer, who may be nil.
func (t *Tally) OfCustomer(name *cluster.Name) *Row {
	if name == nil {
		return rowAt(&t.ByCustomer, 0)
	}
	return rowAt(&t.ByCustomer, 1+name.Index)
}

func rowAt(rows *[]Row, i int) *Row {
	for i >= len(*rows) {
		*rows = append(*rows, Row{})
	}
	return &(*rows)[i]
}

// Count takes in an event.
func (t *Tally) Count(e *scheduler.Event) {
	if e.Kind == scheduler.Resized || e.Kind == scheduler.Moved {
		t.Count(&scheduler.Event{Kind: scheduler.Ended, At: e.At, Request: e.Before.Request})
	}
	t.count(t.OfType(e.Request.Type), e)
	if t.ByCustomer != nil {
		t.count(t.OfCustomer(e.Request.Customer), e)
	}
}

func (t *Tally) count(row *Row, e *scheduler.Event) {
	switch e.Kind {
	case scheduler.Ended:
		row.run(t.elapsedMillis(e.At), e.Request, -1)
		return
	case scheduler.Evicted:
		row.run(t.elapsedMillis(e.At), e.Request, -1)
		if e.At >= t.From && e.Set == 0 {
			row.Evicted++
		}
		return
	case scheduler.Started, scheduler.Adopted, scheduler.Resized, scheduler.Moved:
		row.run(t.elapsedMillis(e.At), e.Request, 1)
	default:
	}
	if e.At < t.From || e.Set > 0 {
		return
	}
	if e.AtArrival {
		row.Arrivals++
	}
	if e.Kind == scheduler.Started || e.Kind == scheduler.Rejected {
		row.Verdicts[e.Verdict]++
	}
	if e.Kind == scheduler.Started && e.Request.Evictable {
		row.AdmittedEvictable++
	}
}

// run counts a request in (1) or out (-1) of those that run, so long into the span.
func (r *Row) run(elapsedMillis float64, request *cluster.Request, sign int) {
	change := float64(sign) * request.RevenuePerHour()
	r.Running += sign
	r.pricePerHour += change
	r.excessPriceMillis += change * elapsedMillis
	r.excessMillis += float64(sign) * elapsedMillis
	if r.Running == 0 {
		r.pricePerHour = 0 // and with it what rounding left
	}
}

func (t *Tally) elapsedMillis(now cluster.Millis) float64 {
	return float64(max(min(now, t.To)-t.From, 0))
}

// RevenueOf returns what a row has earned by now, which must be no earlier than the last event.
func (t *Tally) RevenueOf(r *Row, now cluster.Millis) float64 {
	return max(r.pricePerHour*t.elapsedMillis(now)-r.excessPriceMillis, 0) / float64(cluster.Hour)
}

// RunMillisOf returns the time that a row's requests have run by now, summed over them.
func (t *Tally) RunMillisOf(r *Row, now cluster.Millis) float64 {
	return float64(r.Running)*t.elapsedMillis(now) - r.excessMillis
}

// Revenue returns what all have earned by now.
func (t *Tally) Revenue(now cluster.Millis) float64 {
	revenue := 0.0
	for i := range t.ByType {
		revenue += t.RevenueOf(&t.ByType[i], now)
	}
	return revenue
}

// Evicted returns how many requests have been evicted.
func (t *Tally) Evicted() (evicted int64) {
	for i := range t.ByType {
		evicted += t.ByType[i].Evicted
	}
	return evicted
}

// RevenuePerHour returns what the requests that run pay.
func (t *Tally) RevenuePerHour() float64 {
	perHour := 0.0
	for i := range t.ByType {
		perHour += t.ByType[i].pricePerHour
	}
	return perHour
}

// Restart counts from nothing, over another span. What runs goes on running.
func (t *Tally) Restart(from, to cluster.Millis) {
	t.From, t.To = from, to
	for _, rows := range [][]Row{t.ByType, t.ByCustomer} {
		for i, row := range rows {
			rows[i] = Row{Running: row.Running, pricePerHour: row.pricePerHour}
		}
	}
}
