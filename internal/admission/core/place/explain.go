package place

import (
	"fmt"
	"math"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// WhyNoRoom puts into words what a placement of r lacked. If there are no more than mostToScan nodes,
// it looks for the one that came closest.
func (f *Fleet) WhyNoRoom(r *cluster.Request, short Shortfall, mostToScan int) string {
	set := r.Set(short.Set)
	switch {
	case short.Missing < set.Count || short.Reason != "" || r.Sets != nil:
		return "there is room for " + f.describeShortfall(r, short)
	case f.Len() > mostToScan:
		return "no open node that it accepts has " + set.Demand.DescribeBriefly(f.spec.Resources) + " free"
	default:
		return f.describeClosest(set)
	}
}

func (f *Fleet) describeShortfall(r *cluster.Request, short Shortfall) string {
	set := r.Set(short.Set)
	text := fmt.Sprintf("only %d of its %d copies of %s", set.Count-short.Missing, set.Count, set.Demand.DescribeBriefly(f.spec.Resources))
	if r.Sets != nil {
		text += ", beside its other sets"
	}
	if short.Reason != "" {
		text += ", since " + string(short.Reason)
	}
	return text
}

// describeClosest says why no node takes one copy of r.
func (f *Fleet) describeClosest(r *cluster.Request) string {
	closest, leastShort := None, math.Inf(1)
	for i := range f.nodes {
		id := NodeID(i)
		if f.nodes[i].level == closed || !f.Pool(id).Accepts(r) {
			continue
		}
		short := 0.0 // the shares of the demand that are missing, summed
		for j, room := range f.Room(id) {
			if room < r.Demand[j] {
				short += float64(r.Demand[j]-room) / float64(max(r.Demand[j], 1))
			}
		}
		if short < leastShort {
			closest, leastShort = id, short
		}
	}
	if closest == None {
		return "every node that could hold it is closed to new requests"
	}
	var wanted, has []string
	for j, room := range f.Room(closest) {
		if room < r.Demand[j] {
			wanted = append(wanted, r.Demand[j].RoundedUp().String()+" "+f.spec.Resources[j])
			has = append(has, max(room, 0).RoundedDown().String())
		}
	}
	with := ""
	if f.someNodeHasWhatIsShort(closest, r) {
		with = " beside the rest of the demand"
	}
	return fmt.Sprintf("no node has %s free%s; the closest is %s with %s",
		strings.Join(wanted, " and "), with, f.Name(closest), strings.Join(has, " and "))
}

func (f *Fleet) someNodeHasWhatIsShort(id NodeID, r *cluster.Request) bool {
	short := make(cluster.Vector, len(r.Demand))
	for j, room := range f.Room(id) {
		if room < r.Demand[j] {
			short[j] = r.Demand[j]
		}
	}
	rest := &cluster.Request{Demand: short, Selector: r.Selector}
	for other := range f.nodes {
		if f.Fits(NodeID(other), rest) {
			return true
		}
	}
	return false
}

// WhyTooLarge says why the nodes could not hold r even if they were empty.
func (f *Fleet) WhyTooLarge(r *cluster.Request) string {
	short := f.shortfallWhenEmpty(r)
	if f.copiesWhenEmpty(r.Set(short.Set)) > 0 {
		return "even the empty cluster holds " + f.describeShortfall(r, short)
	}
	r = r.Set(short.Set)
	largest, matched := make(cluster.Vector, len(r.Demand)), false
	for _, pool := range f.spec.Pools {
		if r.Selector.Matches(pool.Labels) {
			matched = true
			for j, amount := range pool.Largest() {
				largest[j] = max(largest[j], amount)
			}
		}
	}
	if !matched {
		return fmt.Sprintf("no node has the labels %s", r.Selector)
	}
	for j, amount := range r.Demand {
		if amount > largest[j] {
			return fmt.Sprintf("it fits no node even when the cluster is empty: it needs %s %s and the largest has %s",
				amount.RoundedUp(), f.spec.Resources[j], largest[j].RoundedDown())
		}
	}
	return "it fits no node even when the cluster is empty: none has " + r.Demand.DescribeBriefly(f.spec.Resources) + " together"
}
