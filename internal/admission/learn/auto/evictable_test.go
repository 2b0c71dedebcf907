package auto_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/learn/auto"
	"github.com/usher/usher/internal/admission/learn/train/setup"
	"github.com/usher/usher/internal/admission/replay/sim"
	"github.com/usher/usher/internal/testrun"
)

const spotCloud = `
nodes: [{name: node, count: 20, capacity: {cpu: 32}}]
types:
  - {name: small, arrivals_per_hour: 120, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 1}
  - {name: large, arrivals_per_hour: 20, mean_lifetime: 2h, demand: {cpu: 8}, price_per_hour: 8}
  - {name: small-spot, arrivals_per_hour: 100, mean_lifetime: 1h, demand: {cpu: 1}, price_per_hour: 0.3, evictable: true}
  - {name: large-spot, arrivals_per_hour: 20, mean_lifetime: 2h, demand: {cpu: 8}, price_per_hour: 2.4, evictable: true}
`

func TestAutoEvictsFarLessForNearlyTheSameRevenueAndHeedsAPenalty(t *testing.T) {
	testrun.Long(t)
	measure := func(terms string) (revenueShare, evictedShare float64) {
		s, err := config.Parse("cloud.yaml", []byte(spotCloud+terms))
		if err != nil {
			t.Fatal(err)
		}
		rule := auto.Train(t.Context(), s, setup.Options{Seed: 1, Budget: 2e6, Progress: func(float64) {}})
		if rule == nil {
			return 1, 1
		}
		c, err := sim.Compare(t.Context(), s, []sim.Entrant{{Policy: policy.AdmitAll{}.New}, {Policy: rule.New}}, sim.Options{Seed: 1, MaxEvents: 4e5})
		if err != nil {
			t.Fatal(err)
		}
		return c.Policies[1].Revenue.Mean / c.Policies[0].Revenue.Mean, c.Policies[1].Evicted / c.Policies[0].Evicted
	}
	revenue, evicted := measure("")
	freeRevenue, freeEvicted := measure("eviction_penalty: 0\n")
	_, dearEvicted := measure("eviction_penalty: 100\n")
	if revenue < 0.99 || evicted > 0.5 {
		t.Errorf("by default it earns %.4f of admit-all's revenue, with %.2f of its evictions", revenue, evicted)
	}
	if freeRevenue < 0.999 || !(dearEvicted < evicted/2 && evicted < freeEvicted) {
		t.Errorf("it evicts %.2f of admit-all's at no penalty, for %.4f of its revenue, and %.2f at a high one", freeEvicted, freeRevenue, dearEvicted)
	}
}
