package reconcile

import (
	"cmp"
	"maps"
	"slices"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/core/place"
	"github.com/usher/usher/internal/admission/core/workload"
	"github.com/usher/usher/internal/admission/live/catalog"
	"github.com/usher/usher/internal/admission/live/failure"
	"github.com/usher/usher/internal/admission/live/ledger"
	"github.com/usher/usher/internal/admission/live/requests"
	"github.com/usher/usher/internal/admission/live/view"
	"github.com/usher/usher/internal/spelling"
)

// A plan is the changes that would make a book agree with a list.
type plan struct {
	book  *requests.Book
	asOf  cluster.Millis
	drift view.Drift
	steps []step
	gone  []*requests.Entry
}

// A step has a VM run as request on those nodes. Its entry is nil unless it is live already.
type step struct {
	vm      *VM
	entry   *requests.Entry
	request *cluster.Request
	nodes   []place.NodeID
	// typeName is that of a live one from now on.
	typeName string
}

func (p *plan) make(vms []VM) error {
	listed := make(map[string]bool, len(vms))
	for i := range vms {
		vm := &vms[i]
		listed[vm.ID] = true
		if err := p.compare(vm); err != nil {
			return failure.New(failure.Invalid, "for %s, %v", spelling.Quote(vm.ID), err)
		}
	}
	for _, e := range p.book.All() {
		change := view.Change{ID: e.ID, Kind: view.Released}
		if listed[e.ID] || e.Status != ledger.Admitted {
			continue
		}
		if change.From = requests.NodesOf(&e.Request); p.isNewer(&e.Request) {
			change.Kind = view.Newer
		} else {
			p.gone = append(p.gone, e)
		}
		p.note(change)
	}
	return nil
}

// isNewer reports whether the latest word on a request may have come after the list was made.
func (p *plan) isNewer(row *ledger.Request) bool {
	if row.Status == ledger.Admitted && row.NoticeUntil >= p.asOf {
		return true // its room was not free yet, so the list cannot show it there
	}
	if row.AsOf > 0 && (row.Status == ledger.Admitted || row.Status == ledger.Released) {
		return row.AsOf >= p.asOf
	}
	return max(row.Arrival, row.Start, row.End, row.NoticeUntil) >= p.asOf && row.Status != ledger.Waiting
}

func (p *plan) compare(vm *VM) (err error) {
	if len(vm.Nodes) == 0 {
		p.drift.Unplaced++
		return nil
	}
	vm.Nodes, err = p.book.Nodes.SpellAll(vm.Nodes)
	if err := cmp.Or(err, p.book.Catalog.Spell(&vm.Type, &vm.Customer)); err != nil {
		return err
	}
	if e := p.book.Live(vm.ID); e != nil {
		return p.compareLive(vm, e)
	}
	isOrdered := false // its size is that of an earlier order
	switch ended := p.book.Journal.Ended(vm.ID); {
	case ended == nil:
	case p.isNewer(ended):
		p.note(view.Change{ID: vm.ID, Kind: view.Newer, To: vm.Nodes})
		return nil
	case p.returnsToDeadNode(nil, vm.Nodes):
		p.note(view.Change{ID: vm.ID, Kind: view.OnDeadNode, To: vm.Nodes})
		return nil
	case ended.Status != ledger.Tombstone:
		isOrdered = vm.fillInFrom(ended)
	}
	prepared, err := p.book.Catalog.PrepareDryRun(vm.ID, &vm.Order)
	if err == nil && !isOrdered {
		err = p.checkSize(vm)
	}
	if err != nil {
		return err
	}
	return p.add(step{vm: vm, request: prepared.Asked}, view.Change{ID: vm.ID, Kind: view.Added, To: vm.Nodes})
}

// returnsToDeadNode reports whether a list has a VM on a dead node that the ledger has taken it off. A control plane
// goes on listing a VM there until it has been restarted elsewhere, so the list's time says nothing.
func (p *plan) returnsToDeadNode(booked, listed []string) bool {
	return slices.ContainsFunc(listed, func(node string) bool { return p.book.Nodes.IsDead(node) && !slices.Contains(booked, node) })
}

