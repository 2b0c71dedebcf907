package terms_test

import (
	"encoding/json"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/terms"
	"github.com/usher/usher/internal/admission/formats/config"
)

func TestTermsOfEvictionAreReadCountedAndRestored(t *testing.T) {
	s, err := config.Parse("cluster.yaml", []byte(`
nodes: [{name: node, count: 1, capacity: {cpu: 8}}]
eviction_penalty: 7
max_evicted_share: {day: 50%}
min_run_time: 10m
customers: [{name: acme, eviction_penalty: 2, min_run_time: 1h}]
types: [{name: spot, demand: {cpu: 1}, evictable: true}]
`))
	if err != nil {
		t.Fatal(err)
	}
	anyone, acme := &s.Types[0].Request, new(s.Types[0].Request)
	acme.Customer = &cluster.Name{Text: "acme"}
	if a, b := s.Terms.Eviction.MinRunTime(anyone), s.Terms.Eviction.MinRunTime(acme); a != 10*cluster.Minute || b != cluster.Hour {
		t.Errorf("they must run %v and %v ms", a, b)
	}
	before := terms.New(s, terms.Undated)
	for range 6 {
		before.Count(0, place.New(s.Cluster, place.FirstFit), anyone, cluster.Admitted)
	}
	before.Evicted(cluster.Hour, anyone)
	before.Evicted(cluster.Hour, acme)

	var state terms.State
	stored, _ := json.Marshal(before.Changes())
	after := terms.New(s, terms.Undated)
	if err := json.Unmarshal(stored, &state); err != nil || after.Restore(state) != nil {
		t.Fatalf("%s is not restored: %v", stored, err)
	}
	if !after.MayEvict(2*cluster.Hour, anyone, nil) || after.MayEvict(2*cluster.Hour, anyone, []*cluster.Request{acme}) {
		t.Error("of 6 admitted and 2 evicted, just one more may go")
	}
	if after.MayEvict(cluster.Day, anyone, nil) || after.Penalties() != 7+2 {
		t.Errorf("a new day allows an eviction before any admission, or the penalties of %v are not 9", after.Penalties())
	}
}
