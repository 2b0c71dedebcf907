package config_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
)

func TestCostsAddUpToAnHour(t *testing.T) {
	for cost, want := range map[string]float64{
		"{per_hour: 1.5}":            1.5,
		"{Per-Hour: $1.50}":          1.5,
		"{per_hour: 0}":              0,
		"{upkeep_per_year: 876.6 €}": 0.1,
		"{purchase: 36064, resale: 1000, depreciation_years: 4}":     1,
		"{watts: 500, pue: 1.5, price_per_kwh: 0.2, per_hour: 0.05}": 0.2,
	} {
		offers := parse(t, pool+"    cost: "+cost).Offers
		if got := *offers[0].CostPerHour; math.Abs(got-want) > 1e-12 {
			t.Errorf("cost: %s is %v an hour, want %v", cost, got, want)
		}
	}
}

func TestAnOfferMayBringAResourceThatATypeNeeds(t *testing.T) {
	s := parse(t, pool+`offers: [{name: gpu-host, capacity: {cpu: 8, gpu: 4}, min_count: 0, max_count: 3}]
types: [{name: training, demand: {gpu: 1}}]`)
	if !slices.Equal(s.Cluster.Resources, []string{"cpu", "gpu"}) || len(s.Cluster.Pools) != 1 || s.Cluster.Capacity()[1] != 0 {
		t.Errorf("the cluster is %+v", s.Cluster)
	}
	if o := s.Offers[0]; o.Pool.Count != 0 || o.MaxCount != 3 || o.CostPerHour != nil {
		t.Errorf("the offer is %+v", o)
	}
}

func TestBadOffersNameLineAndCause(t *testing.T) {
	for text, want := range map[string]string{
		"    cost: 9000":                                            "a bare cost",
		"    cost:":                                                 "the cost is empty",
		"    cost: {purchase: 9000}":                                "purchase but no depreciation_years",
		"    cost: {watts: 400}":                                    "watts but no price_per_kwh",
		"    cost: {per_hour: -1}":                                  "per_hour",
		"    cost: {per_hour: [1]}":                                 "a single value",
		"    cost: {per_day: 1}":                                    "unknown key",
		"    min_count: 1.5":                                        "whole number",
		"    min_count: 3\n    max_count: 2":                        "above max_count",
		"offers: [{capacity: {cpu: 1}}]":                            "is called \"node\" too",
		"offers: [{name: b}]":                                       "no capacity",
		"    cost: {purchase: 1, depreciation_years: 0}":            "above 0",
		"    cost: {purchase: 1, depreciation_years: 1, resale: 2}": "resale is above",
		"offers: [{name: b, count: 2, capacity: {cpu: 1}}]":         "an offer has no count",
	} {
		_, err := config.Parse("f", []byte(pool+text))
		if !fault.IsInput(err) || !strings.HasPrefix(err.Error(), "f:3:") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q on line 3", text, err, want)
		}
	}
}
