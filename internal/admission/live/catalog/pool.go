package catalog

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Pool checks a shape of node, and returns it as the scheduler wants it.
func (c *Catalog) Pool(shape *ledger.Shape) (cluster.Pool, error) {
	const maxLabels = 256
	capacity, err := c.Overlay(nil, shape.Capacity)
	pool := cluster.Pool{Name: shape.Pool, Capacity: capacity, Labels: shape.Labels}
	switch {
	case err != nil:
		return pool, err
	case slices.Max(capacity) == 0:
		return pool, failure.New(failure.Invalid, "a node needs a capacity of %s", spelling.List(c.Resources))
	case len(shape.Labels) > maxLabels:
		return pool, failure.New(failure.Invalid, "a node may have %d labels at most", maxLabels)
	}
	if shape.Physical != nil {
		if pool.Physical, err = c.Overlay(capacity, shape.Physical); err != nil {
			return pool, err
		}
	}
	for label, value := range shape.Labels {
		err = cmp.Or(err, CheckText("label", label, MaxTextBytes), CheckText("label's value", value, MaxTextBytes))
	}
	var devices cluster.Amount
	for _, name := range shape.Devices {
		j := spelling.Index(c.Resources, name)
		if j < 0 || capacity[j] == 0 || capacity[j]%cluster.Unit != 0 || slices.Contains(pool.Devices, j) {
			return pool, failure.New(failure.Invalid, "to come as devices, %s must be listed once and have a whole capacity above 0", spelling.Quote(name))
		}
		pool.Devices, devices = append(pool.Devices, j), devices+capacity[j]
	}
	if slices.Sort(pool.Devices); devices > cluster.MaxDevices*cluster.Unit {
		return pool, failure.New(failure.Invalid, "a node may have %d devices at most", cluster.MaxDevices)
	}
	return pool, cmp.Or(err, CheckText("pool", shape.Pool, MaxNameBytes))
}
