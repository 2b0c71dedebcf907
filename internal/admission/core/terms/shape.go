package terms

import (
	"reflect"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
)

// Shape is the stored form of the request that room is kept for.
type Shape struct {
	Demand   map[string]cluster.Amount `json:"demand"` // by name, since the cluster file may change
	Count    int                       `json:"count"`
	Selector string                    `json:"selector,omitempty"`
}

// storedShape returns nil for no request, and for one whose selector follows another scheduler's rules.
func (k *Keeper) storedShape(r *cluster.Request) *Shape {
	if r == nil {
		return nil
	}
	shape := &Shape{Demand: map[string]cluster.Amount{}, Count: r.Count, Selector: r.Selector.String()}
	if again, err := cluster.ParseSelector(shape.Selector); err != nil || !reflect.DeepEqual(again, r.Selector) {
		return nil
	}
	for j, name := range k.scenario.Cluster.Resources {
		shape.Demand[name] = r.Demand[j]
	}
	return shape
}

// restoreShape guards the account again. Without a shape, the party's next request gives it one.
func (k *Keeper) restoreShape(a *account, shape *Shape) {
	a.shape, k.guarded = nil, slices.DeleteFunc(k.guarded, func(other *account) bool { return other == a })
	if shape == nil {
		return
	}
	selector, err := cluster.ParseSelector(shape.Selector)
	r := &cluster.Request{Count: shape.Count, Selector: selector}
	for _, name := range k.scenario.Cluster.Resources {
		r.Demand = append(r.Demand, shape.Demand[name])
	}
	if a.copyNodes = r.Demand.LargestShare(k.largestNode); err == nil && a.copyNodes > 0 && k.enlist(a) {
		a.shape = r
	}
}
