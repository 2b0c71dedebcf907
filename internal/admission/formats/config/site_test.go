package config_test

import (
	"reflect"
	"strings"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/fault"
)

const (
	siteNodes = "nodes: [{name: n, count: 2, capacity: {cpu: 8, memory: 64}}]\n"
	siteRules = siteNodes + `
customers:
  - {name: vision, parent: lab, share: 30%, users: {ana: 2 %}, quota: {CPU: 4, memory: 512Mi}, lend: yes, limit: {cpu: 6}}
  - {name: lab, quota: {cpu: 0}, lend: false, max_running: 5}
other_customers: {share: 0}
usage_half_life: 2d
usage_weights: {cpu: 1, Memory: 0.25}
reservation_depth: 3
maintenance:
  - {name: firmware, from: 1970-01-02 08:00, to: 1970-01-03, pools: n, nodes: [n-1]}
  - {from: 3600, to: 2h, drain: 0}
`
)

func TestSiteRules(t *testing.T) {
	quota := cluster.Amounts{"cpu": 4 * cluster.Unit, "memory": cluster.Unit / 2}
	want := &cluster.Site{
		Customers: []cluster.Customer{
			{Name: "lab", Share: 1, Quota: cluster.Amounts{"cpu": 0}, MaxRunning: 5},
			{Name: "vision", Parent: "lab", Share: 30, Users: map[string]float64{"ana": 2}, Quota: quota, Lends: quota, Limit: cluster.Amounts{"cpu": 6 * cluster.Unit}},
		},
		Others: &cluster.Customer{}, Shared: true, SharedByUser: true, HalfLife: 2 * cluster.Day,
		Billing: map[string]float64{"cpu": 1, "memory": 0.25}, ReservationDepth: 3,
		Maintenance: []cluster.Maintenance{
			{Name: "firmware", From: 32 * cluster.Hour, To: 2 * cluster.Day, Pools: []string{"n"}, Nodes: []string{"n-1"}, Drain: cluster.Day},
			{From: cluster.Hour, To: 2 * cluster.Hour},
		},
	}
	if got := parse(t, siteRules).Cluster.Site; !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if got := parse(t, siteNodes+"customers: [{name: a, priority: 2}]").Cluster.Site; got != nil {
		t.Errorf("terms alone give the rules %+v", got)
	}
}

func TestBadSiteRules(t *testing.T) {
	customer := func(fields string) string { return "customers: [{name: a, " + fields + "}]" }
	window := func(fields string) string { return "maintenance: [{" + fields + "}]" }
	for text, want := range map[string]string{
		customer("parent: b"):                        `the parent "b" is not among the customers`,
		customer("parent: a"):                        "go in a circle",
		customer("share: 30%, users: {ana: 0.5}"):    "write them all alike",
		customer("share: -1"):                        "share",
		customer("share: "):                          "share",
		customer("share: [1]"):                       "share must be a single value",
		customer("quota: 8"):                         "quota must be keys with values",
		customer("quota: {cpus: 8}"):                 `no pool has "cpus"`,
		customer("quota: {cpu: 8, CPU: 9}"):          "listed twice",
		customer("lend: true"):                       "there is no quota to lend",
		customer("quota: {cpu: 2}, lend: 50%"):       "lend is neither true nor false",
		customer("quota: {cpu: 2}, lend: {cpu: 3}"):  "would lend more cpu than its quota",
		customer("quota: {cpu: 2}, limit: {cpu: 1}"): "the limit of cpu is below the quota",
		customer("max_running: 0"):                   "max_running must be a whole number from 1",
		"other_customers: {lend: true}":              `unknown key "lend"`,
		"usage_half_life: 7":                         "write it with its unit",
		"usage_weights: {cpu: 0}":                    "must add up to more than 0",
		"reservation_depth: 33":                      "from 1 to 32",
		window("from: 1h"):                           "needs both from and to",
		window("from: 2h, to: 1h"):                   "does not end after it begins",
		window("from: 2027-03-01, to: 8h"):           "one of from and to is a date",
		window("from: 03/04/2027, to: 05/04/2027"):   "could mean several",
		window("from: 1h, to: 2h, nodes: []"):        "nodes lacks a name",
		window("from: 1h, to: 2h, nodes: "):          "nodes lacks a name",
		window("from: 1h, to: 2h, nodes: [n-2]"):     `there is no node "n-2"`,
		window("from: 1h, to: 2h, pools: m"):         `there is no pool "m"`,
	} {
		_, err := config.Parse("f", []byte(siteNodes+text))
		if !fault.IsInput(err) || !strings.HasPrefix(err.Error(), "f:2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave %v\nwant %s", text, err, want)
		}
	}
}
