package auto

import (
	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/lp"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/learn/forecast"
)

// priceResources returns the dual prices of the linear program, or nil where nothing pays.
// Prices matter when the cluster is full, whatever its mean load, and one program's duals jump
// with small changes in demand; so they are averaged over several overloads.
func priceResources(total cluster.Vector, classes []forecast.Class, promises []workload.Promise) []float64 {
	program, offered, revenue := make([]lp.Class, len(classes)), make([]float64, len(total)), 0.0
	for i, c := range classes {
		program[i] = lp.Class{Offered: c.Offered, RevenuePerHour: c.Request.RevenuePerHour(), Demand: make([]float64, len(total))}
		revenue += c.Offered * c.Request.RevenuePerHour()
		for j, amount := range c.Request.Demand {
			program[i].Demand[j] = amount.Float() * float64(c.Request.Count)
			offered[j] += c.Offered * program[i].Demand[j]
		}
	}
	load := 0.0
	for j, amount := range total {
		if amount > 0 {
			load = max(load, offered[j]/amount.Float())
		}
	}
	if revenue == 0 || load == 0 {
		return nil
	}
	floors := lp.Floors(promises, len(classes), func(i int) (*cluster.Request, float64) {
		return classes[i].Request, classes[i].Offered / classes[i].StayHours
	})
	overloads := []float64{0.85, 1, 1.15, 1.35}
	prices, capacity := make([]float64, len(total)), make([]float64, len(total))
	for _, overload := range overloads {
		for j, amount := range total {
			capacity[j] = amount.Float() * load / (overload * max(load, 1.2))
		}
		for j, price := range lp.SolveAbove(capacity, program, floors).Prices {
			prices[j] += price / float64(len(overloads))
		}
	}
	// A resource that is slack on average still binds on some nodes.
	const slackShare = 0.03
	for j, amount := range total {
		if amount > 0 {
			prices[j] += slackShare * revenue / load / amount.Float() * offered[j] / amount.Float() / load
		}
	}
	return prices
}
