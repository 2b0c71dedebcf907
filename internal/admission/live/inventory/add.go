package inventory

import (
	"cmp"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/spelling"
)

// Add adds an open node. A repeat changes nothing. If refusal is set, only a node that was there before may join.
func (v *Inventory) Add(name string, asked ledger.Shape, refusal error) (place.NodeID, error) {
	shape, err := v.completed(asked)
	if err != nil {
		return place.None, err
	}
	pool, err := v.catalog.Pool(&shape)
	if err != nil {
		return place.None, err
	}
	if id, found := v.ids[name]; found {
		switch removed, same := v.all[id].State == ledger.Removed, v.fleet.Pool(id).Like(&pool); {
		case same && removed:
			v.apply(id, ledger.Open)
			v.write(id)
			return id, nil
		case same:
			return id, nil
		case !removed:
			return id, failure.New(failure.Conflict, "there is a different node called %s; drain it first", spelling.Quote(name))
		}
	}
	if err := cmp.Or(refusal, v.checkLimits(&pool)); err != nil {
		return place.None, err
	}
	id := v.join(ledger.Node{Name: name, State: ledger.Open, Added: v.journal.Head.Position + 1, Shape: &shape}, pool)
	v.write(id)
	return id, nil
}

func (v *Inventory) checkLimits(pool *cluster.Pool) error {
	if v.fleet.Len() >= cluster.MaxNodes || len(v.fleet.Spec().Pools) >= cluster.MaxPools && v.fleet.Spec().IndexOf(pool) < 0 {
		return failure.New(failure.Conflict, "a cluster may have %d nodes, of %d kinds; removed ones count until the service restarts",
			cluster.MaxNodes, cluster.MaxPools)
	}
	for j, amount := range pool.Capacity {
		if amount > cluster.MaxTotal-v.fleet.TotalCapacity()[j] {
			return failure.New(failure.Conflict, "a cluster may have %s of %s at most", cluster.MaxTotal, v.catalog.Resources[j])
		}
	}
	return nil
}

// completed returns a shape in which the pool of that name, or the only pool, supplies what is left out.
func (v *Inventory) completed(shape ledger.Shape) (ledger.Shape, error) {
	pools := v.fleet.Spec().Pools
	i := slices.IndexFunc(pools, func(p cluster.Pool) bool { return p.Name == shape.Pool })
	if shape.Pool == "" && shape.Capacity == nil && v.filePools == 1 {
		i = 0
	}
	if i < 0 {
		if shape.Capacity == nil {
			return shape, noSuchPool(shape.Pool, pools)
		}
		shape.Pool = cmp.Or(shape.Pool, "added")
		return shape, nil
	}
	like := &pools[i]
	if shape.Pool = like.Name; shape.Capacity == nil {
		shape.Capacity = v.catalog.Named(like.Capacity)
		if like.Physical != nil {
			shape.Physical = v.catalog.Named(like.Physical)
		}
	}
	if shape.Labels == nil {
		shape.Labels = like.Labels
	}
	if shape.Devices == nil {
		for _, j := range like.Devices {
			shape.Devices = append(shape.Devices, v.catalog.Resources[j])
		}
	}
	return shape, nil
}

func noSuchPool(name string, pools []cluster.Pool) error {
	if name == "" {
		return failure.New(failure.Invalid, "give the node's capacity, or the name of a pool whose nodes it is like")
	}
	var names []string
	for i := range pools {
		names = append(names, pools[i].Name)
	}
	return failure.New(failure.Invalid, "there is no pool %s, and a new one needs a capacity; %s", spelling.Quote(name), spelling.Hint(names, name))
}
