package kube

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/policy"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/formats/config"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/service"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/spelling"
)

const podSlots = string(corev1.ResourcePods)

// resources are those that the service counts. They are fixed while a controller runs.
type resources struct {
	names   []string
	onNodes map[string]bool // counted or not
	fixed   bool            // by a policy file
}

func (r *replica) chooseResources(nodes []*node) *resources {
	rs := &resources{onNodes: map[string]bool{}}
	for _, n := range nodes {
		for name := range n.allocatable {
			rs.onNodes[name] = true
		}
	}
	if file := r.Server.Service.Policy; file != nil && file.Scenario != nil {
		rs.names, rs.fixed = file.Scenario.Cluster.Resources, true
	}
	builtIn := []string{string(corev1.ResourceCPU), string(corev1.ResourceMemory), string(corev1.ResourceEphemeralStorage), podSlots}
	for _, name := range slices.Concat(builtIn, slices.Sorted(maps.Keys(rs.onNodes)), r.Config.Resources) {
		if rs.wouldAdd(name) {
			rs.names = append(rs.names, name)
		} else if rs.onNodes[name] && !slices.Contains(rs.names, name) {
			r.log.Warn("the resource is not counted: the policy file lacks it, or there are over 32", "resource", name)
		}
	}
	return rs
}

func (rs *resources) wouldAdd(name string) bool {
	return !rs.fixed && len(rs.names) < cluster.MaxResources && spelling.Index(rs.names, name) < 0
}

// counted returns amounts itself, or a copy without what is not counted.
func (rs *resources) counted(amounts ledger.Amounts) ledger.Amounts {
	isLeftOut := func(name string, _ cluster.Amount) bool { return !slices.Contains(rs.names, name) }
	for name := range amounts {
		if isLeftOut(name, 0) {
			kept := maps.Clone(amounts)
			maps.DeleteFunc(kept, isLeftOut)
			return kept
		}
	}
	return amounts
}

// unknown returns a resource of the demand that is neither counted nor on any node, or "".
func (rs *resources) unknown(demand ledger.Amounts) string {
	for name := range demand {
		if !rs.onNodes[name] && !slices.Contains(rs.names, name) {
			return name
		}
	}
	return ""
}

// serviceOptions completes the service's options for the nodes as they are.
func (ctl *controller) serviceOptions() (service.Options, error) {
	options, spec := ctl.Server.Service, specOf(ctl.classes)
	options.Mirror, options.SeatsHeeded, ctl.largest = ctl, ctl.Pin, spec.LargestNode()
	spec.Site = ctl.Config.Site
	// The fullest node may be full of something else; best fit also looks at the devices that would be left.
	if ctl.ChoosePlacement && slices.ContainsFunc(spec.Resources, func(name string) bool { return strings.Contains(name, "/") }) {
		options.Placement = place.BestFit
	}
	return WithScenario(options, ctl.Config, spec)
}

// WithScenario gives the service's options, and a policy that has none, the operator's types and terms on that cluster.
func WithScenario(options service.Options, c *config.Kube, spec *cluster.Spec) (service.Options, error) {
	types, err := fitTypes(c, spec)
	options.Scenario = &workload.Scenario{Cluster: spec, Types: types, Terms: c.Terms}
	if options.Policy != nil && options.Policy.Scenario == nil {
		file := *options.Policy
		file.Scenario, file.Rule, file.Options.Placement = options.Scenario, policy.KindOf(file.Rule).Preset(options.Placement), options.Placement
		options.Policy = &file
	}
	return options, err
}

// specOf gives the service the sizes to measure shares by. An empty cluster has a stand-in.
func specOf(cs *classes) *cluster.Spec {
	spec, places := &cluster.Spec{Resources: cs.resources.names}, map[string]int{}
	for _, name := range slices.Sorted(maps.Keys(cs.classOf)) {
		capacity := cs.classOf[name].pool.Capacity
		if i, known := places[keyOf(capacity)]; known {
			spec.Pools[i].Count++
		} else if len(capacity) > 0 && len(spec.Pools) < maxClasses {
			pool := cluster.Pool{Name: "size" + strconv.Itoa(len(spec.Pools)), Count: 1}
			for _, resource := range spec.Resources {
				pool.Capacity = append(pool.Capacity, capacity[resource])
			}
			places[keyOf(capacity)], spec.Pools = len(spec.Pools), append(spec.Pools, pool)
		}
	}
	if len(spec.Pools) == 0 {
		const generous = 100 * cluster.Unit
		spec.Pools = []cluster.Pool{{Name: "none", Count: 1, Capacity: slices.Repeat(cluster.Vector{generous}, len(spec.Resources))}}
	}
	return spec
}

// fitTypes returns the operator's types in the resources of spec.
func fitTypes(c *config.Kube, spec *cluster.Spec) ([]workload.Type, error) {
	types, largest := slices.Clone(c.Types), spec.LargestNode()
	for i := range types {
		r, demand := &types[i].Request, make(cluster.Vector, len(spec.Resources))
		if j := slices.Index(spec.Resources, podSlots); j >= 0 && types[i].ArrivalsPerHour > 0 {
			demand[j] = cluster.Unit
		}
		for from, name := range c.Resources {
			if j := spelling.Index(spec.Resources, name); j < 0 {
				return nil, fault.Usage("the types of --config ask for "+spelling.Quote(name)+", which is not counted", "use only "+spelling.List(spec.Resources))
			} else if r.Demand[from] > 0 {
				demand[j] = r.Demand[from]
			}
		}
		if r.Demand = demand; !types[i].Priced {
			r.PricePerHour = c.Terms.PriceOfUse(demand, largest, r.Type.Text, "")
		}
	}
	return types, nil
}
