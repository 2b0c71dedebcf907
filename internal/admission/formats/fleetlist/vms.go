package fleetlist

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/usher/usher/internal/admission/core/cluster"
	"github.com/usher/usher/internal/admission/formats/ingest/reading"
	"github.com/usher/usher/internal/admission/formats/units"
	"github.com/usher/usher/internal/csvcell"
	"github.com/usher/usher/internal/delimited"
	"github.com/usher/usher/internal/fault"
	"github.com/usher/usher/internal/notation"
	"github.com/usher/usher/internal/spelling"
	"github.com/usher/usher/internal/textfile"
)

// MaxVMs bounds a list.
const MaxVMs = 1_000_000

// vmFields are those other than the resources, each with what exports call it, likeliest first.
var vmFields = map[string][]string{
	"id": {"id", "vm id", "instance id", "server id", "uuid", "instance uuid", "vm uuid", "vm", "vm name", "instance", "name"},
	"node": {"node", "nodes", "recorded node", "host", "hypervisor", "hypervisor hostname", "OS-EXT-SRV-ATTR:host",
		"compute host", "compute node", "vm host", "esx host", "node name", "hostname"},
	"type":           {"type", "flavor", "flavour", "flavor name", "instance type", "plan"},
	"customer":       {"customer", "customer id", "tenant", "tenant id", "project", "project id", "account"},
	"state":          {"state", "status", "vm state"},
	"price_per_hour": {"price per hour", "hourly price"},
	"evictable":      {"evictable", "preemptible", "spot"},
	"priority_tier":  {"priority tier"},
	"selector":       {"selector"},
	"spread":         {"spread"},
	"spread_group":   {"spread group"},
}

// goneStates are those of a VM that holds no room. One that is only stopped still has its place.
var goneStates = []string{"deleted", "soft deleted", "terminated", "destroyed", "expunged", "shelved offloaded"}

// VM is one row of a list, as the service takes it.
type VM struct {
	ID           string                    `json:"id"`
	Nodes        []string                  `json:"nodes,omitempty"` // none while it is yet to be placed
	Type         string                    `json:"type,omitempty"`
	Demand       map[string]cluster.Amount `json:"demand,omitempty"`
	PricePerHour *float64                  `json:"price_per_hour,omitempty"`
	Customer     string                    `json:"customer,omitempty"`
	Evictable    *bool                     `json:"evictable,omitempty"`
	PriorityTier *int32                    `json:"priority_tier,omitempty"`
	Selector     string                    `json:"selector,omitempty"`
	Spread       string                    `json:"spread,omitempty"`
	SpreadGroup  string                    `json:"spread_group,omitempty"`
}

// Options says how to read a list of VMs.
type Options struct {
	Map     []string // FIELD=COLUMN[:UNIT]
	Decimal notation.Mark
	// Cluster has the resources to look for, and the sizes that show an amount to be in another unit.
	Cluster *cluster.Spec
}

// ReadVMs reads a table with a row for each VM. It also returns lines for the user on what it assumed.
func ReadVMs(file *textfile.File, o Options) (vms []VM, notices []string, err error) {
	r, err := newVMReader(file, o)
	if err != nil {
		return nil, nil, err
	}
	gone, vms := 0, []VM{}
	hasNode := func(cells []string) bool { return strings.Trim(r.fields["node"].Optional(cells), "-+=") != "" }
	err = r.rows(r.fields["id"], MaxVMs, hasNode, func(cells []string, _ int) error {
		if spelling.Index(goneStates, r.fields["state"].Cell(cells)) >= 0 {
			gone++
			return nil
		}
		vm, err := r.read(cells)
		vms = append(vms, vm)
		return err
	})
	if gone > 0 {
		r.note("left out " + spelling.Counted(gone, "VM") + " whose state is deleted, or the like")
	}
	return vms, r.notices, err
}

type vmReader struct {
	*table
	fields  map[string]*reading.Column
	amounts []*reading.Column
	largest cluster.Vector
}

