package csvtrace

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
)

// ask reads all of a row but its id and its times.
func (r *reader) ask(cells []string) (a reading.Ask, err error) {
	a = reading.Ask{TypeName: r.typeName.Text(cells), Customer: r.customer.Text(cells), Selector: r.selector.Text(cells)}
	if a.Selector != "" && r.selector.Unit != "" {
		a.Selector = r.selector.Unit + "=" + a.Selector
	}
	a.Spread, a.Constraints, a.Ran = cmp.Or(r.spread.Text(cells), r.spread.Unit), r.constraints.Text(cells), r.constraints.Present()
	if strings.EqualFold(a.Spread, cluster.ByNode) {
		a.Spread = cluster.ByNode
	}
	placement := r.placement.Cell(cells)
	if a.Fastest = strings.EqualFold(placement, Fastest); placement != "" && !a.Fastest {
		return a, reading.About("placement", notation.Fault(placement, "is unknown", "write "+Fastest+", or leave it empty"))
	}
	if units.IsForever(r.patience.Optional(cells)) {
		a.Patience = cluster.Forever
	} else if a.Patience, err = r.patience.OptionalDuration(cells); err != nil {
		return a, err
	}
	if text := r.count.Optional(cells); text != "" {
		if text, err = r.count.Plain(text); err == nil {
			a.Count, err = units.Count(text, cluster.MaxCount)
		}
		if err != nil {
			return a, reading.About("count", err)
		}
	}
	if text := r.price.Optional(cells); text != "" {
		if a.Price, err = r.hourlyPrice(text); err != nil {
			return a, reading.About("price_per_hour", err)
		}
		a.Priced = true
	}
	err = cmp.Or(r.class(cells, &a), r.demand(cells, &a))
	return a, err
}

// class reads whether a row is evictable, and its tier, where it says. A data frame writes NaN where it does not.
func (r *reader) class(cells []string, a *reading.Ask) error {
	if text := r.evictable.OptionalTime(cells); text != "" {
		evictable, err := units.Evictable(text)
		if err != nil {
			return reading.About("evictable", err)
		}
		a.Evictable = &evictable
	}
	text := r.tier.OptionalTime(cells)
	if text == "" {
		return nil
	}
	text, err := r.tier.Plain(text)
	if err != nil {
		return reading.About("priority_tier", err)
	}
	tier, err := units.PriorityTier(text)
	a.PriorityTier = &tier
	return reading.About("priority_tier", err)
}

// demand takes each amount from the row, else from its type.
func (r *reader) demand(cells []string, a *reading.Ask) (err error) {
	if err := r.trace.Spell(a); err != nil {
		return err
	}
	a.Demand = make(cluster.Vector, len(r.amounts))
	known := r.trace.Known[a.TypeName]
	supplied := known != nil && asksForAny(known.Request.Demand)
	suppliedLater := r.trace.Cluster == nil && a.TypeName != ""
	given := supplied || suppliedLater || len(r.amounts) == 0
	for j, c := range r.amounts {
		switch {
		case c.Optional(cells) != "":
			if a.Demand[j], err = c.Amount(cells); err != nil {
				return err
			}
			if c.Divisor >= 0 {
				a.Totals, a.Ran = a.Totals|1<<j, true
			}
			given = true
		case supplied:
			a.Demand[j] = known.Request.Demand[j]
		case c.Zero:
		case c.Field == kubelist.PodSlots:
			a.Demand[j] = cluster.Unit
		case suppliedLater:
			a.Blanks.Amounts |= 1 << j
			r.trace.Notice("empty cells of " + c.Field + " count as 0 until a cluster file gives their type a demand")
		case c.Present():
			r.trace.Notice("empty cells of " + c.Field + " are read as 0")
		default:
			return fault.Usage(fmt.Sprintf("missing column %q, and the cluster file gives no demand for type %s", c.Field, spelling.Quote(a.TypeName)),
				"add the column or the type, or pass --map "+c.Field+"=0")
		}
	}
	if !given {
		return reading.Impossible("the row has no demand", "fill in "+spelling.List(r.trace.Resources)+", or give its type a demand in the cluster file")
	}
	return nil
}

// resize reads a row that gives a running request another size. An empty cell leaves an amount as it was.
func (r *reader) resize(cells []string, line int) (err error) {
	resize := reading.Resize{Target: r.resizes.Text(cells), Line: line, Price: units.NoPrice(), Demand: make(cluster.Vector, len(r.amounts))}
	if resize.At, err = r.instant(r.arrival, cells, 0); err != nil {
		return err
	}
	for j, c := range r.amounts {
		if c.Optional(cells) == "" {
			resize.Demand[j] = -1
		} else if resize.Demand[j], err = c.Amount(cells); err != nil {
			return err
		}
	}
	if text := r.price.Optional(cells); text != "" && r.bills == nil {
		if resize.Price, err = r.hourlyPrice(text); err != nil {
			return reading.About("price_per_hour", err)
		}
	}
	r.trace.AddResize(resize)
	return nil
}

func asksForAny(demand cluster.Vector) bool {
	return slices.ContainsFunc(demand, func(amount cluster.Amount) bool { return amount > 0 })
}
