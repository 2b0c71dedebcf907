package web_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
)

func TestPromisesAndWaitsAreShown(t *testing.T) {
	t.Parallel()
	const customer = "<i>acme"
	c := newCloud(t, 2, cheap)
	party := workload.Party{Name: customer, IsCustomer: true}
	c.config.Service.Scenario.Terms = workload.Terms{
		Promises:  []workload.Promise{{Party: party, MaxRejectedShare: 0.1, Window: workload.PerMonth}},
		Penalties: map[workload.Party]float64{party: 2},
	}
	c.start()
	c.submit(catalog.Order{Type: dear, ExpiresAfter: 10 * cluster.Minute}, 4)
	c.submit(catalog.Order{Type: dear, Customer: customer}, 1)
	c.submit(catalog.Order{Type: dear, Customer: customer, Patience: cluster.Forever}, 5)
	c.clock.Add(int64(cluster.Hour))
	tab := c.open()
	tab.Await("#promises", "customer <i>acme 10.0% this month 20.0% 1 of 5 over its share", "come to 2.00 in all")
	tab.Await("#waits", "customer <i>acme 4 0 10 minutes", "1 request in the queue now")
}