func newVMReader(file *textfile.File, o Options) (*vmReader, error) {
	names := slices.Sorted(maps.Keys(vmFields))
	mapping, err := reading.ParseMapping(o.Map)
	if err := cmp.Or(err, mapping.Only(slices.Concat(names, o.Cluster.Resources)...)); err != nil {
		return nil, err
	}
	in, err := delimited.NewInput(file, "export the VMs again; nothing has been changed")
	if err != nil {
		return nil, err
	}
	t, err := openTable(&reading.Input{Input: in, Mapping: mapping, Decimal: o.Decimal},
		vmFields["id"], vmFields["node"], vmFields["type"], headingsOf("cpu"), headingsOf("memory"))
	if err != nil {
		return nil, err
	}
	r := &vmReader{table: t, fields: map[string]*reading.Column{}, largest: o.Cluster.LargestNode()}
	for _, resource := range o.Cluster.Resources {
		r.amounts = append(r.amounts, t.bindResource(resource))
	}
	for _, field := range names {
		r.fields[field] = t.bind(field, vmFields[field]...)
	}
	for _, field := range []string{"id", "node"} {
		if !r.fields[field].Present() {
			t.fail("no column gives each VM's "+field, "name it with --map "+field+"=COLUMN; the columns are "+spelling.List(t.Header))
		}
	}
	t.noteColumns()
	r.noteMissingSizes()
	reading.SettleMarks(t.Table, t.Sample(), append(slices.Clone(r.amounts), r.fields["price_per_hour"]))
	return r, t.err
}

// noteMissingSizes tells of a list that gives sizes but lacks one that every VM has.
// The service refuses the list if a VM would then have none.
func (r *vmReader) noteMissingSizes() {
	if !slices.ContainsFunc(r.amounts, (*reading.Column).Present) {
		return
	}
	for _, c := range r.amounts {
		if !c.Present() && (c.Field == "cpu" || c.Field == "memory") {
			r.note(fmt.Sprintf("no column gives %s, so each VM keeps that of its order or its type; name it with --map %[1]s=COLUMN", c.Field))
		}
	}
}

func (r *vmReader) text(field string, cells []string) string {
	return csvcell.Unescape(r.fields[field].Optional(cells))
}

func (r *vmReader) read(cells []string) (vm VM, err error) {
	vm = VM{
		ID: r.fields["id"].Text(cells), Nodes: strings.Fields(r.text("node", cells)), Type: r.text("type", cells),
		Customer: r.text("customer", cells), Selector: r.text("selector", cells),
		Spread: r.text("spread", cells), SpreadGroup: r.text("spread_group", cells),
	}
	if c := r.fields["evictable"]; c.Optional(cells) != "" {
		evictable, err := units.Evictable(c.Cell(cells))
		if err != nil {
			return vm, reading.About(c.Field, err)
		}
		vm.Evictable = &evictable
	}
	if text := r.fields["priority_tier"].Optional(cells); text != "" {
		tier, err := units.PriorityTier(text)
		if err != nil {
			return vm, reading.About("priority_tier", err)
		}
		vm.PriorityTier = &tier
	}
	if c := r.fields["price_per_hour"]; c.Optional(cells) != "" {
		number, _ := notation.CutCurrency(c.Cell(cells))
		number, plainErr := c.Plain(number)
		price, err := units.Price(number)
		if err := cmp.Or(plainErr, err); err != nil {
			return vm, reading.About(c.Field, err)
		}
		vm.PricePerHour = &price
	}
	vm.Demand, err = r.demand(cells)
	return vm, err
}

// demand leaves out an empty cell's resource, which then stays as the service has it, or as the VM's type gives it.
func (r *vmReader) demand(cells []string) (map[string]cluster.Amount, error) {
	// Facts may overfill a node, but a bare size this many times the largest node's is in a smaller unit.
	const implausible = 2
	demand := map[string]cluster.Amount{}
	for j, c := range r.amounts {
		if c.Optional(cells) == "" {
			continue
		}
		amount, err := c.Amount(cells)
		if err != nil {
			return nil, err
		}
		if c.Unit == "" && units.IsSize(c.Field) && amount >= implausible*r.largest[j] && r.largest[j] > 0 {
			return nil, fault.Usage(fmt.Sprintf("%s %s in GiB is far more than any node has", c.Field, spelling.Quote(c.Cell(cells))),
				"give its unit, as in "+reading.Mapping{{Field: c.Field, Source: c.Heading + ":Mi"}}.Flag())
		}
		demand[c.Field] = amount
	}
	return demand, nil
}
