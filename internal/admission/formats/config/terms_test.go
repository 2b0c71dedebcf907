package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
)

func TestTerms(t *testing.T) {
	s := parse(t, `
nodes: [{count: 3, capacity: {cpu: 8}}]
headroom_nodes: 1
customers: [{name: acme, max_rejected_share: 1%, rejection_penalty: 2, priority: 3}]
types:
  - {name: a, demand: {cpu: 2}, customer: acme, priority: 2, patience: 90m, max_rejected_share: {year: 5%, day: 0.2}}
  - {name: acme, demand: {cpu: 2}, patience: forever, rejection_penalty: 0.5, max_rejected_share: 100%}
`)
	a, customer := workload.Party{Name: "a"}, workload.Party{Name: "acme", IsCustomer: true}
	want := workload.Terms{
		Promises: []workload.Promise{
			{Party: customer, MaxRejectedShare: 0.01, Window: workload.LongRun},
			{Party: a, MaxRejectedShare: 0.2, Window: workload.PerDay}, {Party: a, MaxRejectedShare: 0.05, Window: workload.PerYear},
		},
		Penalties:  map[workload.Party]float64{customer: 2, {Name: "acme"}: 0.5},
		Priorities: map[workload.Party]float64{customer: 3, a: 2}, HeadroomNodes: 1,
	}
	if !reflect.DeepEqual(s.Terms, want) {
		t.Errorf("got  %+v\nwant %+v", s.Terms, want)
	}
	first, second := s.Types[0].Request, s.Types[1].Request
	if first.PricePerHour != 0.25*2*3 || first.Customer.Text != "acme" || first.Patience != 90*cluster.Minute {
		t.Errorf("got %+v", first)
	}
	if second.PricePerHour != 0.25 || second.Customer != nil || second.Patience != cluster.Forever {
		t.Errorf("got %+v", second)
	}
}

func TestFactorsAreScaledToAMeanOfOne(t *testing.T) {
	kind := parse(t, pool+"types: [{name: a, mean_batch_size: 2.5, weekday_factors: [4, 2, 2, 2, 2, 2, 0], hourly_factors: ["+strings.Repeat("5, ", 23)+"5]}]").Types[0]
	if kind.MeanBatch != 2.5 || !reflect.DeepEqual(kind.ByWeekday, []float64{2, 1, 1, 1, 1, 1, 0}) || len(kind.ByHour) != 24 || kind.ByHour[7] != 1 {
		t.Errorf("got %+v", kind)
	}
}

func TestBadTermsNameLineAndCause(t *testing.T) {
	kind := func(fields string) string { return pool + "types:\n  - {name: x, " + fields + "}\n" }
	for text, want := range map[string]string{
		pool + "headroom_nodes: 1":                      "f:3: headroom_nodes must be a whole number below the cluster's 1 nodes",
		pool + "headroom_nodes: 0.5":                    "f:3: headroom_nodes must be a whole number",
		pool + "customers: acme":                        "f:3: customers must be a list",
		pool + "customers: [{priority: 2}]":             "f:3: a customer has no printable name",
		pool + "customers:\n- name: a\n- name: a":       `f:5: the customer on line 4 is called "a" too`,
		pool + "customers: [{name: a, patience: 1h}]":   `f:3: unknown key "patience"`,
		kind("max_rejected_share: 20"):                  "f:4: max_rejected_share",
		kind("max_rejected_share: {dya: 1%}"):           `did you mean "day"?`,
		kind("rejection_penalty: -1"):                   "f:4: rejection_penalty",
		kind("priority: 0"):                             "f:4: priority must be above 0",
		kind("priority: 2, price_per_hour: 1"):          "f:4: type x has both a price and a priority",
		kind("patience: soon"):                          "f:4: patience",
		kind("mean_batch_size: 0.5"):                    "f:4: mean_batch_size is not from 1 to 10,000",
		kind("hourly_factors: [1, 2]"):                  "needs 24 numbers, not all 0, and has 2",
		kind("hourly_factors: []"):                      "needs 24 numbers",
		kind("weekday_factors: 2"):                      "f:4: weekday_factors must be a list",
		kind("weekday_factors: [0, 0, 0, 0, 0, 0, 0]"):  "needs 7 numbers, not all 0",
		kind("weekday_factors: [1, 1, 1, 1, 1, 1, -1]"): "f:4: each entry of weekday_factors",
		kind("weekday_factors: [1, 1, 1, 1, 1, 1, ~]"):  "f:4: ",
	} {
		if _, err := config.Parse("f", []byte(text)); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}

func TestTinyFactorsStayFinite(t *testing.T) {
	if got := parse(t, pool+"types: [{name: a, weekday_factors: [1e-320, 0, 0, 0, 0, 0, 0]}]").Types[0].ByWeekday; got[0] != 7 || got[1] != 0 {
		t.Errorf("got %v", got)
	}
}
