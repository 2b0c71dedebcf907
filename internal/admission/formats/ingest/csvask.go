package ingest

import (
	"fmt"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/kubelist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

// ask reads all of a row but its id and its times.
func (r *csvReader) ask(cells []string) (a ask, err error) {
	a = ask{typeName: r.typeName.text(cells), customer: r.customer.text(cells), selector: r.selector.text(cells)}
	if a.selector != "" && r.selector.unit != "" {
		a.selector = r.selector.unit + "=" + a.selector
	}
	if units.IsForever(r.patience.optional(cells)) {
		a.patience = cluster.Forever
	} else if a.patience, err = r.patience.optionalDuration(cells); err != nil {
		return a, err
	}
	if text := r.count.optional(cells); text != "" {
		if text, err = r.count.plain(text); err == nil {
			a.count, err = units.Count(text, cluster.MaxCount)
		}
		if err != nil {
			return a, about("count", err)
		}
	}
	if text := r.price.optional(cells); text != "" {
		if a.price, err = r.hourlyPrice(text); err != nil {
			return a, about("price_per_hour", err)
		}
		a.priced = true
	}
	err = r.demand(cells, &a)
	return a, err
}

// demand takes each amount from the row, else from its type.
func (r *csvReader) demand(cells []string, a *ask) (err error) {
	a.demand = make(cluster.Vector, len(r.amounts))
	known := r.trace.known[a.typeName]
	supplied := known != nil && asksForAny(known.Request.Demand)
	suppliedLater := r.trace.cluster == nil && a.typeName != ""
	given := supplied || suppliedLater || len(r.amounts) == 0
	for j, c := range r.amounts {
		switch {
		case c.optional(cells) != "":
			if a.demand[j], err = c.amount(cells); err != nil {
				return err
			}
			given = true
		case supplied:
			a.demand[j] = known.Request.Demand[j]
		case c.zero:
		case c.field == kubelist.PodSlots:
			a.demand[j] = cluster.Unit
		case suppliedLater:
			a.blanks.amounts |= 1 << j
			r.trace.notice("empty cells of " + c.field + " count as 0 until a cluster file gives their type a demand")
		case c.present():
			r.trace.notice("empty cells of " + c.field + " are read as 0")
		default:
			return fault.Usage(fmt.Sprintf("missing column %q, and the cluster file gives no demand for type %s", c.field, spelling.Quote(a.typeName)),
				"add the column or the type, or pass --map "+c.field+"=0")
		}
	}
	if !given {
		return fault.Usage("the row has no demand", "fill in "+spelling.List(r.trace.resources)+", or give its type a demand in the cluster file")
	}
	return nil
}

func asksForAny(demand cluster.Vector) bool {
	return slices.ContainsFunc(demand, func(amount cluster.Amount) bool { return amount > 0 })
}
