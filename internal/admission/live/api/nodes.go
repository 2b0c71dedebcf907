package api

import (
	"context"
	"reflect"

	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/admission/live/inventory"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

func (rt *router) routeNodes() {
	register(rt, route{
		pattern: "GET /v1/nodes", name: "list-nodes", role: readRole,
		summary: "List nodes, in the order in which they joined",
	}, rt.nodes)
	register(rt, route{
		pattern: "GET /v1/nodes/{name}", name: "get-node", role: readRole,
		summary: "Get a node",
	}, rt.node)
	register(rt, route{
		pattern: "PUT /v1/nodes/{name}", name: "add-node", role: adminRole, body: reflect.TypeFor[newNode](),
		summary: "Add a node",
	}, rt.addNode)
	register(rt, route{
		pattern: "PATCH /v1/nodes/{name}", name: "set-node-state", role: adminRole, body: reflect.TypeFor[stateChange](),
		summary: "Cordon, drain or reopen a node",
	}, rt.setNodeState)
	documentDeletion(register(rt, route{
		pattern: "DELETE /v1/nodes/{name}", name: "remove-node", role: adminRole,
		summary: "Remove a node; 409 while anything runs on it",
	}, rt.removeNode))
	register(rt, route{
		pattern: "PUT /v1/nodes/{name}/load", name: "report-load", role: submitRole, body: reflect.TypeFor[loadReport](),
		summary: "Report a node's load index",
	}, rt.reportLoad)
}

type nodesInput struct {
	Pool     string `query:"pool"`
	State    string `query:"state" enum:"open,cordoned,draining,dead"`
	Overfull bool   `query:"overfull" doc:"Only those on which more is recorded than they hold."`
	Limit    int    `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
	After    string `query:"after" doc:"The next of the page before."`
}

func (rt *router) nodes(ctx context.Context, in *nodesInput) (*reply[view.NodePage], error) {
	query := inventory.Query{Pool: in.Pool, State: ledger.NodeState(in.State), Overfull: in.Overfull, After: in.After, Limit: in.Limit}
	return answer(rt.service.Nodes(ctx, query))
}

type nodeInput struct {
	exchange
	Name string `path:"name"`
}

func (rt *router) node(ctx context.Context, in *nodeInput) (*reply[view.Node], error) {
	return answer(rt.service.Node(ctx, in.Name))
}

type newNode struct {
	Pool     string              `json:"pool,omitempty"`
	Capacity map[string]quantity `json:"capacity,omitempty" doc:"Left out, the node is like the others of its pool."`
	Devices  []string            `json:"devices,omitempty" doc:"The resources that come as whole devices."`
	Labels   map[string]string   `json:"labels,omitempty"`
}

func (n newNode) parse() (ledger.Shape, error) {
	capacity, err := parseAmounts("capacity", n.Capacity, units.Down)
	return ledger.Shape{Pool: n.Pool, Capacity: capacity, Devices: n.Devices, Labels: n.Labels}, err
}

func (rt *router) addNode(ctx context.Context, in *nodeInput) (*reply[view.Node], error) {
	shape, err := decode[newNode](in.r.Body)
	if err != nil {
		return nil, err
	}
	return answer(rt.service.AddNode(ctx, in.Name, shape))
}

type stateChange struct {
	State ledger.NodeState `json:"state" enum:"open,cordoned,draining" doc:"A cordoned node takes nothing new. A draining one is also removed once it is empty."`
}

func (c stateChange) parse() (ledger.NodeState, error) {
	if c.State != ledger.Open && c.State != ledger.Cordoned && c.State != ledger.Draining {
		return "", fault.Usage("state "+spelling.Quote(string(c.State))+" cannot be set", "use open, cordoned or draining; DELETE removes a node, and PUT /v1/nodes/{name}/dead declares it dead")
	}
	return c.State, nil
}

func (rt *router) setNodeState(ctx context.Context, in *nodeInput) (*reply[view.Node], error) {
	state, err := decode[stateChange](in.r.Body)
	if err != nil {
		return nil, err
	}
	return answer(rt.service.SetNodeState(ctx, in.Name, state))
}

func (rt *router) removeNode(ctx context.Context, in *nodeInput) (*deletion[view.Node], error) {
	return deleted(rt.service.SetNodeState(ctx, in.Name, ledger.Removed))
}

type loadReport struct {
	Index *float64 `json:"index" doc:"How long a job would take there, over its time on an idle reference host."`
}

func (l loadReport) parse() (float64, error) {
	if l.Index == nil {
		return 0, missing("index", `{"index": 1.5}`)
	}
	return *l.Index, nil
}

func (rt *router) reportLoad(ctx context.Context, in *nodeInput) (*struct{}, error) {
	index, err := decode[loadReport](in.r.Body)
	if err != nil {
		return nil, err
	}
	return nil, rt.service.ReportLoad(ctx, in.Name, index)
}
