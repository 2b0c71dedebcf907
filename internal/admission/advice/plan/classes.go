package plan

import (
	"math"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
)

// A class is requests that are alike, as the linear program sees them.
type class struct {
	request         *cluster.Request
	offered         float64 // how many would run at once, on average
	arrivalsPerHour float64
}

// uses returns what the class would hold of a resource, on average.
func (c *class) uses(resource int) float64 {
	return c.offered * float64(c.request.Count) * c.request.Demand[resource].Float()
}

func classesOfTypes(types []workload.Type) []class {
	var classes []class
	for i := range types {
		if t := &types[i]; t.Offered() > 0 {
			classes = append(classes, class{&t.Request, t.Offered(), t.ArrivalsPerHour})
		}
	}
	return classes
}

// classesOfTrace groups the rows by type, customer, size and price, those two to within a factor of √2.
// Beyond maxClasses, a row joins the first class of its type, or the first of all.
func classesOfTrace(trace *workload.Trace, load float64) []class {
	const maxClasses = 2000
	type key struct {
		kind, customer *cluster.Name
		size, price    float64
		evictable      bool
	}
	var classes []class
	classOf, firstOfType := map[key]int{}, map[*cluster.Name]int{}
	_, end := trace.Period()
	hours := spanOf(trace).Hours()
	for i := range trace.Rows {
		row := &trace.Rows[i]
		r, size := &row.Request, 0.0
		for _, amount := range r.Demand {
			size += amount.Float() * float64(r.Count)
		}
		k := key{r.Type, r.Customer, math.Round(2 * math.Log2(size)), math.Round(2 * math.Log2(r.RevenuePerHour())), r.Evictable}
		at, known := classOf[k]
		if !known && len(classes) == maxClasses {
			at = firstOfType[r.Type]
		} else if !known {
			at, classes = len(classes), append(classes, class{request: r})
			if classOf[k] = at; firstOfType[r.Type] == 0 {
				firstOfType[r.Type] = at
			}
		}
		classes[at].offered += load * max(min(row.Lifetime, end-row.Arrival), 1).Hours() / hours
		classes[at].arrivalsPerHour += load / hours
	}
	return classes
}

func spanOf(trace *workload.Trace) cluster.Millis {
	from, to := trace.Period()
	return to - from
}

// offered returns what all the demand would hold of each resource, on average.
func (m *market) offered() []float64 {
	offered := make([]float64, len(m.scenario.Cluster.Resources))
	for i := range m.classes {
		for j := range offered {
			offered[j] += m.classes[i].uses(j)
		}
	}
	return offered
}
