package client_test

import (
	"slices"
	"testing"
	"time"

	"github.com/usher/usher/client"
)

func TestAFleetThatIsAlreadyRunning(t *testing.T) {
	c, ctx := connect(t, token), t.Context()
	three := client.Amounts{"cpu": 3}
	if r := must(c.Submit(ctx, "a", client.Order{Demand: three, Nodes: []string{"node-1"}})); r.Nodes[0] != "node-1" {
		t.Fatalf("got %+v", r)
	}
	fleet := client.Fleet{AsOf: time.Now().Add(time.Second), DryRun: true, VMs: []client.VM{
		{ID: "a", Nodes: []string{"node-1"}}, {ID: "b", Nodes: []string{"node-1"}, Demand: client.Amounts{"cpu": 3, "memory": 0}},
	}}
	for range 2 {
		if d := must(c.Reconcile(ctx, fleet)); d.Matched != 1 || d.Added != 1 || !slices.Equal(d.OverfullNodes, []string{"node-1"}) {
			t.Fatalf("got %+v", d)
		}
		fleet.DryRun = false
	}
	if nodes := must(c.Nodes(ctx, client.NodeQuery{})).Nodes; nodes[0].Overfull || !nodes[1].Overfull || must(c.Status(ctx)).OverfullNodes != 1 {
		t.Errorf("got %+v", nodes)
	}
	if q := must(c.Quote(ctx, client.Order{Demand: client.Amounts{"cpu": 2}})); q.Fits != 2 || *q.LowestPricePerHour != 0 {
		t.Errorf("got %+v", q)
	}
	if e := must(c.DeclareDead(ctx, "node-1")); len(e.Moved) != 1 || e.Moved[0].Nodes[0] != "node-0" || len(e.Stranded) != 1 {
		t.Errorf("got %+v", e)
	}
	if r := must(c.Move(ctx, "b", "node-0")); r.Nodes[0] != "node-0" || must(c.Status(ctx)).Stranded != 0 {
		t.Errorf("got %+v", r)
	}
	wantStatus(t, 422)(c.Move(ctx, "b", "elsewhere"))
}
