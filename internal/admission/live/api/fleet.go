package api

import (
	"context"
	"fmt"
	"reflect"

	"github.com/usher/usher/internal/admission/formats/fleetlist"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/reconcile"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

func (rt *router) routeFleet() {
	register(rt, route{
		pattern: "PUT /v1/fleet", name: "reconcile", role: submitRole, pace: bulk, body: reflect.TypeFor[vmList](),
		summary: "Say which VMs ran where at some time; it reports the drift, and mends all of it or none",
	}, rt.reconcile)
	register(rt, route{
		pattern: "PUT /v1/nodes/{name}/dead", name: "declare-dead", role: adminRole,
		summary: "Declare a node dead, and learn where its requests should go",
	}, rt.declareDead)
	register(rt, route{
		pattern: "POST /v1/quote", name: "quote", role: readRole, body: reflect.TypeFor[order](),
		summary: "Get the lowest price at which an order would be admitted now, and how many would fit",
	}, rt.quote)
}

type vmList struct {
	AsOf        string     `json:"as_of" format:"date-time" doc:"When the listing began. What was ordered, changed or ended since is left alone."`
	VMs         []listedVM `json:"vms" doc:"All of them: a running request that is not listed is released."`
	MaxReleased *int       `json:"max_released,omitempty" minimum:"0" doc:"A list that would release more is 409. By default it is 5% of those that run."`
}

// A listedVM that the service knows needs only its id and its nodes.
type listedVM struct {
	ID           string              `json:"id"`
	Nodes        []string            `json:"nodes,omitempty" doc:"One for each copy. With none, the VM is left as it is."`
	Type         string              `json:"type,omitempty"`
	Demand       map[string]quantity `json:"demand,omitempty"`
	PricePerHour *float64            `json:"price_per_hour,omitempty" minimum:"0"`
	Customer     string              `json:"customer,omitempty"`
	Evictable    *bool               `json:"evictable,omitempty"`
	PriorityTier *int32              `json:"priority_tier,omitempty"`
	Selector     selector            `json:"selector,omitempty"`
	Spread       string              `json:"spread,omitempty"`
	SpreadGroup  string              `json:"spread_group,omitempty"`
}

func (l vmList) parse() (list reconcile.List, err error) {
	switch {
	case l.AsOf == "":
		return list, missing("as_of", `{"as_of": "2030-01-31T09:30:00Z", "vms": [...]}`)
	case l.VMs == nil:
		return list, missing("vms", `{"vms": [{"id": "vm-1", "nodes": ["node-0"], "type": "B2"}]}`)
	case len(l.VMs) > fleetlist.MaxVMs:
		return list, fault.Usage(fmt.Sprintf("the list has over %d VMs", fleetlist.MaxVMs), "give each part of the fleet a service of its own")
	case l.MaxReleased != nil && *l.MaxReleased < 0:
		return list, fault.Usage("max_released is below 0", "give a number of requests, or leave it out")
	}
	list.MaxReleased, list.VMs = l.MaxReleased, make([]reconcile.VM, len(l.VMs))
	for i, vm := range l.VMs {
		demand, err := parseAmounts("demand", vm.Demand, units.Up)
		if err != nil {
			return list, inField("for "+spelling.Quote(vm.ID)+",", err)
		}
		list.VMs[i] = reconcile.VM{ID: vm.ID, Order: catalog.Order{
			Nodes: vm.Nodes, Type: vm.Type, Demand: demand, PricePerHour: vm.PricePerHour, Customer: vm.Customer, Evictable: vm.Evictable,
			PriorityTier: vm.PriorityTier, Selector: string(vm.Selector), Spread: vm.Spread, SpreadGroup: vm.SpreadGroup,
		}}
	}
	list.AsOf, err = parseInstant("as_of", l.AsOf)
	return list, err
}

type reconcileInput struct {
	exchange
	DryRun bool `query:"dry_run" doc:"Report the drift, and change nothing."`
}

func (rt *router) reconcile(ctx context.Context, in *reconcileInput) (*reply[view.Drift], error) {
	switch {
	case rt.service.Mirrored():
		return nil, errMirrored
	case in.isVagueOnDryRun():
		return nil, errVagueDryRun
	}
	list, err := decode[vmList](in.r.Body)
	if err != nil {
		return nil, err
	}
	list.DryRun = in.DryRun
	return answer(rt.service.Reconcile(ctx, list))
}

func (rt *router) declareDead(ctx context.Context, in *nodeInput) (*reply[view.Evacuation], error) {
	if err := in.refuseBody(); err != nil {
		return nil, err
	}
	return answer(rt.service.DeclareDead(ctx, in.Name))
}

func (rt *router) quote(ctx context.Context, in *bodyInput) (*reply[view.Quote], error) {
	sent, err := decode[order](in.r.Body)
	if err != nil {
		return nil, err
	}
	return answer(rt.service.Quote(ctx, sent))
}
