package service

import (
	"fmt"
	"reflect"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/fault"
)

// startReloading serves under admit-all whatever the returned function was last given, and then reloaded.
func startReloading(t *testing.T, yaml string) (*rig, func(yaml string) (bool, error)) {
	t.Helper()
	var file atomic.Pointer[string]
	file.Store(&yaml)
	options := Options{Reread: func(o *Options) (err error) {
		if o.Scenario, err = config.Parse("cluster.yaml", []byte(*file.Load())); err == nil {
			o.Policy = fixed(o.Scenario, &policy.AdmitAll{})
		}
		return err
	}}
	must(0, options.Reread(&options))
	r := start(t, options)
	return r, func(yaml string) (bool, error) {
		file.Store(&yaml)
		return r.Reload(r.ctx)
	}
}

func TestAReloadTakesEverySection(t *testing.T) {
	r, reload := startReloading(t, "nodes: [{names: [a], capacity: {cpu: 8}}]")
	r.expect("x", catalog.Order{Demand: cpu(8)}, ledger.Admitted)
	r.expect("waits", catalog.Order{Demand: cpu(4), Patience: cluster.Day}, ledger.Waiting)
	const grown = `nodes: [{names: [b, a, c], capacity: {gpu: 1, cpu: 8}}]
types: [{name: card, demand: {gpu: 1}, price_per_hour: 3}]
customers: [{name: acme, max_rejected_share: 5%}]
headroom_nodes: 1`
	if !must(reload(grown)) || must(reload(grown+" # a comment")) {
		t.Fatal("it did not tell a change from none")
	}
	r.wantBookings("waits:b:4 x:a:8")
	r.expect("headroom", catalog.Order{Demand: cpu(8)}, ledger.Rejected)
	if got := r.expect("card", catalog.Order{Type: "card", Customer: "acme"}, ledger.Admitted); got.PricePerHour != 3 {
		t.Errorf("the new type costs %v", got.PricePerHour)
	}
	if promises := must(r.Overview(r.ctx, 1)).Promises; len(promises) != 1 || promises[0].Requests != 1 {
		t.Errorf("the promises are %+v", promises)
	}
}

func TestABadReloadChangesNothing(t *testing.T) {
	r, reload := startReloading(t, "nodes: [{names: [a, b], capacity: {cpu: 8}}]")
	r.expect("decided", catalog.Order{Demand: cpu(6)}, ledger.Admitted)
	r.expect("fact", runningOn(7, "b"), ledger.Admitted)
	before := must(r.Status(r.ctx))
	for yaml, want := range map[string]string{
		"":                                    "empty",
		"nodes: [{names: [a, b], capacity: {": "cluster.yaml",
		"nodes: [{names: [a], capacity: {cpu: 8}}]":    `"b", which the file lacks`,
		"nodes: [{names: [a, b], capacity: {cpu: 4}}]": `"a" no longer holds`,
		"nodes: [{names: [a, b], capacity: {cpu: 6}}]": `"b" would no longer hold`,
		"nodes: [{names: [a, b], capacity: {gpu: 8}}]": "no resource",
	} {
		if _, err := reload(yaml); !fault.IsInput(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", yaml, err, want)
		}
		if after := must(r.Status(r.ctx)); !reflect.DeepEqual(before, after) {
			t.Fatalf("%s: the status was %+v, and is %+v", yaml, before, after)
		}
	}
	r.expect("next", catalog.Order{Demand: cpu(2)}, ledger.Admitted)
	r.restart()
	r.wantBookings("decided:a:6 fact:b:7 next:a:2")
}

func TestOrdersUnderWayDuringReloadsKeepTheirResources(t *testing.T) {
	files := []string{"nodes: [{names: [a], capacity: {cpu: 9000, gpu: 9000}}]", "nodes: [{names: [a], capacity: {gpu: 9000, cpu: 9000}}]"}
	r, reload := startReloading(t, files[0])
	var callers sync.WaitGroup
	var sent atomic.Int64
	var over atomic.Bool
	for range 4 {
		callers.Go(func() {
			for !over.Load() && sent.Load() < 2000 {
				if _, err := r.Submit(r.ctx, fmt.Sprint(sent.Add(1)), catalog.Order{Demand: cpu(1)}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for i := range 5 {
		must(reload(files[(i+1)%2]))
	}
	over.Store(true)
	callers.Wait()
	if used := must(r.Status(r.ctx)).Used; used["gpu"] != 0 || used["cpu"] != cluster.Amount(sent.Load())*cluster.Unit {
		t.Fatalf("%d orders of one cpu use %v", sent.Load(), used)
	}
}
