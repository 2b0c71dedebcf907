package policyfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const retrain = "train a policy for this cluster with usher train"

// Fit checks that the rule can run on a scenario. It returns the scenario to run it on,
// which is s with its resources in the order that the rule expects.
func (f *File) Fit(s *workload.Scenario) (*workload.Scenario, error) {
	want, have := f.Scenario.Cluster.Resources, s.Cluster.Resources
	order := make([]int, len(want))
	for j, name := range want {
		order[j] = spelling.Index(have, name)
	}
	if len(want) != len(have) || slices.Contains(order, -1) {
		return nil, f.misfit("the resources "+spelling.List(want), "this cluster has "+spelling.List(have), retrain)
	}
	s = reordered(s, order)
	if err := f.fitNodes(s.Cluster); err != nil {
		return nil, err
	}
	known := f.typesByName()
	for i := range s.Types {
		// A type that only gives a price leaves its demand to the trace.
		if t := &s.Types[i]; t.ArrivalsPerHour > 0 && !f.General() {
			if err := f.fitRequest(known, &t.Request, "this scenario"); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// FitTrace checks that the rule knows the requests of a trace, read for the scenario that Fit returned.
func (f *File) FitTrace(trace *workload.Trace) error {
	if f.General() {
		return nil
	}
	known := f.typesByName()
	for i := range trace.Rows {
		if row := &trace.Rows[i]; !sameShape(known[row.Request.Type.Text], &row.Request) {
			return f.fitRequest(known, &row.Request, "request "+spelling.Quote(row.ID))
		}
	}
	return nil
}

// General reports whether the rule decides for any request on any nodes, and not just for those that it was trained for.
func (f *File) General() bool { return policy.KindOf(f.Rule).General }

func (f *File) misfit(trainedFor, found, fix string) error {
	return fault.At(f.Name, 0, "was trained for "+trainedFor+", but "+found, fix)
}

func (f *File) typesByName() map[string]*workload.Type {
	known := map[string]*workload.Type{}
	for i := range f.Scenario.Types {
		known[f.Scenario.Types[i].Name()] = &f.Scenario.Types[i]
	}
	return known
}

func (f *File) fitNodes(spec *cluster.Spec) error {
	trained := f.Scenario.Cluster
	want, have := nodesByShape(trained, spec.Resources), nodesByShape(spec, spec.Resources)
	for _, shape := range slices.Sorted(maps.Keys(have)) {
		if want[shape] == 0 {
			return f.misfit("nodes of "+firstFew(slices.Sorted(maps.Keys(want))), "this cluster has nodes of "+shape, retrain)
		}
	}
	if len(want) == 1 && trained.Nodes() != spec.Nodes() {
		fix := retrain
		if len(spec.Pools) == 1 {
			fix = fmt.Sprintf("train again with --nodes %d, or run it with --nodes %d", spec.Nodes(), trained.Nodes())
		}
		return f.misfit(fmt.Sprintf("a cluster of %d nodes", trained.Nodes()), fmt.Sprintf("this one has %d", spec.Nodes()), fix)
	}
	for _, shape := range slices.Sorted(maps.Keys(want)) {
		if want[shape] != have[shape] {
			return f.misfit(fmt.Sprintf("%d nodes of %s", want[shape], shape), fmt.Sprintf("this cluster has %d", have[shape]), retrain)
		}
	}
	if !f.General() && !slices.EqualFunc(trained.Pools, spec.Pools, f.samePool) {
		return f.misfit("these nodes", "its rule goes by pool, and this cluster's pools have another order, split or labels",
			"list the pools as usher explain shows them, or "+retrain)
	}
	return nil
}

func (f *File) samePool(a, b cluster.Pool) bool {
	return a.Count == b.Count && slices.Equal(a.Capacity, b.Capacity) && slices.Equal(a.Devices, b.Devices) &&
		slices.Equal(a.Physical, b.Physical) &&
		!slices.ContainsFunc(f.Scenario.Types, func(t workload.Type) bool {
			return t.Request.Selector.Matches(a.Labels) != t.Request.Selector.Matches(b.Labels)
		})
}

func nodesByShape(spec *cluster.Spec, resources []string) map[string]int {
	nodes := map[string]int{}
	for i := range spec.Pools {
		pool := &spec.Pools[i]
		shape := pool.Capacity.Describe(resources)
		if pool.Physical != nil {
			shape += " on hosts of " + pool.Physical.Describe(resources)
		}
		if len(pool.Devices) > 0 {
			shape += " with devices " + strings.Join(deviceNames(pool, resources), ", ")
		}
		nodes["{"+shape+"}"] += pool.Count
	}
	return nodes
}

func firstFew(shapes []string) string {
	const few = 3
	if len(shapes) > few {
		return fmt.Sprintf("%s and %d more shapes", strings.Join(shapes[:few], ", "), len(shapes)-few)
	}
	return strings.Join(shapes, ", ")
}

func (f *File) fitRequest(known map[string]*workload.Type, r *cluster.Request, whose string) error {
	const fix = "its rule goes by type, so use the types that usher explain lists, or train again on a scenario that has them all"
	name := spelling.Quote(r.Type.Text)
	switch t := known[r.Type.Text]; {
	case t == nil:
		return f.misfit("the types "+spelling.List(slices.Sorted(maps.Keys(known))), whose+" has type "+name, fix)
	case !sameShape(t, r):
		return f.misfit("a type "+name+" that asks for "+f.asks(&t.Request), "in "+whose+" it asks for "+f.asks(r), fix)
	}
	return nil
}

func sameShape(t *workload.Type, r *cluster.Request) bool {
	return t != nil && slices.Equal(t.Request.Demand, r.Demand) && t.Request.Count == r.Count && t.Request.Spread == r.Spread &&
		r.Sets == nil && t.Request.Selector.String() == r.Selector.String()
}

func (f *File) asks(r *cluster.Request) string {
	text := "{" + r.Demand.Describe(f.Scenario.Cluster.Resources) + "}"
	if r.Count > 1 {
		text = fmt.Sprintf("%d × %s", r.Count, text)
	}
	if r.Selector != nil {
		text += " on " + spelling.Quote(r.Selector.String())
	}
	return text
}

// reordered returns a copy of s whose j-th resource is the order[j]-th of s.
func reordered(s *workload.Scenario, order []int) *workload.Scenario {
	out := *s
	out.Cluster = &cluster.Spec{Resources: picked(s.Cluster.Resources, order), Pools: slices.Clone(s.Cluster.Pools)}
	for i := range out.Cluster.Pools {
		pool := &out.Cluster.Pools[i]
		devices := pool.Devices
		pool.Capacity, pool.Devices = picked(pool.Capacity, order), nil
		if pool.Physical != nil {
			pool.Physical = picked(pool.Physical, order)
		}
		for j, was := range order {
			if slices.Contains(devices, was) {
				pool.Devices = append(pool.Devices, j)
			}
		}
	}
	out.Types = slices.Clone(s.Types)
	for i := range out.Types {
		r := &out.Types[i].Request
		r.Demand = picked(r.Demand, order)
	}
	return &out
}

// picked gives the zero value where the order has -1.
func picked[T any](items []T, order []int) []T {
	out := make([]T, len(order))
	for j, was := range order {
		if was >= 0 {
			out[j] = items[was]
		}
	}
	return out
}
