package customers_test

import (
	"testing"

	"github.com/usher/usher/internal/admission/live/customers"
	"github.com/usher/usher/internal/admission/live/view"
)

func TestSlurmsSharesAndUsageFollowItsTree(t *testing.T) {
	site, usage := customers.OfSlurm([]view.SlurmAccount{
		{Name: "science", Shares: 3, Usage: 100},
		{Name: "physics", Parent: "science", Shares: 1, Usage: 400},
		{Name: "biology", Parent: "science", Shares: 1},
		{Name: "arts", Shares: 1, Usage: 500},
	})
	want := map[string][2]float64{"science": {0.75, 0.5}, "physics": {0.375, 0.4}, "biology": {0.375, 0}, "arts": {0.25, 0.5}}
	all := new(customers.Census).List(site, nil, nil)
	for _, c := range all {
		if got := [2]float64{*c.EntitledShare, usage[c.Name]}; got != want[c.Name] || len(all) != len(want) {
			t.Errorf("%s, one of %d, is due and has had %v, want %v", c.Name, len(all), got, want[c.Name])
		}
	}
}