// checkSize refuses a new VM that would be booked with no cpu or no memory, and so leave its host looking emptier than it is.
func (p *plan) checkSize(vm *VM) error {
	if kind := p.book.Catalog.Type(vm.Type); kind != nil && slices.Max(kind.Request.Demand) > 0 {
		return nil
	}
	listed := slices.Collect(maps.Keys(vm.Demand))
	for _, resource := range []string{"cpu", "memory"} {
		if spelling.Index(p.book.Catalog.Resources, resource) >= 0 && spelling.Index(listed, resource) < 0 {
			return failure.New(failure.Invalid, "neither the list nor a type of the cluster file gives its %s, so nothing has been changed; "+
				"name the column with --map %[1]s=COLUMN, or fill in the amount (0 for none)", resource)
		}
	}
	return nil
}

// fillInFrom gives a VM that runs after all what its order said and the list does not, unless it is now of another type.
func (vm *VM) fillInFrom(row *ledger.Request) (filled bool) {
	if vm.Type != "" && vm.Type != row.Type {
		return false
	}
	demand := ledger.Amounts{}
	maps.Copy(demand, row.Demand)
	maps.Copy(demand, vm.Demand)
	vm.Type, vm.Demand, vm.Customer = row.Type, demand, cmp.Or(vm.Customer, row.Customer)
	vm.Selector, vm.Spread = cmp.Or(vm.Selector, row.Selector), cmp.Or(vm.Spread, row.Spread)
	vm.SpreadGroup, vm.PricePerHour = cmp.Or(vm.SpreadGroup, row.SpreadGroup), cmp.Or(vm.PricePerHour, &row.PricePerHour)
	vm.Evictable, vm.PriorityTier = cmp.Or(vm.Evictable, &row.Evictable), cmp.Or(vm.PriorityTier, &row.PriorityTier)
	return true
}

func (p *plan) compareLive(vm *VM, e *requests.Entry) error {
	if len(vm.Nodes) > catalog.MaxCopies {
		return failure.New(failure.Invalid, "nodes may list %d at most", catalog.MaxCopies)
	}
	r, typeName, err := p.restated(vm, e)
	if err != nil {
		return err
	}
	change := view.Change{ID: vm.ID, Kind: view.Resized, From: requests.NodesOf(&e.Request), To: vm.Nodes}
	if !slices.Equal(r.Demand, e.Asked.Demand) {
		change.DemandWas, change.Demand = e.Demand, p.book.Catalog.Amounts(r.Demand)
	}
	if typeName != e.Type {
		change.TypeWas, change.Type = e.Type, typeName
	}
	switch {
	case e.Status == ledger.Waiting:
		change.Kind = view.Added
	case !slices.Equal(slices.Sorted(slices.Values(change.From)), slices.Sorted(slices.Values(change.To))):
		change.Kind = view.Moved
	case change.Demand == nil && change.Type == "":
		p.drift.Matched++
		return nil
	}
	switch {
	case p.isNewer(&e.Request):
		change.Kind = view.Newer
	case p.returnsToDeadNode(change.From, change.To):
		change.Kind = view.OnDeadNode
	default:
		return p.add(step{vm: vm, entry: e, request: r, typeName: typeName}, change)
	}
	p.note(change)
	return nil
}

