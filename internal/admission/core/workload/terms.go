package workload

import "github.com/usher/usher/internal/admission/core/cluster"

// Terms are what an operator has bound the cluster to, beyond earning the most.
type Terms struct {
	Promises []Promise
	// Penalties are what each rejection costs. Those of a request's type and customer add up.
	Penalties map[Party]float64
	// Priorities multiply the price of a request that has none of its own.
	Priorities map[Party]float64
	// HeadroomNodes is how many nodes' worth of room must stay free, in case that many fail.
	HeadroomNodes int
	Eviction      EvictionTerms
}

// Party is a type or a customer.
type Party struct {
	Name       string
	IsCustomer bool
}

func (p Party) String() string {
	if p == Everyone {
		return "everyone"
	}
	if p.IsCustomer {
		return "customer " + p.Name
	}
	return "type " + p.Name
}

// Promise bounds the share of a party's requests that are rejected, for any reason, in each window.
type Promise struct {
	Party
	MaxRejectedShare float64
	Window           Window
}

// Window is the span over which a promise is counted.
type Window string

// The windows.
const (
	LongRun  Window = "long_run"
	PerDay   Window = "day"
	PerWeek  Window = "week"
	PerMonth Window = "month"
	PerYear  Window = "year"
)

// PriceOfUse returns the price of a copy that has none: its largest share of the largest node,
// times the priorities of its type and its customer.
func (t *Terms) PriceOfUse(demand, largestNode cluster.Vector, typeName, customer string) float64 {
	price := demand.LargestShare(largestNode)
	for _, party := range [...]Party{{typeName, false}, {customer, true}} {
		if priority, given := t.Priorities[party]; given {
			price *= priority
		}
	}
	return price
}