// restated returns a live request as the list has it, and the name of its type. A name that the cluster file lacks
// may be just the control plane's word for the same type, so it is taken only along with a new size.
func (p *plan) restated(vm *VM, e *requests.Entry) (*cluster.Request, string, error) {
	names, row, fact := p.book.Catalog, e.Request, p.factOf(vm, e)
	r, err := p.book.Restated(&row, fact)
	if err := cmp.Or(err, catalog.CheckText("type", vm.Type, catalog.MaxNameBytes)); err != nil {
		return nil, "", err
	}
	switch resized := !slices.Equal(r.Demand, e.Asked.Demand); {
	case names.Type(vm.Type) != nil, resized && vm.Type != "":
		row.Type = vm.Type
	case resized && e.Type == workload.DerivedName(names.Resources, e.Asked.Demand, e.Asked.Count):
		row.Type = workload.DerivedName(names.Resources, r.Demand, r.Count)
	}
	if row.Type != e.Type {
		r, err = p.book.Restated(&row, fact)
	}
	return r, row.Type, err
}

// factOf takes a live request that is listed under another of the cluster file's types to have that type's size and price,
// as far as the list does not state them.
func (p *plan) factOf(vm *VM, e *requests.Entry) requests.Fact {
	fact := requests.Fact{Nodes: vm.Nodes, Demand: vm.Demand, PricePerHour: vm.PricePerHour}
	kind := p.book.Catalog.Type(vm.Type)
	if kind == nil || slices.Max(kind.Request.Demand) == 0 {
		return fact
	}
	// A PATCH resizes a request and keeps the name of its type, so only its size shows that it has been of another since.
	if vm.Type == e.Type && (slices.Equal(e.Asked.Demand, kind.Request.Demand) || !p.book.Catalog.HasTypeOfSize(e.Asked.Demand)) {
		return fact
	}
	fact.Demand = p.book.Catalog.Named(kind.Request.Demand)
	if len(vm.Demand) > 0 {
		listed := slices.Collect(maps.Keys(vm.Demand))
		maps.DeleteFunc(fact.Demand, func(name string, amount cluster.Amount) bool {
			return amount == 0 || spelling.Index(listed, name) >= 0
		})
		maps.Copy(fact.Demand, vm.Demand)
	}
	// One that only gains the name of a type keeps the price at which it was ordered.
	if isNamed := p.book.Catalog.Type(e.Type) != nil; kind.Priced && (isNamed || !slices.Equal(e.Asked.Demand, kind.Request.Demand)) {
		fact.PricePerHour = cmp.Or(fact.PricePerHour, &kind.Request.PricePerHour)
	}
	return fact
}

func (p *plan) add(s step, change view.Change) (err error) {
	if s.nodes, err = p.book.Nodes.FindAll(s.vm.Nodes); err != nil {
		return err
	}
	p.steps = append(p.steps, s)
	p.note(change)
	return nil
}

func (p *plan) note(change view.Change) {
	d := &p.drift
	d.Changes = append(d.Changes, change)
	switch change.Kind {
	case view.Added:
		d.Added++
	case view.Moved:
		d.Moved++
	case view.Resized:
		d.Resized++
	case view.Released:
		d.Released++
	case view.Newer:
		d.Newer++
	case view.OnDeadNode:
		d.OnDeadNodes++
	}
}

// overfull returns the nodes that will be so once the plan is applied.
func (p *plan) overfull() []string {
	fleet := p.book.Scheduler.Fleet()
	used := make([]cluster.Vector, fleet.Len())
	for id := range used {
		used[id] = slices.Clone(fleet.Used(place.NodeID(id)))
	}
	count := func(r *cluster.Request, nodes []place.NodeID, sign cluster.Amount) {
		for _, id := range nodes {
			for j, amount := range r.Demand {
				used[id][j] += sign * amount
			}
		}
	}
	vacate := func(e *requests.Entry) {
		if e != nil && e.Status == ledger.Admitted {
			count(e.Asked, place.NodesOf(fleet.Lookup(e.Allocation()).Seats), -1)
		}
	}
	for _, e := range p.gone {
		vacate(e)
	}
	for _, s := range p.steps {
		vacate(s.entry)
		count(s.request, s.nodes, 1)
	}
	names := []string{}
	for id := range place.NodeID(len(used)) {
		if !fleet.Pool(id).Capacity.Covers(used[id]) {
			names = append(names, fleet.Name(id))
		}
	}
	return names
}
